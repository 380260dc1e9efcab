import type { IncomingMessage } from 'node:http';
import { parseJson } from '../platform/parse-json.ts';
import { diagnose, diagnoseConnection } from './diagnosis.ts';
import type { Endpoint } from './endpoint.ts';

const LOOKUP_TIMEOUT_MS = 10_000;
const MOST_DOCUMENT_BYTES = 32 * 1024 * 1024;

interface Sending {
  /** JSON to post. Without it the request is a GET. */
  body?: string;
  headers?: Record<string, string>;
  /** For this one request: the listener on it is never removed. */
  signal: AbortSignal;
}

/**
 * One request, with the endpoint's key. This is not `fetch`, which gives up by itself after five
 * minutes of silence, less than a local model may need. Redirects are not followed.
 */
export async function send(
  endpoint: Endpoint,
  url: string,
  { body, headers, signal }: Sending,
): Promise<IncomingMessage> {
  // Only the one that is needed, since each is slow to load.
  const { request } = process.getBuiltinModule(/^https:/i.test(url) ? 'node:https' : 'node:http');
  const allHeaders = {
    'user-agent': 'hamster-agent',
    ...(body && { 'content-type': 'application/json' }),
    ...(endpoint.apiKey && { authorization: `Bearer ${endpoint.apiKey}` }),
    ...headers,
  };
  signal.throwIfAborted();
  const outgoing = request(url, { method: body ? 'POST' : 'GET', headers: allHeaders });
  // Node's own `signal` option raises an uncaught error if it fires as the socket is being pooled.
  signal.addEventListener('abort', () => outgoing.destroy());
  return new Promise((resolve, reject) => {
    outgoing.on('response', resolve).on('error', reject).end(body);
  });
}

/** A JSON document of the endpoint's, such as its list of models. Tried once. */
export async function getJson(
  endpoint: Endpoint,
  url: string,
  signal?: AbortSignal,
): Promise<unknown> {
  const deadline = new AbortController();
  const abort = (): void => deadline.abort();
  const timer = setTimeout(abort, LOOKUP_TIMEOUT_MS);
  signal?.addEventListener('abort', abort);

  let status: number | undefined;
  let text: string;
  try {
    signal?.throwIfAborted();
    const response = await send(endpoint, url, { signal: deadline.signal });
    status = response.statusCode;
    text = await readStart(response);
    deadline.signal.throwIfAborted();
  } catch (error) {
    signal?.throwIfAborted();
    throw diagnoseConnection(deadline.signal.aborted ? undefined : error, endpoint);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', abort);
  }

  if (status !== 200) throw diagnose({ status, body: text }, endpoint);
  return parseJson(text);
}

async function readStart(response: IncomingMessage): Promise<string> {
  let text = '';
  for await (const piece of response.setEncoding('utf8')) {
    text += piece;
    if (text.length > MOST_DOCUMENT_BYTES) break;
  }
  return text;
}
