/**
 * A strict mock of each provider, on loopback. It plays the scripted model's steps in the
 * provider's own wire format, and refuses what the provider refuses, in its words.
 */

import { once } from 'node:events';
import {
  createServer,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type ServerResponse,
} from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readBody } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { type RawResponse, type RawStream, type Step, send } from '../scripted-model.ts';
import { sendFrames } from '../scripted-model-stream.ts';
import { anthropic } from './anthropic.ts';
import { deepseek } from './deepseek.ts';
import { readPrompt } from './formats.ts';
import { gemini } from './gemini.ts';
import { groq } from './groq.ts';
import { llamaCpp, lmStudio, ollama, vllm } from './local.ts';
import { mistral } from './mistral.ts';
import { azure, openai } from './openai.ts';
import { openrouter } from './openrouter.ts';
import {
  digest,
  type Exchange,
  type Frames,
  type MockAnswer,
  type MockModel,
  type Provider,
  Refusal,
  type Reply,
  refuse,
  tokensOf,
} from './provider.ts';

export const MOCKS = {
  openrouter,
  anthropic,
  openai,
  azure,
  gemini,
  deepseek,
  mistral,
  groq,
  ollama,
  'llama.cpp': llamaCpp,
  'lm-studio': lmStudio,
  vllm,
} satisfies Record<string, Provider>;

export type MockName = keyof typeof MOCKS;
export const MOCK_NAMES = Object.keys(MOCKS) as MockName[];

export type MockStep =
  Step | MockAnswer | ((body: any, exchange: Exchange) => MockStep | Promise<MockStep>);

export interface MockOptions {
  /** The one key that is accepted. By default `key-of-NAME`, and a local server needs none. */
  key?: string;
  /** Changes to every model, such as a smaller `context`. */
  model?: Partial<MockModel>;
  /** Models to serve in place of the provider's own. */
  models?: MockModel[];
  /** Answers every request once the script has run out. Without it, those are refused. */
  otherwise?: MockStep;
  /** Documents to add or replace, by path. One that is undefined is not served. */
  documents?: Record<string, unknown>;
}

export type ProviderMock = Awaited<ReturnType<typeof startProvider>>;

const PARTS = ['opening', 'reasoning', 'text', 'calls', 'closing'] as const;
const SMALLEST_CACHED_PROMPT = 1024;

