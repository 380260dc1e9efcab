/** Reaching an endpoint, and reading its documents, such as the list of models. */

import { networkFetch } from '../platform/network.ts';
import { parseJson } from '../platform/parse-json.ts';
import { diagnose, diagnoseConnection } from './diagnosis.ts';
import { type Endpoint, headersFor } from './endpoint.ts';

const LOOKUP_TIMEOUT_MS = 10_000;
const MOST_DOCUMENT_BYTES = 32 * 1024 * 1024;
const MOST_REFUSAL_BYTES = 64 * 1024;
const API_PATHS = ['/models', '/chat/completions', '/responses'];

/**
 * Follows no redirect, so neither the key nor the conversation goes on to another host. A server of
 * unknown kind that was given as a bare host may keep its API under /v1, which is tried second.
 */
export async function fetchFrom(
  { provider }: Endpoint,
  address: string,
  init: RequestInit,
): Promise<Response> {
  const url = new URL(address);
  const response = await networkFetch(url, { ...init, redirect: 'manual' });
  if (response.status !== 404 || provider || !API_PATHS.includes(url.pathname)) return response;

  const said = await readStart(response, MOST_REFUSAL_BYTES);
  const isAboutModel = /model\b/i.test(said);
  if (isAboutModel) return new Response(said, response);
  url.pathname = `/v1${url.pathname}`;
  return networkFetch(url, { ...init, redirect: 'manual' });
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

  let response: Response;
  let text: string;
  try {
    signal?.throwIfAborted();
    const init = { headers: headersFor(endpoint), signal: deadline.signal };
    response = await fetchFrom(endpoint, url.href, init);
    text = await readStart(response, MOST_DOCUMENT_BYTES);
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

async function readStart({ body }: Response, mostBytes: number): Promise<string> {
  const pieces: Uint8Array[] = [];
  let bytes = 0;
  for await (const piece of body ?? []) {
    pieces.push(piece);
    bytes += piece.length;
    if (bytes > mostBytes) break;
  }
  return Buffer.concat(pieces).toString();
}
