/** The servers that run on the user's machine. Each serves all three wire formats. */

import { delta } from '../scripted-model-stream.ts';
import { chatFrames, messagesFrames, responsesFrames, wholeCall } from './formats.ts';
import { openaiError } from './openai.ts';
import {
  type Exchange,
  hasBadEffort,
  hasBadImage,
  hasBearer,
  hasBrokenArguments,
  hasUnseenImage,
  type MockModel,
  type Provider,
  type Reply,
  refuse,
  serving,
  words,
} from './provider.ts';

const served = (ids: string, efforts = 'none low medium high'): MockModel[] =>
  words(ids).map((id, index) => ({
    id,
    context: 32_768,
    output: 32_768,
    seesImages: index === 0,
    reasons: true,
    efforts: words(efforts),
  }));

const list = (data: object[]) => ({ object: 'list', data });

function framesOf(reply: Reply, exchange: Exchange, reasoningField: string) {
  if (exchange.format === 'responses') return responsesFrames(reply, exchange, `${reply.serial}`);
  if (exchange.format === 'messages') return messagesFrames(reply, exchange);
  return chatFrames(reply, exchange, reasoningField);
}

const local = {
  base: '/v1',
  isLocal: true,
  route: serving(['/v1'], 'chat', 'responses', 'messages'),
  checkKey(headers, key) {
    if (hasBearer(headers, key) || headers['x-api-key'] === key) return;
    refuse('Invalid API Key', { status: 401, type: 'authentication_error' });
  },
  errorBody: ({ status, message, type = 'invalid_request_error', details }) => ({
    error: { code: status, message, type, ...details },
  }),
} satisfies Partial<Provider>;

export const ollama: Provider = {
  ...local,
  models: served('qwen3.5:9b gpt-oss:20b', 'none low medium high max'),
  documents(models, body) {
    const shown = models.find(({ id }) => id === (body?.model ?? body?.name));
    const tags = models.map(({ id }) => ({ name: id, model: id }));
    return {
      '/': 'Ollama is running',
      '/api/version': { version: '0.30.0' },
      '/v1/models': list(models.map(({ id }) => ({ id, object: 'model', owned_by: 'library' }))),
      '/api/tags': { models: tags },
      '/api/ps': {
        models: tags.map((tag, at) => ({ ...tag, context_length: models[at]?.context })),
      },
      // This is the length that the model was trained for, not the one that it is loaded with.
      '/api/show': shown && {
        capabilities: ['completion', 'tools', 'thinking', ...(shown.seesImages ? ['vision'] : [])],
        model_info: { 'general.architecture': 'qwen35', 'qwen35.context_length': 262_144 },
      },
    };
  },
  otherModel: (id) => refuse(`model '${id}' not found`, { status: 404, type: 'not_found_error' }),
  check(exchange) {
    const { model, effort, tokens } = exchange;
    if (effort && effort !== 'none' && !model.reasons)
      refuse(`"${model.id}" does not support thinking`);
    if (hasBadEffort(exchange)) {
      refuse(
        `invalid reasoning value: '${effort}' (must be "high", "medium", "low", "max", or "none")`,
      );
    }
    if (hasBrokenArguments(exchange)) refuse('invalid tool call arguments');
    const failed = { status: 500, type: 'api_error' };
    if (hasUnseenImage(exchange))
      refuse('this model is missing data required for image input', failed);
    if (hasBadImage(exchange)) refuse('failed to process inputs: image: unknown format', failed);
    // The real one drops older messages and says nothing, which no test could see.
    if (tokens > model.context) refuse('the input length exceeds the context length');
  },
  errorBody: openaiError,
  callId: (seed) => `call_${seed.slice(0, 8)}`,
  stream(reply, exchange) {
    const frames = framesOf(reply, exchange, 'reasoning');
    if (exchange.format !== 'chat' || reply.calls.length === 0) return frames;
    const tool_calls = reply.calls.map((call, index) => ({ ...wholeCall(call), index }));
    return { ...frames, calls: [delta({ role: 'assistant', content: '', tool_calls })] };
  },
};