export async function startProvider(
  name: MockName,
  script: MockStep[] = [],
  options: MockOptions = {},
) {
  const provider: Provider = MOCKS[name];
  const key = options.key ?? (provider.isLocal ? undefined : `key-of-${name}`);
  const models = (options.models ?? provider.models).map((one) => ({ ...one, ...options.model }));
  const steps = [...script];
  const requests: any[] = [];
  const exchanges: Exchange[] = [];
  const replies: Reply[] = [];
  const rejections: string[] = [];
  const attachments: string[] = [];
  const visits: { path: string; query: string; headers: IncomingHttpHeaders }[] = [];
  const cache = new Set<string>();

  function makeReply(answer: MockAnswer, exchange: Exchange): Reply {
    const { model, limit = model.output } = exchange;
    const serial = replies.length + 1;
    const reasons = (provider.reasons ?? reasonsAsUsual)(exchange);
    const reasoning = reasons ? (answer.reasoning ?? `Step ${serial} needs thought.`) : undefined;
    const thinks = reasons ? (answer.thinks ?? Math.ceil(`${reasoning}`.length / 4)) : 0;
    const isSpent = thinks >= limit;
    const text = isSpent ? '' : (answer.text ?? '');
    const calls = (isSpent ? [] : (answer.calls ?? [])).map(({ name, args = {}, id }, index) => ({
      id: id ?? provider.callId(digest(origin, serial, index)),
      name,
      json: typeof args === 'string' ? args : JSON.stringify(args),
    }));
    const written = Math.ceil((text + calls.map(({ json }) => json).join('')).length / 4);
    const tokens = {
      prompt: exchange.tokens,
      ...useCache(cache, exchange, provider.needsCacheMarks?.(model)),
      output: Math.min(limit, thinks + written),
      reasoning: Math.min(limit, thinks),
    };
    function attach(value: string) {
      attachments.push(value);
      return value;
    }
    const isCut = isSpent || answer.finish === 'length';
    return { serial, reasoning, text, calls, isCut, tokens, attach };
  }

  async function answerWith(answer: MockAnswer, exchange: Exchange, response: ServerResponse) {
    const reply = makeReply(answer, exchange);
    replies.push(reply);
    const frames = framesUntil(provider.stream(reply, exchange, answer), answer.stallsIn);
    const ending = exchange.format === 'chat' ? 'done' : 'close';
    if (answer.delayMs) await sleep(answer.delayMs);
    const stream: RawStream = {
      frames: frames.map((frame, index) => wrap(frame, index, reply, exchange)),
      end: answer.stallsIn ? 'hang' : ending,
    };
    await sendFrames(response, stream, answer.pauseMs);
  }

  async function play(exchange: Exchange, response: ServerResponse) {
    let step: any = steps.shift() ?? options.otherwise;
    while (typeof step === 'function') step = await step(exchange.body, exchange);
    if (step === undefined) refuse('The script has no step left.');
    if (typeof step === 'string') return answerWith({ text: step }, exchange, response);
    if ('hang' in step) return;
    if ('drop' in step) return void response.destroy();
    if ('status' in step) return send(response, step as RawResponse);
    if ('frames' in step) return sendFrames(response, step as RawStream);
    return answerWith(step, exchange, response);
  }

  function sendDocument(url: URL, body: any, response: ServerResponse) {
    const documents = { ...provider.documents(models, body), ...options.documents };
    const document = documents[decodeURIComponent(url.pathname)];
    if (document) return send(response, { status: 200, body: document });
    if (body?.messages ?? body?.input) refuse(`Not found: ${url.pathname}`, { status: 404 });
    // Asking for a document that is not there is how a client finds out what a server is.
    send(response, { status: 404, body: '404 page not found' });
  }

  async function serve(incoming: IncomingMessage, response: ServerResponse) {
    const { headers, method } = incoming;
    const url = new URL(incoming.url ?? '/', origin);
    visits.push({ path: url.pathname, query: url.search, headers });
    const body = method === 'POST' ? JSON.parse(await readBody(incoming)) : undefined;
    const route = body && provider.route(url);
    if (route) requests.push(body);
    if (key) provider.checkKey(headers, key, url.pathname);

    if (!route) return sendDocument(url, body, response);

    const id = route.model ?? body.model;
    const model = models.find((one) => one.id === id) ?? provider.otherModel(id, models);
    const prompt = readPrompt(route.format, body);
    const tokens = tokensOf(prompt.blocks);
    const exchange = {
      ...prompt,
      provider: name,
      format: route.format,
      body,
      headers,
      model,
      tokens,
    };
    provider.check(exchange);
    if (!body.stream) refuse('This mock answers only requests for a stream.');
    exchanges.push(exchange);
    await play(exchange, response);
  }

  const server = createServer((incoming, response) => {
    serve(incoming, response).catch((error) => {
      if (response.headersSent || response.destroyed) return void response.destroy();
      const refusal = error instanceof Refusal ? error : new Refusal(`Invalid request: ${error}`);
      rejections.push(refusal.message);
      const body = provider.errorBody(refusal);
      if (refusal.isInStream) sendFrames(response, failedStream(body));
      else send(response, { status: refusal.status, body });
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const origin = `http://127.0.0.1:${port}`;

  return {
    name,
    origin,
    port,
    /** The address as the provider's docs give it. */
    url: origin + provider.base,
    key,
    models,
    /** The id of the provider's usual model. */
    model: (models[0] as MockModel).id,
    /** The body of every request for a reply, refused ones too. */
    requests,
    /** Every accepted request, in a form that is the same for all wire formats. */
    exchanges,
    /** Every scripted answer, with its ids and token counts. */
    replies,
    /** Why each refused request was. A sound client leaves this empty. */
    rejections,
    /** The signatures and reasoning that were sent, and are meant to come back unchanged. */
    attachments,
    /** Every HTTP request, to any path. */
    visits,
    push: (...more: MockStep[]) => void steps.push(...more),
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}

/** The tokens that are read from the cache, and those that are written to it at a price. */
function useCache(cache: Set<string>, { blocks, model }: Exchange, needsMarks = false) {
  const end = needsMarks ? blocks.findLastIndex((block) => block.isMarked) + 1 : blocks.length;
  let [prefix, tokens, cached, stored] = [model.id, 0, 0, 0];
  for (const block of blocks.slice(0, end)) {
    prefix = digest(prefix, block.role, block.id, block.text);
    tokens += tokensOf([block]);
    if (tokens < SMALLEST_CACHED_PROMPT) continue;
    if (cache.has(prefix)) cached = tokens;
    if (block.isMarked || !needsMarks) cache.add(prefix);
    stored = tokens;
  }
  return { cached, written: needsMarks ? stored - cached : 0 };
}

const reasonsAsUsual = ({ effort, model }: Exchange) =>
  effort ? effort !== 'none' : Boolean(model.reasons);

function framesUntil(frames: Frames, stallsIn: MockAnswer['stallsIn']) {
  if (!stallsIn) return PARTS.flatMap((part) => frames[part]);
  const before = PARTS.slice(0, PARTS.indexOf(stallsIn)).flatMap((part) => frames[part]);
  return [...before, ...frames[stallsIn].slice(0, Math.ceil(frames[stallsIn].length / 2))];
}

const named = (event: any) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;

function failedStream({ error }: any): RawStream {
  const events = [
    { type: 'response.created', response: { status: 'in_progress', output: [] } },
    { type: 'error', error },
    { type: 'response.failed', response: { status: 'failed', output: [], error } },
  ];
  return { frames: events.map(named), end: 'close' };
}

function wrap(frame: any, index: number, { serial }: Reply, { format, model }: Exchange) {
  if (typeof frame === 'string') return frame;
  if (format === 'chat') {
    const envelope = { id: `chatcmpl-${serial}`, object: 'chat.completion.chunk', created: 1 };
    return { ...envelope, model: model.id, ...frame };
  }
  return named(format === 'responses' ? { ...frame, sequence_number: index } : frame);
}
