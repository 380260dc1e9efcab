/** Reaching an endpoint, and reading its documents, such as the list of models. */

import type { IncomingMessage } from 'node:http';
import { type OutgoingRequest, sendRequest } from '../platform/network.ts';
import { parseJson } from '../platform/parse-json.ts';
import { diagnose, diagnoseConnection } from './diagnosis.ts';
import { type Endpoint, headersFor } from './endpoint.ts';
import { PlainHeaders } from './plain-headers.ts';

const LOOKUP_TIMEOUT_MS = 10_000;
const MOST_DOCUMENT_BYTES = 32 * 1024 * 1024;
const MOST_REFUSAL_BYTES = 64 * 1024;
const API_PATHS = ['/models', '/chat/completions', '/responses'];

/** As much of a `Response` as the clients look at. A true one would load Node's `fetch`. */
export interface EndpointAnswer {
  ok: boolean;
  status: number;
  url: string;
  headers: PlainHeaders;
  body: IncomingMessage;
  /** The body of a 404, if that has been read already. */
  said?: string;
}

/**
 * Follows no redirect, so neither the key nor the conversation goes on to another host. A server of
 * unknown kind that was given as a bare host may keep its API under /v1, which is tried second.
 */
export async function fetchFrom(
  { provider }: Endpoint,
  address: string,
  sending: OutgoingRequest,
): Promise<EndpointAnswer> {
  const url = new URL(address);
  const answer = await ask(url, sending);
  if (answer.status !== 404 || provider || !API_PATHS.includes(url.pathname)) return answer;

  const said = await readStart(answer, MOST_REFUSAL_BYTES);
  if (/model\b/i.test(said)) return { ...answer, said };
  url.pathname = `/v1${url.pathname}`;
  return ask(url, sending);
}

async function ask(url: URL, sending: OutgoingRequest): Promise<EndpointAnswer> {
  const length = sending.body && { 'content-length': `${Buffer.byteLength(sending.body)}` };
  const sent = { ...sending.headers, ...length, 'accept-encoding': 'identity' };
  const body = await sendRequest(url, { ...sending, headers: sent });
  const { statusCode: status = 0 } = body;
  const entries = Object.entries(body.headers).map(([name, value]): [string, string] => [
    name,
    `${value}`,
  ]);
  return {
    ok: status >= 200 && status < 300,
    status,
    url: url.href,
    headers: new PlainHeaders(entries),
    body,
  };
}

/** A JSON document of the endpoint's. Tried once. */
export async function getJson(
  endpoint: Endpoint,
  address: string,
  signal?: AbortSignal,
): Promise<unknown> {
  const url = new URL(address);
  for (const [name, value] of Object.entries(endpoint.query)) url.searchParams.set(name, value);
  const deadline = new AbortController();
  const abort = (): void => deadline.abort();
  const timer = setTimeout(abort, LOOKUP_TIMEOUT_MS);
  signal?.addEventListener('abort', abort);

  let response: EndpointAnswer;
  let text: string;
  try {
    signal?.throwIfAborted();
    const init = { method: 'GET', headers: headersFor(endpoint), signal: deadline.signal };
    response = await fetchFrom(endpoint, url.href, init);
    text = response.said ?? (await readStart(response, MOST_DOCUMENT_BYTES));
    deadline.signal.throwIfAborted();
  } catch (error) {
    signal?.throwIfAborted();
    throw diagnoseConnection(deadline.signal.aborted ? undefined : error, endpoint);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', abort);
  }

  if (response.status !== 200) throw diagnose({ status: response.status, body: text }, endpoint);
  return parseJson(text);
}

async function readStart({ body }: EndpointAnswer, mostBytes: number): Promise<string> {
  const pieces: Uint8Array[] = [];
  let bytes = 0;
  for await (const piece of body) {
    pieces.push(piece);
    bytes += piece.length;
    if (bytes > mostBytes) break;
  }
  return Buffer.concat(pieces).toString();
}
