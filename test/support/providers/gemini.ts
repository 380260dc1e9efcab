/** Gemini's endpoint for OpenAI clients. */

import { delta } from '../scripted-model-stream.ts';
import { chatFrames, wholeCall } from './formats.ts';
import {
  type Exchange,
  findUnpaired,
  hasBadEffort,
  hasBadImage,
  hasBearer,
  hasBrokenArguments,
  lacksItems,
  type MockModel,
  type Provider,
  refuse,
  seal,
  serving,
  unknownField,
  unseal,
  words,
} from './provider.ts';

const FIELDS = words(`model messages tools tool_choice parallel_tool_calls stream stream_options n
  max_tokens max_completion_tokens temperature top_p stop reasoning_effort response_format user
  presence_penalty service_tier extra_body`);
/** What its docs say to send with a call that Gemini did not make. */
const STAND_INS = ['skip_thought_signature_validator', 'context_engineering_is_the_way_to_go'];

const model = (id: string): MockModel => ({
  id,
  context: 1_048_576,
  output: 65_536,
  seesImages: true,
  reasons: true,
  efforts: words(id === 'gemini-3.6-flash' ? 'minimal low medium high' : 'low medium high'),
});

/** The first call of each step needs a signature, but only since the user last spoke. */
function checkSignatures({ body: { messages } }: Exchange) {
  const turnStart = messages.findLastIndex(({ role }: any) => role === 'user');
  for (const [index, { tool_calls: [call] = [] }] of messages.entries()) {
    const signature = call?.extra_content?.google?.thought_signature;
    if (call && !signature && index > turnStart) {
      refuse(
        `Function call is missing a thought_signature in functionCall parts. This is required for tools to work correctly, and missing thought_signature may lead to degraded model performance. Additional data, function call \`default_api:${call.function.name}\` , position ${index}. Please refer to https://ai.google.dev/gemini-api/docs/thought-signatures for more details.`,
      );
    }
    if (signature && !STAND_INS.includes(signature) && !unseal('gemini', signature)) {
      refuse('Corrupted thought signature.');
    }
  }
}

function refuseEffort(effort: string | undefined) {
  if (effort === 'none') refuse('Budget 0 is invalid. This model only works in thinking mode.');
  if (effort === 'minimal') refuse('Thinking level MINIMAL is not supported for this model.');
  refuse(`Invalid reasoning_effort: ${effort}. Valid values are: high, low, medium, minimal, none`);
}

function check(exchange: Exchange) {
  const { body, tools, tokens, effort, model } = exchange;
  const field = unknownField(body, FIELDS);
  if (field) refuse(`Invalid JSON payload received. Unknown name "${field}": Cannot find field.`);
  if ('max_tokens' in body && 'max_completion_tokens' in body) {
    refuse('max_tokens and max_completion_tokens cannot both be set');
  }
  if (hasBadEffort(exchange)) refuseEffort(effort);
  if (tools.some(({ schema }) => lacksItems(schema))) {
    refuse(
      '* GenerateContentRequest.tools[0].function_declarations[0].parameters.items: missing field.',
    );
  }
  const isEmpty = ({ role, content, tool_calls }: any) =>
    role !== 'tool' && !content?.length && !tool_calls?.length;
  if (body.messages.some(isEmpty)) {
    refuse('* GenerateContentRequest.contents.parts: contents.parts must not be empty.');
  }
  const { call, result } = findUnpaired(exchange);
  if (result) refuse('* GenerateContentRequest.function_response.name: Name cannot be empty.');
  if (call) {
    refuse(
      'Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.',
    );
  }
  if (hasBrokenArguments(exchange)) refuse('Request contains an invalid argument.');
  checkSignatures(exchange);
  if (exchange.blocks.some(({ kind, role }) => kind === 'image' && role === 'tool')) {
    refuse('Invalid content part type: image_url');
  }
  if (hasBadImage(exchange)) refuse('Unable to process input image. Please retry or report.');
  if (tokens > model.context) {
    refuse(
      `The input token count (${tokens}) exceeds the maximum number of tokens allowed (${model.context}).`,
    );
  }
}

export const gemini: Provider = {
  base: '/v1beta/openai',
  models: words(
    'gemini-flash-latest gemini-pro-latest gemini-3.6-flash gemini-3.1-pro-preview',
  ).map(model),
  route: serving(['/v1beta/openai', '/v1beta'], 'chat'),
  documents: (models) => ({
    '/v1beta/openai/models': {
      object: 'list',
      data: ['gemini-embedding-001', ...models.map(({ id }) => id)].map((id) => ({
        id: `models/${id}`,
        object: 'model',
        owned_by: 'google',
      })),
    },
  }),
  // A wrong key is a 400 here, not a 401.
  checkKey(headers, key) {
    if (!hasBearer(headers, key)) refuse('API key not valid. Please pass a valid API key.');
  },
  otherModel: (id, models) =>
    models.find((one) => `models/${one.id}` === id) ??
    refuse(
      `models/${id} is not found for API version v1main, or is not supported for generateContent.`,
      {
        status: 404,
        type: 'NOT_FOUND',
      },
    ),
  check,
  errorBody: ({ status, message, type = 'INVALID_ARGUMENT' }) => [
    { error: { code: status, message, status: type } },
  ],
  callId: (seed) => `function-call-${Number.parseInt(seed.slice(0, 12), 16)}`,
  stream(reply, exchange) {
    const { prompt, cached, output, reasoning } = reply.tokens;
    // Reasoning is billed, but shows only in the total.
    const usage = {
      prompt_tokens: prompt,
      completion_tokens: output - reasoning,
      total_tokens: prompt + output,
      ...(cached > 0 && { prompt_tokens_details: { cached_tokens: cached } }),
    };
    const sign = () => {
      const thought_signature = reply.attach(seal('gemini', { serial: reply.serial }));
      return { extra_content: { google: { thought_signature } } };
    };
    // Each call comes whole and has no index, and the reply ends with `stop` all the same.
    const calls = reply.calls.map((call, index) =>
      delta({
        role: 'assistant',
        tool_calls: [{ ...wholeCall(call), ...(index === 0 && sign()) }],
      }),
    );
    const finish = delta({ role: 'assistant' }, reply.isCut ? 'length' : 'stop');
    const counted = exchange.body.stream_options?.include_usage ? { usage } : {};
    return {
      ...chatFrames(reply, exchange),
      opening: [],
      calls,
      closing: [{ ...finish, ...counted }],
    };
  },
};
