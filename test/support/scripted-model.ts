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
import { findFault, type IssuedReasoning } from './scripted-model-rules.ts';
import { type Answer, answerFrames, sendFrames } from './scripted-model-stream.ts';

export { type Answer, delta } from './scripted-model-stream.ts';

/** The parsed body of a chat request. */
export interface ChatRequest {
  model: string;
  messages: any[];
  tools?: any[];
  [field: string]: any;
}

/** A whole HTTP response. An object body is sent as JSON. */
export interface RawResponse {
  status: number;
  body?: unknown;
  headers?: Record<string, string>;
}

/** A stream spelled out: objects become `data:` events, strings and buffers are sent as they are. */
export interface RawStream {
  frames: (object | string | Buffer)[];
  /** What follows: `[DONE]` (the default), a clean end, a reset, silence, or endless comments. */
  end?: 'done' | 'close' | 'drop' | 'hang' | 'keep-alive';
}

export type Step =
  | string
  | Answer
  | RawResponse
  | RawStream
  /** Never answers, not even with headers. */
  | { hang: true }
  /** Resets the connection without an answer. */
  | { drop: true }
  | ((request: ChatRequest) => Step | Promise<Step>);

export interface ScriptOptions {
  /** The one key that is accepted. By default any is, or none. */
  key?: string;
  /** The models that exist, as ids or `/models` entries. By default any id is accepted. */
  models?: (string | { id: string; [field: string]: unknown })[];
  /** Prompts of more tokens (at four characters each) are rejected. */
  contextSize?: number;
  /** Answers every request once the script has run out. Without it, those are rejected. */
  otherwise?: Step;
  /** More JSON documents to serve, by path, such as `/props`. */
  documents?: Record<string, unknown>;
}

interface Visit {
  path: string;
  headers: IncomingHttpHeaders;
  /** The same for requests that shared a connection. */
  clientPort: number | undefined;
  /** Settles when the response has ended, or the client has hung up. */
  closed: Promise<unknown>;
}

export type ScriptedModel = Awaited<ReturnType<typeof startScriptedModel>>;

const USUAL_MODELS = ['~anthropic/claude-sonnet-latest', 'test/model'];
const KEY_FACTS = { label: 'test key', limit: 10, limit_remaining: 7.5, usage: 2.5 };

/** A model on loopback that plays `script`, one step a request, and is as strict as OpenRouter. */
export async function startScriptedModel(script: Step[] = [], options: ScriptOptions = {}) {
  const steps = [...script];
  const requests: ChatRequest[] = [];
  const rejections: string[] = [];
  const visits: Visit[] = [];
  const issued: IssuedReasoning = new Map();
  const documents: Record<string, unknown> = {
    '/v1/models': { data: listModels(options) },
    '/v1/key': { data: { ...KEY_FACTS, is_free_tier: false } },
    ...options.documents,
  };
  let answers = 0;

  function reject(response: ServerResponse, status: number, message: string, type?: string) {
    rejections.push(message);
    const error = { code: status, message, metadata: { error_type: type ?? 'invalid_request' } };
    send(response, { status, body: { error } });
  }

  async function chat(request: ChatRequest, response: ServerResponse) {
    const fault = findFault(request, options, issued);
    if (fault) return reject(response, 400, fault.message, fault.type);

    let step = steps.shift() ?? options.otherwise;
    while (typeof step === 'function') step = await step(request);
    if (step === undefined) return reject(response, 400, 'The script has no step left.');
    await play(typeof step === 'string' ? { text: step } : step, request, response);
  }

  async function play(step: object, request: ChatRequest, response: ServerResponse) {
    if ('hang' in step) return;
    if ('drop' in step) return void response.destroy();
    if ('status' in step) return send(response, step as RawResponse);
    if ('frames' in step) return sendFrames(response, step as RawStream);

    const answer: Answer = step;
    const frames = answerFrames(answer, request, ++answers, issued);
    if (answer.delayMs) await sleep(answer.delayMs);
    await sendFrames(response, { frames }, answer.pauseMs);
  }

  async function route(path: string, incoming: IncomingMessage, response: ServerResponse) {
    const isChat = path === '/v1/chat/completions';
    const request = isChat ? JSON.parse(await readBody(incoming)) : undefined;
    if (isChat) requests.push(request);

    const hasKey = !options.key || incoming.headers.authorization === `Bearer ${options.key}`;
    if (!hasKey && path !== '/v1/models') {
      return reject(response, 401, 'User not found.', 'authentication');
    }
    if (isChat) return chat(request, response);
    send(response, path in documents ? { status: 200, body: documents[path] } : { status: 404 });
  }

  const server = createServer((incoming, response) => {
    const path = new URL(incoming.url ?? '/', 'http://localhost').pathname;
    const closed = new Promise((resolve) => response.once('close', resolve));
    visits.push({
      path,
      headers: incoming.headers,
      clientPort: incoming.socket.remotePort,
      closed,
    });
    route(path, incoming, response).catch((error) => {
      if (response.headersSent) response.destroy();
      else reject(response, 400, `The script failed: ${error}`);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    /** The body of every chat request, rejected ones too. */
    requests,
    /** Why each rejected request was. A sound client leaves this empty. */
    rejections,
    /** Every HTTP request, to any path. */
    visits,
    push: (...more: Step[]) => void steps.push(...more),
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}

export function send(response: ServerResponse, { status, body = '', headers }: RawResponse) {
  const isText = typeof body === 'string';
  response.writeHead(status, {
    'content-type': isText ? 'text/plain' : 'application/json',
    ...headers,
  });
  response.end(isText ? body : JSON.stringify(body));
}

function listModels({ models = USUAL_MODELS, contextSize = 200_000 }: ScriptOptions) {
  const entry = (id: string) => ({
    id,
    name: id,
    context_length: contextSize,
    pricing: { prompt: '0.000003', completion: '0.000015' },
    architecture: { input_modalities: ['text', 'image'] },
    supported_parameters: ['tools', 'max_tokens'],
  });
  return models.map((model) => (typeof model === 'string' ? entry(model) : model));
}
