/** OpenAI, and Azure, which has the same rules behind its own addresses and key header. */

import { chatFrames, itemsOf, responsesFrames } from './formats.ts';
import {
  type Exchange,
  findUnpaired,
  hasBadEffort,
  hasBadImage,
  hasBearer,
  hasChoiceAtTop,
  lacksItems,
  type MockModel,
  ofKind,
  type Provider,
  type Refusal,
  refuse,
  schemasIn,
  seal,
  serving,
  unknownField,
  unseal,
  words,
} from './provider.ts';

const SHARED = `model stream stream_options tools tool_choice parallel_tool_calls metadata store user
  moderation prompt_cache_key prompt_cache_options prompt_cache_retention safety_identifier
  service_tier temperature top_p top_logprobs`;
const CHAT_FIELDS = words(`${SHARED} messages max_tokens max_completion_tokens reasoning_effort n
  response_format seed stop verbosity frequency_penalty presence_penalty logit_bias logprobs`);
const RESPONSES_FIELDS = words(`${SHARED} input instructions include max_output_tokens reasoning
  text truncation background context_management conversation previous_response_id prompt`);
const ITEM_FIELDS: Record<string, string[]> = {
  message: words('type id role content status phase'),
  reasoning: words('type id summary content encrypted_content status'),
  function_call: words('type id call_id name arguments status caller namespace'),
  function_call_output: words('type id call_id output status'),
};

const recent = (id: string): MockModel => ({
  id,
  context: 1_050_000,
  output: 128_000,
  seesImages: true,
  reasons: true,
  efforts: words('none low medium high xhigh max'),
});
const MODELS = [
  ...words('gpt-5.6-sol gpt-5.6-terra gpt-5.6-luna gpt-5.6').map(recent),
  { id: 'gpt-4.1', context: 1_047_576, output: 32_768, seesImages: true },
  { id: 'gpt-4o', context: 128_000, output: 16_384, seesImages: true },
];

export const openaiError = ({ message, type, param, code }: Refusal) => ({
  error: {
    message,
    type: type ?? 'invalid_request_error',
    param: param ?? null,
    code: code ?? null,
  },
});

function forbidExtra(value: object, known: string[], place = '') {
  const field = unknownField(value, known);
  const param = place + field;
  if (field) refuse(`Unknown parameter: '${param}'.`, { param, code: 'unknown_parameter' });
}

function unsupported(param: string, advice = ''): never {
  refuse(`Unsupported parameter: '${param}' is not supported with this model.${advice}`, {
    param,
    code: 'unsupported_parameter',
  });
}

function checkLength(param: string, text: string | undefined, most: number) {
  if (!text || text.length <= most) return;
  refuse(
    `Invalid '${param}': string too long. Expected a string with maximum length ${most}, but got a string with length ${text.length} instead.`,
    { param, code: 'string_above_max_length' },
  );
}

function checkTool({ name, schema, strict }: Exchange['tools'][number]) {
  if (!/^[\w-]+$/.test(name ?? '')) refuse("Missing or invalid parameter: 'tools[0].name'.");
  checkLength('tools[0].name', name, 64);
  const invalid = (why: string) =>
    refuse(`Invalid schema for function '${name}': ${why}`, {
      code: 'invalid_function_parameters',
    });
  if (schema.type !== 'object' || hasChoiceAtTop(schema)) {
    invalid(
      "schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf' at the top level.",
    );
  }
  if (lacksItems(schema)) invalid('array schema missing items.');
  const objects = strict ? schemasIn(schema).filter(({ type }) => type === 'object') : [];
  for (const { additionalProperties, properties = {}, required = [] } of objects) {
    if (additionalProperties !== false) {
      invalid("'additionalProperties' is required to be supplied and to be false.");
    }
    if (unknownField(properties, required)) {
      invalid("'required' is required to be an array including every key in properties.");
    }
  }
}

function checkChatMessage({ role, content, tool_calls }: any, index: number) {
  if (tool_calls?.length === 0) refuse(`Invalid 'messages[${index}].tool_calls': empty array.`);
  if (typeof content !== 'string' && !content && !tool_calls) {
    refuse("Invalid value for 'content': expected a string, got null.");
  }
  if (role !== 'user' && Array.isArray(content) && content.some((part) => part.image_url)) {
    refuse(
      `Invalid 'messages[${index}]'. Image URLs are only allowed for messages with role 'user'.`,
    );
  }
}