export const llamaCpp: Provider = {
  ...local,
  models: served('Qwen3.5-9B-Q4_K_M.gguf'),
  route: serving(['/v1', ''], 'chat', 'responses', 'messages'),
  documents(models) {
    const meta = { n_ctx_train: 262_144 };
    const listed = list(
      models.map(({ id }) => ({ id, object: 'model', owned_by: 'llamacpp', meta })),
    );
    return {
      '/health': { status: 'ok' },
      '/models': listed,
      '/v1/models': listed,
      '/props': {
        default_generation_settings: { n_ctx: models[0]?.context },
        modalities: { vision: Boolean(models[0]?.seesImages), audio: false },
      },
    };
  },
  // It has one model, and answers to any name.
  otherModel: (_, models) => models[0] as MockModel,
  check(exchange) {
    const { model, tokens, blocks } = exchange;
    const failed = { status: 500, type: 'server_error' };
    if (hasUnseenImage(exchange)) {
      refuse(
        'image input is not supported - hint: if this is unexpected, you may need to provide the mmproj',
        failed,
      );
    }
    if (hasBadImage(exchange)) refuse('Failed to load image or audio file');
    if (hasBrokenArguments(exchange)) refuse('Failed to parse tool call arguments as JSON', failed);
    const firstOther = blocks.findIndex(({ role }) => role !== 'system');
    if (blocks.slice(firstOther).some(({ role }) => role === 'system')) {
      refuse('Jinja Exception: System message must be at the beginning.', failed);
    }
    if (tokens < model.context) return;
    refuse(
      `request (${tokens} tokens) exceeds the available context size (${model.context} tokens), try increasing it`,
      {
        type: 'exceed_context_size_error',
        details: { n_prompt_tokens: tokens, n_ctx: model.context },
      },
    );
  },
  callId: (seed) => seed.slice(0, 32),
  stream(reply, exchange) {
    // By the Responses API it calls a cut-off reply completed. Only the count of tokens shows it.
    const isCut = reply.isCut && exchange.format !== 'responses';
    return framesOf({ ...reply, isCut }, exchange, 'reasoning_content');
  },
};

export const lmStudio: Provider = {
  ...local,
  models: served('qwen/qwen3.5-9b openai/gpt-oss-20b', 'none minimal low medium high xhigh'),
  documents: (models) => ({
    '/v1/models': list(
      [...models.map(({ id }) => id), 'text-embedding-nomic-embed-text-v1.5'].map((id) => ({
        id,
        object: 'model',
        owned_by: 'organization_owner',
      })),
    ),
    '/api/v1/models': {
      models: models.map(({ id, context, seesImages = false }) => ({
        type: 'llm',
        key: id,
        max_context_length: 262_144,
        loaded_instances: [{ id, config: { context_length: context } }],
        capabilities: { vision: seesImages, trained_for_tool_use: true },
      })),
    },
  }),
  otherModel: (id) =>
    refuse(`Invalid model identifier "${id}". Please specify a valid downloaded model.`),
  check(exchange) {
    const { model, tokens, tools, effort } = exchange;
    if (hasBadEffort(exchange)) {
      refuse(
        `Invalid 'reasoning_effort' value: '${effort}'. Supported values: ${model.efforts?.join(', ')}.`,
      );
    }
    if (tools.some(({ schema }) => schema.type !== 'object' || !schema.properties)) {
      refuse(
        '[{"code":"invalid_type","path":[0,"function","parameters","properties"],"message":"Required"}]',
      );
    }
    if (hasUnseenImage(exchange))
      refuse('Model does not support images. Please use a model that does.');
    if (hasBadImage(exchange)) refuse("'url' field must be a base64 encoded image.");
    if (tokens <= model.context) return;
    refuse(
      'The number of tokens to keep from the initial prompt is greater than the context length. Try to load the model with a larger context length, or provide a shorter input',
    );
  },
  errorBody: ({ message }) => ({ error: message }),
  callId: (seed) => String(Number.parseInt(seed.slice(0, 7), 16)),
  stream: (reply, exchange) =>
    framesOf(
      reply,
      exchange,
      exchange.model.id.includes('gpt-oss') ? 'reasoning' : 'reasoning_content',
    ),
};

export const vllm: Provider = {
  ...local,
  models: served('Qwen/Qwen3.5-9B team-adapter', 'none minimal low medium high xhigh max'),
  documents: (models) => ({
    '/version': { version: '0.20.0' },
    '/v1/models': list(
      models.map(({ id, context }) => ({
        id,
        object: 'model',
        owned_by: 'vllm',
        max_model_len: context,
      })),
    ),
  }),
  otherModel: (id) =>
    refuse(`The model \`${id}\` does not exist.`, { status: 404, type: 'NotFoundError' }),
  check(exchange) {
    const { model, tokens, limit = 0 } = exchange;
    const bad = { type: 'BadRequestError' };
    if (hasBrokenArguments(exchange)) refuse('Expecting value: line 1 column 1 (char 0)', bad);
    if (hasUnseenImage(exchange)) refuse(`${model.id} is not a multimodal model`, bad);
    if (hasBadImage(exchange)) refuse('cannot identify image file <_io.BytesIO object>', bad);
    if (tokens + limit <= model.context) return;
    // It stops counting at the first token too many, so the prompt may be far longer than it says.
    const counted = Math.max(1, model.context - limit + 1);
    refuse(
      `This model's maximum context length is ${model.context} tokens. However, you requested ${limit} output tokens and your prompt contains at least ${counted} input tokens, for a total of at least ${counted + limit} tokens. Please reduce the length of the input prompt or the number of requested output tokens.`,
      { ...bad, details: { param: 'input_tokens' } },
    );
  },
  callId: (seed) => `chatcmpl-tool-${seed.slice(0, 32)}`,
  stream: (reply, exchange) => framesOf(reply, exchange, 'reasoning'),
};
