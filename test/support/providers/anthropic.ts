/** Anthropic's Messages API. */

import { messagesFrames, partsOf } from './formats.ts';
import {
  digest,
  type Exchange,
  findRepeatedId,
  findUnpaired,
  hasBadEffort,
  hasBadImage,
  hasBearer,
  hasBrokenArguments,
  hasChoiceAtTop,
  type MockModel,
  type Provider,
  refuse,
  seal,
  serving,
  unknownField,
  unseal,
  words,
} from './provider.ts';

const FIELDS = words(`model messages max_tokens cache_control container diagnostics inference_geo
  metadata output_config service_tier speed stop_sequences stream system thinking tool_choice tools`);
const TOOL_FIELDS = words(`name description input_schema type strict cache_control allowed_callers
  defer_loading eager_input_streaming input_examples`);
const BLOCK_FIELDS: Record<string, string[]> = {
  text: words('type text citations cache_control'),
  image: words('type source cache_control'),
  thinking: words('type thinking signature'),
  redacted_thinking: words('type data'),
  tool_use: words('type id name input caller toolset_name cache_control'),
  tool_result: words('type tool_use_id content is_error status toolset_name cache_control'),
};
const BINDING_BETA = 'thinking-binding-controls-2026-08-01';

const recent = (id: string): MockModel => ({
  id,
  context: 1_000_000,
  output: 128_000,
  seesImages: true,
  reasons: true,
  efforts: words('low medium high xhigh max'),
});

function listed({ id, context, output, efforts = [], reasons = false }: MockModel) {
  const can = (supported: boolean) => ({ supported });
  const levels = words('low medium high xhigh max').map((one) => [one, can(efforts.includes(one))]);
  const types = { adaptive: can(reasons), enabled: can(!reasons), disabled: can(!reasons) };
  return {
    id,
    type: 'model',
    display_name: id,
    created_at: '2026-10-01T00:00:00Z',
    lifecycle: 'active',
    max_input_tokens: context,
    max_tokens: output,
    capabilities: {
      image_input: can(true),
      effort: { supported: efforts.length > 0, ...Object.fromEntries(levels) },
      thinking: { supported: true, types },
    },
  };
}

function forbidExtra(value: object, known: string[], place = '') {
  const field = unknownField(value, known);
  if (field) refuse(`${place}${field}: Extra inputs are not permitted`);
}

/** What a thinking block is tied to. Cache marks and earlier thinking are no part of it. */
function prefixOf({ system, tools, messages }: any, end: number) {
  const bare = (value: unknown) =>
    digest(JSON.stringify(value, (key, inner) => (key === 'cache_control' ? undefined : inner)));
  const earlier = messages.slice(0, end).flatMap(({ role, content }: any) =>
    partsOf(content)
      .filter(({ type }) => !type.endsWith('thinking'))
      .map((part) => [role, part]),
  );
  return bare([partsOf(system), tools ?? [], earlier]).slice(0, 12);
}

function checkThinkingSettings(exchange: Exchange) {
  const { body, model, headers, limit = 0 } = exchange;
  const { type, budget_tokens, block_binding } = body.thinking ?? {};
  if (block_binding && !headers['anthropic-beta']?.includes(BINDING_BETA)) {
    refuse(`thinking.${type}.block_binding: Extra inputs are not permitted`);
  }
  if (model.reasons && (type === 'enabled' || type === 'disabled')) {
    refuse(
      `"thinking.type.${type}" is not supported for this model. Use "thinking.type.adaptive" and "output_config.effort" to control thinking behavior.`,
    );
  }
  if (!model.reasons && type === 'adaptive') {
    refuse('adaptive thinking is not supported on this model');
  }
  if (type === 'enabled' && !(budget_tokens >= 1024)) {
    refuse('thinking.enabled.budget_tokens: Input should be greater than or equal to 1024');
  }
  if (type === 'enabled' && budget_tokens >= limit) {
    refuse('`max_tokens` must be greater than `thinking.budget_tokens`.');
  }
  if (!hasBadEffort(exchange)) return;
  if (!model.efforts) refuse('This model does not support the effort parameter.');
  refuse("output_config.effort: Input should be 'low', 'medium', 'high', 'xhigh' or 'max'");
}

function checkSignature(block: any, index: number, place: string, { body, model }: Exchange) {
  const facts = unseal('anthropic', block.signature ?? block.data);
  const invalid = `${place}: Invalid \`signature\` in \`thinking\` block`;
  if (!facts) refuse(invalid);
  if (facts.text !== digest(block.thinking ?? '').slice(0, 12)) {
    refuse(`${place}: \`thinking\` blocks in the latest assistant message cannot be modified.`);
  }
  const drops = body.thinking?.block_binding?.prefix_mismatch_behavior === 'drop_block';
  if (model.reasons && !drops && facts.prefix !== prefixOf(body, index)) {
    refuse(
      `${invalid}. The block is bound to a different conversation. Remove the block, or set \`thinking.block_binding.prefix_mismatch_behavior\` to "drop_block". That setting requires the \`${BINDING_BETA}\` value in the \`anthropic-beta\` header.`,
    );
  }
}

function checkBlock(block: any, place: string) {
  const known = BLOCK_FIELDS[block.type];
  if (!known) refuse(`${place}: Input tag '${block.type}' does not match any expected tag`);
  forbidExtra(block, known, `${place}.${block.type}.`);
  if (block.type === 'tool_use' && !/^[\w-]+$/.test(block.id)) {
    refuse(`${place}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'`);
  }
  if (block.is_error && !block.content?.length) {
    refuse(`${place}.tool_result: content cannot be empty if \`is_error\` is true`);
  }
  const inner = Array.isArray(block.content) ? block.content : [];
  if ([block, ...inner].some(({ type, text }) => type === 'text' && !text.trim())) {
    refuse('messages: text content blocks must contain non-whitespace text');
  }
}