function checkChat(exchange: Exchange) {
  const { body, model, effort, limit = 0 } = exchange;
  forbidExtra(body, CHAT_FIELDS);
  if (model.reasons && 'max_tokens' in body) {
    unsupported('max_tokens', " Use 'max_completion_tokens' instead.");
  }
  if (effort && !model.efforts) refuse('Unrecognized request argument supplied: reasoning_effort');
  if (model.reasons && body.tools?.length && effort !== 'none') {
    refuse(
      `Function tools with reasoning_effort are not supported for ${model.id} in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.`,
      { param: 'reasoning_effort' },
    );
  }
  if (limit > model.output) {
    refuse(
      `max_tokens is too large: ${limit}. This model supports at most ${model.output} completion tokens, whereas you provided ${limit}.`,
      { param: 'max_tokens', code: 'invalid_value' },
    );
  }
  body.messages.forEach(checkChatMessage);
  for (const { id } of ofKind(exchange, 'call')) checkLength('tool_calls[0].id', id, 40);
  checkChatPairs(exchange);
}

export function checkChatPairs(exchange: Exchange) {
  const { call, result } = findUnpaired(exchange);
  if (call) {
    refuse(
      `An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. The following tool_call_ids did not have response messages: ${call}`,
    );
  }
  if (result) {
    refuse(
      "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'.",
    );
  }
}

function checkReasoningItem(item: any, next: any, place: string, { provider, body }: Exchange) {
  if (!item.summary) refuse(`Missing required parameter: '${place}.summary'.`);
  if (item.content?.length) {
    refuse(`Invalid '${place}.content': array too long. Expected an array with maximum length 0.`);
  }
  if (!item.encrypted_content && body.store === false) {
    refuse(
      `Item with id '${item.id}' not found. Items are not persisted when \`store\` is set to false. Try again with \`store\` set to true, or remove this item from your input.`,
      { status: 404, param: 'input' },
    );
  }
  const facts = unseal(provider, item.encrypted_content);
  if (item.encrypted_content && (!facts || (item.id && facts.id !== item.id))) {
    refuse(`The encrypted content for item ${item.id} could not be verified.`, {
      code: 'invalid_encrypted_content',
    });
  }
  if (item.id && next?.type !== 'function_call' && next?.role !== 'assistant') {
    refuse(
      `Item '${item.id}' of type 'reasoning' was provided without its required following item.`,
    );
  }
}

function checkItem(item: any, index: number, exchange: Exchange) {
  const items = itemsOf(exchange.body);
  const place = `input[${index}]`;
  const { type = 'message', id, role } = item;
  if (!ITEM_FIELDS[type]) refuse(`Invalid value: '${type}'.`, { param: place });
  if (type === 'message' && !words('user assistant system developer').includes(role)) {
    refuse(`Invalid value: '${role}'.`, { param: place });
  }
  forbidExtra(item, ITEM_FIELDS[type], `${place}.`);
  checkLength(`${place}.call_id`, item.call_id, 64);
  if (type === 'reasoning') return checkReasoningItem(item, items[index + 1], place, exchange);

  const start = type === 'message' ? 'msg' : 'fc';
  if (id && !id.startsWith(start)) {
    refuse(`Invalid '${place}.id': '${id}'. Expected an ID that begins with '${start}'.`);
  }
  // An item's id ties it to the reasoning that led to it.
  const [, serial] = /^\w+?_(\d+)r/.exec(id ?? '') ?? [];
  if (serial && !items.some((other) => other.id === `rs_${serial}r`)) {
    refuse(
      `Item '${id}' of type '${type}' was provided without its required 'reasoning' item: 'rs_${serial}r'.`,
    );
  }
  const allowed = role === 'assistant' ? ['output_text', 'refusal'] : ['input_text', 'input_image'];
  const parts = [item.content, item.output].find(Array.isArray) ?? [];
  const wrong = parts.find((part) => !allowed.includes(part.type));
  if (wrong) {
    refuse(`Invalid value: '${wrong.type}'. Supported values are: '${allowed.join("' and '")}'.`);
  }
}

function checkResponses(exchange: Exchange) {
  const { body, model, effort, limit = 16 } = exchange;
  forbidExtra(body, RESPONSES_FIELDS);
  forbidExtra(body.stream_options ?? {}, ['include_obfuscation'], 'stream_options.');
  forbidExtra(body.reasoning ?? {}, words('effort summary context mode'), 'reasoning.');
  if (effort && !model.efforts) unsupported('reasoning.effort');
  if (!model.reasons && body.include?.includes('reasoning.encrypted_content')) {
    refuse('Encrypted content is not supported with this model.', { param: 'include' });
  }
  if (limit < 16) refuse("Invalid 'max_output_tokens': integer below minimum value.");
  for (const [index, item] of itemsOf(body).entries()) checkItem(item, index, exchange);
  const { call, result } = findUnpaired(exchange);
  if (call) refuse(`No tool output found for function call ${call}.`, { param: 'input' });
  if (result) refuse(`No tool call found for function call output with call_id ${result}.`);
}

