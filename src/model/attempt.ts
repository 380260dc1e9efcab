/** One try at one request, from sending it to the last event of its reply. */

import { createParser } from 'eventsource-parser';
import type { WireFormat } from '../config/providers.ts';
import { parseJson } from '../platform/parse-json.ts';
import { convertRequest } from './convert-request.ts';
import { diagnose, diagnoseConnection, LATER_HINT } from './diagnosis.ts';
import { type Endpoint, headersFor } from './endpoint.ts';
import { type EndpointAnswer, fetchFrom } from './lookup.ts';
import { ModelError, type ModelRequest, type Reply } from './model.ts';
import { Watchdog } from './watchdog.ts';
import {
  type ClientOptions,
  ReplyProgress,
  type RequestTarget,
  type WireFormatModule,
} from './wire-format.ts';

const WIRE_FORMATS: Record<WireFormat, () => Promise<WireFormatModule>> = {
  chat: () => import('./chat-completions.ts'),
  responses: () => import('./responses.ts'),
  messages: () => import('./messages.ts'),
};

const END_MARK = '[DONE]';
const LINGER_MS = 1000;
/** The longest that a timer can be. The time limits are the watchdog's. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;

/** `onEnd` hears of every attempt that got a response, since a failed one may be billed too. */
export async function attempt(
  request: ModelRequest,
  target: RequestTarget,
  onEnd: (progress: ReplyProgress) => void,
): Promise<Reply> {
  const wire = await WIRE_FORMATS[target.endpoint.wireFormat]();
  const converted = convertRequest(request, target);
  const progress = new ReplyProgress(request, target);
  const reader = wire.readReply(progress);
  const watchdog = new Watchdog(target.settings.request, request.signal);
  try {
    const response = await send(
      (options) => wire.post(converted, target, options),
      target,
      watchdog,
    );
    for await (const data of readEvents(response, watchdog)) {
      if (data !== END_MARK) reader.take(parseJson(data));
      else progress.ending ??= 'done';
      if (data === END_MARK || progress.isOver) break;
    }
  } catch (error) {
    const onlyUsageIsLost = progress.ending !== undefined && isLostConnection(error);
    if (!onlyUsageIsLost) {
      watchdog.hangUp();
      throw error;
    }
  } finally {
    watchdog.stop();
    onEnd(progress);
  }
  request.signal.throwIfAborted();
  if (progress.ending === undefined) throw dropped();
  return progress.finish(reader.finish());
}

/**
 * Posts the request with OpenAI's or Anthropic's client. Failures are diagnosed before the client sees them, since
 * it keeps only some shapes of error, and would read a body of any size for any time.
 */
async function send(
  post: (options: ClientOptions) => Promise<Response>,
  { endpoint, modelId }: RequestTarget,
  watchdog: Watchdog,
): Promise<EndpointAnswer> {
  const { signal } = watchdog;
  const fetchAnswer = async (url: string, init: RequestInit): Promise<EndpointAnswer> => {
    // These tell the user's system and versions, which no endpoint needs.
    const sent = [...(init.headers as Headers)].filter(([name]) => !name.startsWith('x-stainless'));
    const sending = {
      method: 'POST',
      headers: Object.fromEntries(sent),
      body: `${init.body}`,
      signal,
    };
    const answer = await fetchFrom(endpoint, url, sending).catch((error: unknown) =>
      Promise.reject(diagnoseConnection(error, endpoint)),
    );
    const { ok, status, headers } = answer;
    if (ok && !headers.get('content-type')?.includes('html')) return answer;
    const said = answer.said ?? (ok ? '' : await readAll(answer, watchdog).catch(() => ''));
    throw diagnose({ status, headers, body: parseJson(said) ?? said }, endpoint, modelId);
  };

  let answering: Promise<EndpointAnswer> | undefined;
  const fetch: ClientOptions['fetch'] = (url, init = {}) => {
    answering = fetchAnswer(String(url), init);
    return answering as unknown as Promise<Response>;
  };
  try {
    return (await post(clientOptions(endpoint, fetch))) as unknown as EndpointAnswer;
  } catch (error) {
    signal.throwIfAborted();
    // The client wraps a failure in an error of its own, or replaces it.
    await answering;
    throw error;
  }
}

function clientOptions(endpoint: Endpoint, fetch: ClientOptions['fetch']): ClientOptions {
  return {
    baseURL: endpoint.url,
    // With no key, a client fails or looks for one on the disk. This one is never sent.
    apiKey: 'unused',
    defaultHeaders: { authorization: null, 'x-api-key': null, ...headersFor(endpoint) },
    defaultQuery: endpoint.query,
    fetch,
    maxRetries: 0,
    timeout: NO_TIMEOUT_MS,
    logLevel: 'off',
  };
}

/**
 * The data of each event. The clients' own iterators would hide the end mark and the usage that
 * comes with an error, and wait for a server that leaves its connection open.
 */
async function* readEvents(response: EndpointAnswer, watchdog: Watchdog): AsyncGenerator<string> {
  if (response.headers.get('content-type')?.includes('json')) {
    return yield* [await readAll(response, watchdog), END_MARK];
  }
  const events: string[] = [];
  const parser = createParser({ onEvent: ({ data }) => events.push(data.trim()) });
  function* parse(text: string): Generator<string> {
    parser.feed(text);
    for (const data of events.splice(0)) {
      watchdog.signal.throwIfAborted();
      watchdog.sawEvent();
      if (data) yield data;
    }
  }
  for await (const text of readText(response, watchdog)) yield* parse(text);
  // Some servers leave out the blank line after their last event.
  yield* parse('\n\n');
}

async function readAll(response: EndpointAnswer, watchdog: Watchdog): Promise<string> {
  let all = '';
  for await (const text of readText(response, watchdog)) all += text;
  return all;
}

async function* readText({ body }: EndpointAnswer, watchdog: Watchdog): AsyncGenerator<string> {
  try {
    for await (const text of body.setEncoding('utf8').iterator({ destroyOnReturn: false })) {
      watchdog.sawBytes(Buffer.byteLength(text));
      yield text;
    }
  } catch (error) {
    watchdog.signal.throwIfAborted();
    throw dropped(error);
  } finally {
    // A response that is read to its end frees its connection, which saves the next TLS handshake.
    body.resume();
    setTimeout(() => body.destroy(), LINGER_MS).unref();
  }
  // A body of no stated length looks complete when its connection is cut.
  watchdog.signal.throwIfAborted();
}

function dropped(cause?: unknown): ModelError {
  const message = 'The connection was lost before the reply was complete.';
  return new ModelError('dropped', message, { hint: LATER_HINT, retry: {}, cause });
}

function isLostConnection(error: unknown): boolean {
  return error instanceof ModelError && (error.kind === 'dropped' || error.kind === 'timeout');
}
