/** OpenRouter, with Claude and GPT behind it. It ignores fields that it does not know. */

import { delta, pieces } from '../scripted-model-stream.ts';
import { chatFrames, chatUsage, finishReason } from './formats.ts';
import {
  digest,
  type Exchange,
  findRepeatedId,
  findUnpaired,
  hasBadEffort,
  hasBadImage,
  hasBearer,
  hasBrokenArguments,
  hasUnseenImage,
  type MockModel,
  ofKind,
  type Provider,
  type Reply,
  refuse,
  seal,
  serving,
  unseal,
  words,
} from './provider.ts';

const PRICES = {
  prompt: 3e-6,
  completion: 15e-6,
  input_cache_read: 3e-7,
  input_cache_write: 3.75e-6,
};
const EFFORTS = words('none minimal low medium high xhigh max');

const routed = (id: string): MockModel => ({
  id,
  context: 1_000_000,
  output: 64_000,
  seesImages: true,
  reasons: true,
  efforts: EFFORTS,
});
const isClaude = ({ id }: MockModel) => id.includes('anthropic/');

const listed = ({ id, context, output, seesImages }: MockModel) => ({
  id,
  name: id,
  context_length: context,
  pricing: Object.fromEntries(
    Object.entries(PRICES).map(([name, price]) => [name, price.toFixed(8)]),
  ),
  architecture: { input_modalities: seesImages ? ['text', 'image'] : ['text'] },
  supported_parameters: words('tools tool_choice max_tokens reasoning include_reasoning'),
  top_provider: { context_length: context, max_completion_tokens: output, is_moderated: false },
  reasoning: { supported_efforts: EFFORTS, default_effort: 'medium', mandatory: false },
});

/** The reason is only in `metadata.raw`, as the JSON of the provider behind it. */
const passOn = (message: string) => refuse(message, { details: 'upstream' });

function checkReasoning({ body, model }: Exchange) {
  for (const block of body.messages.flatMap((message: any) => message.reasoning_details ?? [])) {
    if (block.type === 'reasoning.summary') continue;
    const facts = unseal(isClaude(model) ? 'claude' : 'gpt', block.signature ?? block.data);
    if (facts?.text === digest(block.text ?? '').slice(0, 12)) continue;
    passOn(
      isClaude(model)
        ? 'messages.1.content.0: Invalid `signature` in `thinking` block'
        : 'The encrypted content could not be verified.',
    );
  }
}

function check(exchange: Exchange) {
  const { body, model, tokens, limit = 0 } = exchange;
  if (hasBadEffort(exchange))
    refuse(`reasoning.effort: Invalid option: expected one of ${EFFORTS}`);
  if (hasUnseenImage(exchange)) {
    refuse('No endpoints found that support image input', { status: 404, type: 'not_found' });
  }
  if (tokens + limit > model.context) {
    refuse(
      `This endpoint's maximum context length is ${model.context} tokens. However, you requested about ${tokens + limit} tokens (${tokens} of text input, ${limit} in the output). Please reduce the length of either one.`,
      { type: 'context_length_exceeded' },
    );
  }
  checkReasoning(exchange);
  const { call, result } = findUnpaired(exchange);
  if (call ?? result) passOn(`The tool call ${call ?? result} and its result must be neighbours.`);
  if (hasBrokenArguments(exchange)) passOn('tool_use.input: Input should be a valid dictionary');
  if (hasBadImage(exchange)) passOn('Could not process image');
  if (!isClaude(model)) return;

  if (findRepeatedId(exchange)) passOn('`tool_use` ids must be unique');
  if (ofKind(exchange, 'call').some(({ id = '' }) => !/^[\w-]+$/.test(id))) {
    passOn("tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'");
  }
  const isEmpty = ({ role, content, tool_calls }: any) =>
    role !== 'tool' && !content?.length && !tool_calls?.length;
  if (body.messages.some(isEmpty)) passOn('all messages must have non-empty content');
  if (exchange.blocks.filter(({ isMarked }) => isMarked).length > 4) {
    passOn('A maximum of 4 blocks with cache_control may be provided.');
  }
}

function reasoningFrames({ reasoning, attach, serial }: Reply, model: MockModel) {
  if (reasoning === undefined) return [];
  const sign = (maker: string, text: string) =>
    attach(seal(maker, { serial, text: digest(text).slice(0, 12) }));
  const common = {
    format: isClaude(model) ? 'anthropic-claude-v1' : 'openai-responses-v1',
    index: 0,
  };
  const shown = (piece: string) =>
    isClaude(model)
      ? { type: 'reasoning.text', text: piece }
      : { type: 'reasoning.summary', summary: piece };
  const last = isClaude(model)
    ? { type: 'reasoning.text', signature: sign('claude', reasoning) }
    : { type: 'reasoning.encrypted', id: `rs_${serial}`, data: sign('gpt', '') };
  return [
    ...pieces(reasoning).map((piece) =>
      delta({ content: '', reasoning: piece, reasoning_details: [{ ...common, ...shown(piece) }] }),
    ),
    delta({ content: '', reasoning: null, reasoning_details: [{ ...common, ...last }] }),
  ];
}

export const costOf = ({ tokens: { prompt, cached, written, output } }: Reply) =>
  (prompt - cached - written) * PRICES.prompt +
  cached * PRICES.input_cache_read +
  written * PRICES.input_cache_write +
  output * PRICES.completion;

export const openrouter: Provider = {
  base: '/api/v1',
  models: [
    ...words('~anthropic/claude-sonnet-latest ~openai/gpt-latest anthropic/claude-sonnet-5.5').map(
      routed,
    ),
    { ...routed('deepseek/deepseek-v4-flash'), seesImages: false, reasons: false },
  ],
  route: serving(['/api/v1'], 'chat'),
  documents: (models) => ({
    '/api/v1/models': { data: models.map(listed) },
    '/api/v1/key': {
      data: { label: 'test key', limit: 10, limit_remaining: 7.5, usage: 2.5, is_free_tier: false },
    },
  }),
  checkKey(headers, key, path) {
    if (path.endsWith('/models') || hasBearer(headers, key)) return;
    refuse('User not found.', { status: 401, type: 'authentication' });
  },
  otherModel: (id) => refuse(`${id} is not a valid model ID`),
  check,
  errorBody({ status: code, message, type = 'invalid_request', details }) {
    if (!details) return { error: { code, message, metadata: { error_type: type } } };
    const raw = JSON.stringify({
      type: 'error',
      error: { type: 'invalid_request_error', message },
    });
    const metadata = { error_type: type, raw, provider_name: 'Anthropic' };
    return { error: { code, message: 'Provider returned error', metadata } };
  },
  callId: (seed) => `toolu_vrtx_01${seed.slice(0, 22)}`,
  needsCacheMarks: isClaude,
  stream(reply, exchange, answer) {
    const cost = costOf(reply);
    const { cached, written } = reply.tokens;
    const usage = {
      ...chatUsage(reply),
      prompt_tokens_details: { cached_tokens: cached, cache_write_tokens: written },
      cost,
      is_byok: false,
      cost_details: { upstream_inference_cost: cost },
      ...answer.usage,
    };
    const finish = delta({ content: '' }, finishReason(reply));
    return {
      ...chatFrames(reply, exchange),
      opening: [': OPENROUTER PROCESSING\n\n', delta({ role: 'assistant', content: '' })],
      reasoning: reasoningFrames(reply, exchange.model),
      closing: [finish, { ...finish, usage }],
    };
  },
};
