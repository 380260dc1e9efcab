import type { FeedPage } from '../../environments/api.ts';
import { NOT_SIGNED_IN, SHOWN_MEMBER } from '../access/roles.ts';
import type { FailureBody, FailureKind } from '../failure.ts';

const WAIT_MS = 25_000;
const RETRY_MS = 2000;

/** Tells the page of `offline`, `online`, and a `session` that may have changed. */
export const link = new EventTarget();

export class Unreachable extends Error {}

/** The server's answer to a request that it did not carry out. */
export class Refused extends Error {
  readonly kind: string;
  /** The message without its advice. */
  readonly reason: string;

  constructor({ kind, message, hint }: FailureBody['error']) {
    const advice = message === NOT_SIGNED_IN ? 'Sign in in another tab, and try again.' : hint;
    super([message, advice].join('\n').trim());
    this.kind = kind;
    this.reason = message;
  }
}

export function isRefused(error: unknown, kind: FailureKind): error is Refused {
  return error instanceof Refused && error.kind === kind;
}

let shownMember: string | undefined;

/** From now on, the server changes nothing for this page unless that member is signed in. */
export function showMember(id: string | undefined): void {
  shownMember = id;
}

export const environmentPath = (name: string): string =>
  `/environments/${encodeURIComponent(name)}`;
export const deliveryPath = (id: string): string => `/deliveries/${encodeURIComponent(id)}`;

/** A rejection's message is fit to show. */
export async function request<T>(
  method: string,
  path: string,
  { body, signal }: { body?: object | undefined; signal?: AbortSignal } = {},
): Promise<T> {
  const headers = { 'content-type': 'application/json', [SHOWN_MEMBER]: shownMember ?? '' };
  const init = { method, headers, body: body && JSON.stringify(body), signal };
  const response = await fetch(`/api${path}`, init).catch(() => undefined);
  const answer = await response?.json().catch(() => undefined);
  if (response?.ok && answer) return answer;
  // A proxy's own error page is no answer of the server's.
  if (!answer?.error?.kind) throw new Unreachable('The server could not be reached.');
  const refused = new Refused(answer.error);
  if (['unauthenticated', 'forbidden', 'other-member'].includes(refused.kind)) {
    link.dispatchEvent(new Event('session'));
  }
  throw refused;
}

/**
 * Hands over every page of a list that grows, until its last. Each read goes on from a cursor, so
 * neither a restart of the server nor a time in the background loses an item.
 */
export async function follow<Item>(
  path: string,
  start: { after?: number; build?: number },
  signal: AbortSignal,
  take: (page: FeedPage<Item>) => void,
): Promise<void> {
  // The first read does not wait, so that a server that is back is known to be at once.
  for (let place = { ...start, waitMs: 0 }; !signal.aborted; ) {
    const query = new URLSearchParams(Object.entries(place).map(([key, at]) => [key, `${at}`]));
    const page = await readWhileShown<FeedPage<Item>>(`${path}?${query}`, signal);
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
    const answer = await request<T>('GET', path, { signal });
    link.dispatchEvent(new Event('online'));
    return answer;
  } catch (error) {
    if (signal.aborted) return undefined;
    if (error instanceof Unreachable) link.dispatchEvent(new Event('offline'));
    // Another tab may have signed in anew. If nobody is signed in, the reader is soon gone.
    else if (!isRefused(error, 'unauthenticated')) throw error;
    await new Promise((wake) => setTimeout(wake, RETRY_MS));
    return undefined;
  } finally {
    reading.abort();
  }
}