function checkMessage(message: any, index: number, exchange: Exchange) {
  forbidExtra(message, ['role', 'content'], `messages.${index}.`);
  if (!['user', 'assistant'].includes(message.role)) {
    refuse(`messages: Unexpected role "${message.role}". Allowed roles are "user" or "assistant"`);
  }
  if (!message.content?.length) {
    refuse(
      `messages.${index}: all messages must have non-empty content except for the optional final assistant message`,
    );
  }
  const blocks = partsOf(message.content);
  for (const [position, block] of blocks.entries()) {
    const place = `messages.${index}.content.${position}`;
    checkBlock(block, place);
    if (block.type.endsWith('thinking')) checkSignature(block, index, place, exchange);
  }
  if (blocks.at(-1).type === 'thinking') {
    refuse(`messages.${index}: The final block in an assistant message cannot be \`thinking\`.`);
  }
}

function checkTool(tool: any, index: number) {
  const place = `tools.${index}.custom.`;
  forbidExtra(tool, TOOL_FIELDS, place);
  if (!/^[\w-]{1,128}$/.test(tool.name)) {
    refuse(`${place}name: String should match pattern '^[a-zA-Z0-9_-]{1,128}$'`);
  }
  if (tool.input_schema?.type !== 'object') refuse(`${place}input_schema.type: Field required`);
  if (hasChoiceAtTop(tool.input_schema)) {
    refuse(
      `${place}input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level`,
    );
  }
}

function check(exchange: Exchange) {
  const { body, model, limit, tokens, headers } = exchange;
  if (!headers['anthropic-version']) refuse('anthropic-version: header is required');
  forbidExtra(body, FIELDS);
  if (limit === undefined) refuse('max_tokens: Field required');
  if (limit > model.output) {
    refuse(
      `max_tokens: ${limit} > ${model.output}, which is the maximum allowed number of output tokens for ${model.id}`,
    );
  }
  checkThinkingSettings(exchange);
  body.tools?.forEach(checkTool);
  if (Array.isArray(body.system) && body.system.some(({ text }: any) => !text)) {
    refuse('system: text content blocks must be non-empty');
  }
  for (const [index, message] of body.messages.entries()) checkMessage(message, index, exchange);
  if (model.reasons && body.messages.at(-1).role === 'assistant') {
    refuse(
      'This model does not support assistant message prefill. The conversation must end with a user message.',
    );
  }

  const { call, result } = findUnpaired(exchange);
  if (call) {
    refuse(
      `\`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${call}.`,
    );
  }
  if (result) refuse(`unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${result}.`);
  if (findRepeatedId(exchange)) refuse('`tool_use` ids must be unique');
  if (hasBrokenArguments(exchange)) refuse('tool_use.input: Input should be a valid dictionary');
  const marks = exchange.blocks.filter(({ isMarked }) => isMarked).length;
  if (marks > 4)
    refuse(`A maximum of 4 blocks with cache_control may be provided. Found ${marks}.`);
  if (hasBadImage(exchange)) refuse('Could not process image');
  if (tokens > model.context)
    refuse(`prompt is too long: ${tokens} tokens > ${model.context} maximum`);
}

export const anthropic: Provider = {
  base: '',
  models: [
    ...words(`claude-sonnet-5-6 claude-opus-5-6 claude-fable-5-2 claude-haiku-5-5
      claude-sonnet-5-5 claude-opus-5-5`).map(recent),
    { id: 'claude-haiku-4-5', context: 200_000, output: 64_000, seesImages: true },
  ],
  route: serving(['/v1'], 'messages'),
  documents: (models) => ({
    '/v1/models': {
      data: models.map(listed),
      has_more: false,
      first_id: models[0]?.id,
      last_id: models.at(-1)?.id,
    },
    ...Object.fromEntries(models.map((model) => [`/v1/models/${model.id}`, listed(model)])),
  }),
  checkKey(headers, key) {
    if (headers['x-api-key'] !== key && !hasBearer(headers, key)) {
      refuse('invalid x-api-key', { status: 401, type: 'authentication_error' });
    }
    if (!headers['anthropic-version']) refuse('anthropic-version: header is required');
  },
  otherModel: (id) => refuse(`model: ${id}`, { status: 404, type: 'not_found_error' }),
  check,
  errorBody: ({ type = 'invalid_request_error', message }) => ({
    type: 'error',
    error: { type, message },
    request_id: 'req_011',
  }),
  callId: (seed) => `toolu_01${seed.slice(0, 22)}`,
  needsCacheMarks: () => true,
  reasons: ({ model, body }) => Boolean(model.reasons) || body.thinking?.type === 'enabled',
  stream(reply, exchange) {
    if (reply.reasoning === undefined) return messagesFrames(reply, exchange);
    const { body, model } = exchange;
    // Recent models send a signed block with no text, unless a summary is asked for.
    const display = body.thinking?.display ?? (model.reasons ? 'omitted' : 'summarized');
    const reasoning = display === 'omitted' ? '' : reply.reasoning;
    const text = digest(reasoning).slice(0, 12);
    const signature = seal('anthropic', { text, prefix: prefixOf(body, body.messages.length) });
    return messagesFrames({ ...reply, reasoning }, exchange, reply.attach(signature));
  },
};
