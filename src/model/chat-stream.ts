import type { IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { _iterSSEMessages as readEvents } from 'openai/core/streaming';
import { parseJson } from '../platform/parse-json.ts';
import type { ChatRequest } from './chat-request.ts';
import { type Chunk, chunkSchema } from './chunk.ts';
import { diagnose, diagnoseConnection, LATER_HINT } from './diagnosis.ts';
import type { Endpoint } from './endpoint.ts';
import { send } from './http.ts';
import { ModelError } from './model-error.ts';
import type { Watchdog } from './watchdog.ts';

const LINGER_MS = 1000;

type Body = AsyncIterable<Buffer>;

/** The chunks of one reply, then `done` if the server marked the end. Fails with a `ModelError`. */
export async function* streamChat(
  endpoint: Endpoint,
  request: ChatRequest,
  watchdog: Watchdog,
): AsyncGenerator<Chunk | 'done'> {
  const response = await post(endpoint, request, watchdog);
  const { statusCode: status = 0, headers } = response;
  const type = headers['content-type'] ?? '';
  const body = readBody(response, watchdog);
  try {
    if (status >= 300) {
      const said = await text(body).catch(() => '');
      const failure = { status, body: parseJson(said) ?? said, retryAfter: headers['retry-after'] };
      throw diagnose(failure, endpoint, request.body.model);
    }
    if (type.includes('html')) throw diagnose({ status, body: undefined }, endpoint);
    if (type.includes('json')) yield* [parseChunk(await text(body)), 'done'];
    else yield* readChunks(body, watchdog);
  } catch (error) {
    watchdog.signal.throwIfAborted();
    throw error instanceof ModelError ? error : dropped(error);
  }
}

export function dropped(cause?: unknown): ModelError {
  const message = 'The connection was lost before the reply was complete.';
  return new ModelError('dropped', message, { hint: LATER_HINT, retry: {}, cause });
}

/** OpenAI's own iterator would hide the end mark, and the usage that comes with an error. */
async function* readChunks(body: Body, watchdog: Watchdog): AsyncGenerator<Chunk | 'done'> {
  // The reader wants only a body, and a true `Response` would load the whole of `fetch`.
  const response = { body } as unknown as Response;
  for await (const event of readEvents(response, new AbortController())) {
    watchdog.signal.throwIfAborted();
    watchdog.sawEvent();
    const data = event.data.trim();
    if (data === '[DONE]') return yield 'done';
    if (data) yield parseChunk(data);
  }
}

function parseChunk(json: string): Chunk {
  const chunk = chunkSchema.safeParse(parseJson(json)).data;
  if (chunk) return chunk;
  throw new ModelError('dropped', 'The reply arrived garbled.', { hint: LATER_HINT, retry: {} });
}

async function post(
  endpoint: Endpoint,
  { body, headers }: ChatRequest,
  { signal }: Watchdog,
): Promise<IncomingMessage> {
  const sending = { body: JSON.stringify(body), headers, signal };
  try {
    return await send(endpoint, `${endpoint.url}/chat/completions`, sending);
  } catch (error) {
    signal.throwIfAborted();
    throw diagnoseConnection(error, endpoint);
  }
}

async function* readBody(incoming: IncomingMessage, watchdog: Watchdog): AsyncGenerator<Buffer> {
  try {
    for await (const bytes of incoming.iterator({ destroyOnReturn: false })) {
      watchdog.sawBytes(bytes.length);
      yield bytes;
    }
  } finally {
    // A response that is read to its end frees its connection, which saves the next TLS handshake.
    incoming.resume();
    setTimeout(() => incoming.destroy(), LINGER_MS).unref();
  }
}