function check(exchange: Exchange) {
  const { format, body, model, effort, tokens } = exchange;
  if (format === 'chat') checkChat(exchange);
  else checkResponses(exchange);
  exchange.tools.forEach(checkTool);
  checkLength('prompt_cache_key', body.prompt_cache_key, 64);
  if (model.reasons && 'temperature' in body) unsupported('temperature');
  if (hasBadEffort(exchange)) {
    refuse(
      `Unsupported value: '${effort}' is not supported with the '${model.id}' model. Supported values are: '${model.efforts?.join("', '")}'.`,
      {
        param: format === 'chat' ? 'reasoning_effort' : 'reasoning.effort',
        code: 'unsupported_value',
      },
    );
  }
  if (hasBadImage(exchange)) {
    refuse(
      'The image data you provided does not represent a valid image. Please check your input and try again.',
      { param: 'input', code: 'invalid_value' },
    );
  }
  if (tokens <= model.context) return;
  refuse(
    format === 'chat'
      ? `This model's maximum context length is ${model.context} tokens. However, your messages resulted in ${tokens} tokens. Please reduce the length of the messages.`
      : 'Your input exceeds the context window of this model. Please adjust your input and try again.',
    { code: 'context_length_exceeded', isInStream: format === 'responses' },
  );
}

/** It says nothing of a model's limits, and holds models that cannot chat. */
const modelList = (ids: string[]) => ({
  object: 'list',
  data: ['text-embedding-3-small', 'whisper-1', ...ids].map((id) => ({
    id,
    object: 'model',
    created: 1_780_000_000,
    owned_by: 'system',
  })),
});

export const openai: Provider = {
  base: '/v1',
  models: MODELS,
  route: serving(['/v1'], 'chat', 'responses'),
  documents: (models) => ({ '/v1/models': modelList(models.map(({ id }) => id)) }),
  checkKey(headers, key) {
    if (hasBearer(headers, key)) return;
    refuse('Incorrect API key provided.', { status: 401, code: 'invalid_api_key' });
  },
  otherModel: (id) =>
    refuse(`The model \`${id}\` does not exist or you do not have access to it.`, {
      status: 404,
      code: 'model_not_found',
    }),
  check,
  errorBody: openaiError,
  callId: (seed) => `call_${seed.slice(0, 24)}`,
  stream(reply, exchange) {
    if (exchange.format === 'chat') return chatFrames(reply, exchange);
    if (reply.reasoning === undefined) return responsesFrames(reply, exchange, `${reply.serial}`);
    const stem = `${reply.serial}r`;
    const encrypted = reply.attach(seal(exchange.provider, { id: `rs_${stem}` }));
    return responsesFrames(reply, exchange, stem, encrypted);
  },
};

export const azure: Provider = {
  ...openai,
  base: '/openai/v1',
  // A request names a deployment, and its owner may have called that anything.
  models: [recent('gpt-5.6-sol'), recent('team-coder'), ...MODELS.slice(1)],
  route(url) {
    const version = url.searchParams.get('api-version');
    const current = serving(['/openai/v1'], 'chat', 'responses')(url);
    if (current && version && !['v1', 'preview'].includes(version)) {
      refuse('API version not supported', { code: 'BadRequest' });
    }
    if (current || !version) return current;
    const [, model] =
      /^\/openai\/deployments\/([^/]+)\/chat\/completions$/.exec(url.pathname) ?? [];
    if (model) return { format: 'chat', model };
    if (url.pathname !== '/openai/responses') return undefined;
    if (version < '2025-03-01') {
      refuse(
        'Azure OpenAI Responses API is enabled only for api-version 2025-03-01-preview and later',
        { code: 'BadRequest' },
      );
    }
    return { format: 'responses' };
  },
  // The list is of the models that could be deployed, not of the deployments.
  documents() {
    const list = modelList(MODELS.map(({ id }) => id));
    return { '/openai/v1/models': list, '/openai/models': list };
  },
  checkKey(headers, key, path) {
    if (headers['api-key'] === key) return;
    if (path.startsWith('/openai/v1/') && hasBearer(headers, key)) return;
    refuse('Access denied due to invalid subscription key or wrong API endpoint.', {
      status: 401,
      code: '401',
    });
  },
  otherModel: () =>
    refuse('The API deployment for this resource does not exist.', {
      status: 404,
      code: 'DeploymentNotFound',
    }),
  stream(reply, exchange, answer) {
    const frames = openai.stream(reply, exchange, answer);
    if (exchange.format !== 'chat') return frames;
    // The content filter reports in chunks that have no choice, or a choice with no delta.
    const blank = { id: '', object: '', model: '', created: 0 };
    const filtered = { index: 0, finish_reason: null, content_filter_results: {} };
    frames.opening.unshift({ ...blank, choices: [], prompt_filter_results: [{ prompt_index: 0 }] });
    frames.closing.splice(1, 0, { ...blank, choices: [filtered] });
    return frames;
  },
};
