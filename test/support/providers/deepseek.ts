/** DeepSeek. It ignores fields that it does not know, `max_completion_tokens` among them. */

import { delta } from '../scripted-model-stream.ts';
import { chatFrames, chatUsage, finishReason } from './formats.ts';
import { checkChatPairs, openaiError } from './openai.ts';
import {
  type Exchange,
  findRepeatedId,
  hasBadEffort,
  hasBearer,
  hasUnseenImage,
  type Provider,
  refuse,
  serving,
  words,
} from './provider.ts';

const reasons = ({ body, effort }: Exchange) =>
  body.thinking?.type !== 'disabled' && effort !== 'none';

function unknownVariant(place: string, value: unknown, expected: string): never {
  refuse(
    `Failed to deserialize the JSON body into the target type: ${place}: unknown variant \`${value}\`, expected ${expected}`,
  );
}

function check(exchange: Exchange) {
  const { body, model, tokens, effort } = exchange;
  const { max_tokens: limit = 0 } = body;
  if (hasBadEffort(exchange)) unknownVariant('reasoning_effort', effort, `one of ${model.efforts}`);
  if (hasUnseenImage(exchange)) unknownVariant('messages[1]', 'image_url', '`text`');
  if (limit > model.output) {
    refuse(`Invalid max_tokens value, the valid range of max_tokens is [1, ${model.output}]`);
  }
  for (const [index, message] of body.messages.entries()) {
    const { role, content, tool_calls, reasoning_content } = message;
    if (role === 'developer') unknownVariant(`messages[${index}].role`, role, '`system`');
    if (role === 'assistant' && typeof content !== 'string' && !content && !tool_calls?.length) {
      refuse('Invalid assistant message: content or tool_calls must be set');
    }
    if (reasons(exchange) && tool_calls?.length && typeof reasoning_content !== 'string') {
      refuse('The `reasoning_content` in the thinking mode must be passed back to the API.');
    }
  }
  checkChatPairs(exchange);
  const repeated = findRepeatedId(exchange);
  if (repeated) refuse(`Duplicate value for 'tool_call_id' of ${repeated}`);
  if (tokens + limit > model.context) {
    refuse(
      `This model's maximum context length is ${model.context} tokens. However, you requested ${tokens + limit} tokens (${tokens} in the messages, ${limit} in the completion). Please reduce the length of the messages or completion.`,
    );
  }
}

export const deepseek: Provider = {
  base: '',
  models: words('deepseek-v4-pro deepseek-v4-flash').map((id) => ({
    id,
    context: 1_048_576,
    output: 393_216,
    reasons: true,
    efforts: words('none low medium high xhigh max'),
  })),
  route: serving(['', '/v1'], 'chat'),
  documents(models) {
    const data = models.map(({ id }) => ({ id, object: 'model', owned_by: 'deepseek' }));
    return { '/models': { object: 'list', data }, '/v1/models': { object: 'list', data } };
  },
  checkKey(headers, key) {
    if (hasBearer(headers, key)) return;
    refuse('Authentication Fails, Your api key is invalid', {
      status: 401,
      type: 'authentication_error',
    });
  },
  otherModel: () => refuse('Model Not Exist'),
  check,
  errorBody: (refusal) => openaiError(Object.assign(refusal, { code: 'invalid_request_error' })),
  callId: (seed) => `call_00_${seed.slice(0, 24)}`,
  reasons,
  stream(reply, exchange) {
    const { prompt, cached } = reply.tokens;
    const usage = {
      ...chatUsage(reply),
      prompt_cache_hit_tokens: cached,
      prompt_cache_miss_tokens: prompt - cached,
    };
    if (reply.reasoning && reply.calls.length > 0) reply.attach(reply.reasoning);
    const thought = reply.reasoning === undefined ? {} : { reasoning_content: '' };
    return {
      ...chatFrames(reply, exchange, 'reasoning_content'),
      opening: [': keep-alive\n\n', delta({ role: 'assistant', content: null, ...thought })],
      closing: [{ ...delta({ content: '', reasoning_content: null }, finishReason(reply)), usage }],
    };
  },
};
