import type { Page } from '../../environments/api.ts';

const WAIT_MS = 25_000;
const RETRY_MS = 1000;

/** Tells the page of `offline`, `online`, and a `session` that may have changed. */
export const link = new EventTarget();

export class Unreachable extends Error {}

export const environmentPath = (name: string): string =>
  `/environments/${encodeURIComponent(name)}`;
export const deliveryPath = (id: string): string => `/deliveries/${encodeURIComponent(id)}`;

/** A rejection's message is fit to show. */
export async function request<T>(
  method: string,
  path: string,
  body?: object,
  signal?: AbortSignal,
): Promise<T> {
  const headers = { 'content-type': 'application/json' };
  const init = { method, headers, body: body && JSON.stringify(body), signal };
  const response = await fetch(`/api${path}`, init).catch(() => undefined);
  const answer = await response?.json().catch(() => undefined);
  if (!response || !answer) throw new Unreachable('The server could not be reached.');
  if (response.ok) return answer;
  if (response.status === 401) link.dispatchEvent(new Event('session'));
  throw new Error([answer.error?.message, answer.error?.hint].join('\n').trim());
}

/**
 * Hands over every page of a list that grows, until its last. Each read goes on from a cursor, so
 * neither a restart of the server nor a time in the background loses an item.
 */
export async function follow<Item>(
  path: string,
  start: { after?: number; build?: number },
  signal: AbortSignal,
  take: (page: Page<Item>) => void,
): Promise<void> {
  // The first read does not wait, so that a server that is back is known to be at once.
  for (let place = { ...start, waitMs: 0 }; !signal.aborted; ) {
    const query = new URLSearchParams(Object.entries(place).map(([key, at]) => [key, `${at}`]));
    const page = await readWhileShown<Page<Item>>(`${path}?${query}`, signal);
    place = { ...place, ...(page && { after: page.cursor }), waitMs: page ? WAIT_MS : 0 };
    if (!page || signal.aborted) continue;
    take(page);
    if (page.isLast) return;
  }
}

/** A browser gives a host six connections for all its tabs, so a hidden tab holds none. */
async function readWhileShown<T>(path: string, stopped: AbortSignal): Promise<T | undefined> {
  while (document.hidden) {
    await new Promise((wake) =>
      document.addEventListener('visibilitychange', wake, { once: true }),
    );
  }
  const reading = new AbortController();
  const signal = AbortSignal.any([stopped, reading.signal]);
  document.addEventListener('visibilitychange', () => reading.abort(), { signal });
  try {
    const answer = await request<T>('GET', path, undefined, signal);
    link.dispatchEvent(new Event('online'));
    return answer;
  } catch (error) {
    if (signal.aborted) return undefined;
    if (!(error instanceof Unreachable)) throw error;
    link.dispatchEvent(new Event('offline'));
    await new Promise((wake) => setTimeout(wake, RETRY_MS));
    return undefined;
  } finally {
    reading.abort();
  }
}
