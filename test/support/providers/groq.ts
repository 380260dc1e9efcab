/** Groq, which refuses every property that it does not know. */

import { delta } from '../scripted-model-stream.ts';
import { chatFrames, chatUsage, finishReason, wholeCall } from './formats.ts';
import { openaiError } from './openai.ts';
import {
  type Exchange,
  hasBadEffort,
  hasBadImage,
  hasBearer,
  hasUnseenImage,
  type Provider,
  refuse,
  serving,
  unknownField,
  words,
} from './provider.ts';

const FIELDS = words(`model messages max_tokens max_completion_tokens tools tool_choice n seed stop
  parallel_tool_calls disable_tool_validation include_reasoning reasoning_effort reasoning_format
  response_format service_tier stream stream_options temperature top_p user frequency_penalty
  presence_penalty`);
const MESSAGE_FIELDS: Record<string, string[]> = {
  system: words('role content name'),
  developer: words('role content name'),
  user: words('role content name'),
  assistant: words('role content name reasoning tool_calls'),
  tool: words('role content name tool_call_id'),
};

const oss = (id: string) => ({
  id,
  context: 131_072,
  output: 65_536,
  reasons: true,
  efforts: words('low medium high'),
});

function check(exchange: Exchange) {
  const { body, model, tokens, limit = 0 } = exchange;
  const field = unknownField(body, FIELDS);
  if (field) refuse(`property '${field}' is unsupported`);
  for (const [index, message] of body.messages.entries()) {
    const extra = unknownField(message, MESSAGE_FIELDS[message.role] ?? []);
    if (!extra) continue;
    refuse(
      `'messages.${index}' : for 'role:${message.role}' the following must be satisfied[('messages.${index}' : property '${extra}' is unsupported)]`,
    );
  }
  if (hasBadEffort(exchange)) {
    refuse(
      model.efforts
        ? `\`reasoning_effort\` must be one of \`${model.efforts.join('`, `')}\``
        : '`reasoning_effort` is not supported with this model',
    );
  }
  if (limit > model.output) {
    const param = 'max_tokens' in body ? 'max_tokens' : 'max_completion_tokens';
    refuse(
      `\`${param}\` must be less than or equal to \`${model.output}\`, the maximum value for \`${param}\` is less than the \`context_window\` for this model`,
      { param },
    );
  }
  // A model without vision does not say that the image is the cause.
  if (hasUnseenImage(exchange)) {
    const index = body.messages.findIndex(({ content }: any) => Array.isArray(content));
    refuse(`messages[${index}].content must be a string`, { param: `messages[${index}].content` });
  }
  if (hasBadImage(exchange)) refuse('invalid image data');
  if (tokens > model.context) {
    refuse('Please reduce the length of the messages or completion.', {
      param: 'messages',
      code: 'context_length_exceeded',
    });
  }
}

export const groq: Provider = {
  base: '/openai/v1',
  models: [
    oss('openai/gpt-oss-120b'),
    { id: 'llama-3.3-70b-versatile', context: 131_072, output: 32_768 },
    oss('openai/gpt-oss-20b'),
    {
      id: 'meta-llama/llama-4-scout-17b-16e-instruct',
      context: 131_072,
      output: 8192,
      seesImages: true,
    },
  ],
  route: serving(['/openai/v1'], 'chat'),
  documents: (models) => ({
    '/openai/v1/models': {
      object: 'list',
      data: [{ id: 'whisper-large-v3', context: 448, output: 448 }, ...models].map((model) => ({
        id: model.id,
        object: 'model',
        active: true,
        context_window: model.context,
        max_completion_tokens: model.output,
      })),
    },
  }),
  checkKey(headers, key) {
    if (!hasBearer(headers, key))
      refuse('Invalid API Key', { status: 401, code: 'invalid_api_key' });
  },
  otherModel: (id) =>
    refuse(`The model \`${id}\` does not exist or you do not have access to it.`, {
      status: 404,
      code: 'model_not_found',
    }),
  check,
  errorBody: openaiError,
  callId: (seed) => `fc_${seed.slice(0, 36)}`,
  stream(reply, exchange) {
    const frames = chatFrames(reply, exchange, 'reasoning');
    const x_groq = { id: `req_${reply.serial}`, usage: chatUsage(reply) };
    return {
      ...frames,
      calls: reply.calls.map((call, index) =>
        delta({ tool_calls: [{ ...wholeCall(call), index }] }),
      ),
      closing: [{ ...delta({}, finishReason(reply)), x_groq }, ...frames.closing.slice(1)],
    };
  },
};
