/** Mistral, which takes only the fields that its own client sends. */

import { delta, pieces } from '../scripted-model-stream.ts';
import { chatFrames, chatUsage, finishReason, wholeCall } from './formats.ts';
import {
  type Exchange,
  findUnpaired,
  hasBadEffort,
  hasBadImage,
  hasBearer,
  hasUnseenImage,
  type MockModel,
  ofKind,
  type Provider,
  refuse,
  serving,
  unknownField,
  words,
} from './provider.ts';

const FIELDS = words(`model messages temperature top_p max_tokens stream stop random_seed metadata n
  response_format tools tool_choice presence_penalty frequency_penalty prediction guardrails
  parallel_tool_calls reasoning_effort prompt_mode prompt_cache_key service_tier safe_prompt`);
const MESSAGE_FIELDS: Record<string, string[]> = {
  system: words('role content'),
  user: words('role content'),
  assistant: words('role content tool_calls prefix'),
  tool: words('role content tool_call_id name'),
};
const MAY_FOLLOW: Record<string, string[]> = {
  system: words('system user assistant'),
  user: words('system user assistant'),
  assistant: words('user assistant tool'),
  tool: words('assistant tool'),
};
const ORDER = { type: 'invalid_request_message_order', code: '3230' };

const plain = (id: string): MockModel => ({
  id,
  context: 262_144,
  output: 262_144,
  seesImages: true,
});
const adjustable = (id: string) => ({ ...plain(id), efforts: ['none', 'high'] });

function forbidExtra(value: any, known: string[], ...place: unknown[]) {
  const field = unknownField(value, known);
  if (!field) return;
  const msg = 'Extra inputs are not permitted';
  const detail = [
    { type: 'extra_forbidden', loc: ['body', ...place, field], msg, input: value[field] },
  ];
  refuse(`${field}: ${msg}`, { status: 422, details: { detail } });
}

function checkMessages({ body: { messages } }: Exchange) {
  for (const [index, message] of messages.entries()) {
    const { role, content, tool_calls = [] } = message;
    forbidExtra(message, MESSAGE_FIELDS[role] ?? [], 'messages', index, role);
    for (const call of tool_calls)
      forbidExtra(call, words('id type function index'), 'messages', index);
    const before = messages[index - 1]?.role;
    if (before && !MAY_FOLLOW[before]?.includes(role)) {
      refuse(`Unexpected role '${role}' after role '${before}'`, ORDER);
    }
    if (role === 'assistant' && !content?.length && tool_calls.length === 0) {
      refuse('Assistant message must have either content or tool_calls, but not none.', {
        type: 'invalid_request_assistant_message',
        code: '3240',
      });
    }
  }
  if (messages.at(-1).role === 'assistant') {
    refuse(
      'Expected last role User or Tool (or Assistant with prefix True) for serving but got assistant',
      ORDER,
    );
  }
}

function check(exchange: Exchange) {
  const { body, model, tokens, effort } = exchange;
  forbidExtra(body, FIELDS);
  checkMessages(exchange);
  for (const { id = '' } of ofKind(exchange, 'call')) {
    if (/^[a-zA-Z0-9]{9}$/.test(id)) continue;
    refuse(`Tool call id was ${id} but must be a-z, A-Z, 0-9, with a length of 9.`, {
      type: 'invalid_function_call',
      code: '3280',
    });
  }
  const { call, result } = findUnpaired(exchange);
  if (call ?? result) refuse('Not the same number of function calls and responses', ORDER);
  if (hasBadEffort(exchange)) {
    refuse(
      model.efforts
        ? `reasoning_effort='${effort}' is not supported for this model. Must be one of ('none', 'high')`
        : 'reasoning_effort is not enabled for this model',
      { type: 'invalid_request_invalid_args', code: '3051' },
    );
  }
  if (hasUnseenImage(exchange))
    refuse('Image input is not enabled for this model', { code: '3051' });
  if (hasBadImage(exchange)) {
    refuse('Image could not be loaded as a valid image.', {
      type: 'invalid_request_file',
      code: '3310',
    });
  }
  if (tokens > model.context) {
    refuse(
      `Prompt contains ${tokens} tokens and 0 draft tokens, too large for model with ${model.context} maximum context length`,
      { type: 'invalid_request_invalid_args', code: '3051' },
    );
  }
}

export const mistral: Provider = {
  base: '/v1',
  models: [
    adjustable('mistral-medium-latest'),
    { ...adjustable('magistral-medium-latest'), reasons: true },
    adjustable('mistral-small-latest'),
    plain('mistral-large-latest'),
    ...words('devstral-latest devstral-medium-latest codestral-latest').map((id) => ({
      ...plain(id),
      seesImages: false,
    })),
  ],
  route: serving(['/v1'], 'chat'),
  documents: (models) => ({
    '/v1/models': {
      object: 'list',
      data: models.map(({ id, context, seesImages = false, efforts }) => ({
        id,
        object: 'model',
        owned_by: 'mistralai',
        type: 'base',
        max_context_length: context,
        capabilities: {
          completion_chat: true,
          function_calling: true,
          vision: seesImages,
          reasoning: Boolean(efforts),
        },
      })),
    },
  }),
  checkKey(headers, key) {
    if (!hasBearer(headers, key)) refuse('Unauthorized', { status: 401 });
  },
  otherModel: (id) => refuse(`Invalid model: ${id}`, { type: 'invalid_model', code: '1500' }),
  check,
  // There is no `error` around it, and the message of a 422 is an object.
  errorBody: ({ status, message, details, type = 'invalid_request_error', code = null }) =>
    status === 401
      ? { detail: message }
      : { object: 'error', message: details ?? message, type, param: null, code },
  callId: (seed) => seed.slice(0, 9),
  stream(reply, exchange) {
    const text = pieces(reply.text);
    const tool_calls = reply.calls.map((call, index) => {
      const { type: _, ...untyped } = wholeCall(call);
      return { ...untyped, index };
    });
    // The last words, every call and the usage all come in the chunk that finishes the reply.
    const last = { content: text.pop() ?? '', ...(tool_calls.length > 0 && { tool_calls }) };
    return {
      ...chatFrames(reply, exchange),
      reasoning: pieces(reply.reasoning ?? '').map((piece) =>
        delta({ content: [{ type: 'thinking', thinking: [{ type: 'text', text: piece }] }] }),
      ),
      text: text.map((content) => delta({ content })),
      calls: [],
      closing: [{ ...delta(last, finishReason(reply)), usage: chatUsage(reply) }],
    };
  },
};
