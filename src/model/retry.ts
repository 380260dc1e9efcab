/** When to try a request again, and for how long to wait first. */

import { setTimeout as sleep } from 'node:timers/promises';
import type { Settings } from '../config/settings.ts';
import { count } from '../platform/wording.ts';
import { ModelError, type ModelRequest } from './model.ts';

const LONGEST_BACKOFF_MS = 30_000;
const LONGEST_ASKED_WAIT_MS = 120_000;

/** Runs `action` again after each passing failure, until it works or the attempts are spent. */
export async function withRetries<T>(
  action: () => Promise<T>,
  { attempts, retryDelay }: Settings['request'],
  request: Pick<ModelRequest, 'signal' | 'onEvent' | 'mostAttempts'>,
): Promise<T> {
  const { signal, onEvent } = request;
  for (let attempt = 1; ; attempt++) {
    try {
      return await action();
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof ModelError) || !error.retry) throw error;

      const { afterMs = 0, mostAttempts = attempts } = error.retry;
      const maxAttempts = Math.min(attempts, mostAttempts, request.mostAttempts ?? attempts);
      if (afterMs > LONGEST_ASKED_WAIT_MS) throw comeBackLater(error, afterMs);
      if (attempt >= maxAttempts) throw error;

      const delayMs = Math.max(afterMs, backoff(attempt, retryDelay));
      onEvent({ type: 'retry', reason: error.message, attempt, maxAttempts, delayMs });
      await sleep(delayMs, undefined, { signal }).catch(() => signal.throwIfAborted());
    }
  }
}

/** The random part keeps agents that failed together from coming back together. */
function backoff(attempt: number, firstSeconds: number): number {
  const full = Math.min(firstSeconds * 1000 * 2 ** (attempt - 1), LONGEST_BACKOFF_MS);
  return Math.round(full * (1 - Math.random() / 4));
}

function comeBackLater({ kind, message }: ModelError, waitMs: number): ModelError {
  const wait = count(Math.ceil(waitMs / 60_000), 'minute');
  return new ModelError(kind, message, {
    hint: `The server asks for a wait of ${wait}. Try again then, or choose another model.`,
  });
}

type Headers = ReadonlyMap<string, string>;

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
/** No wait is this long, so a larger number is a moment, in seconds or milliseconds since 1970. */
const LEAST_EPOCH_SECONDS = 1e9;
/** The `Date` header counts whole seconds, so a smaller difference shows nothing. */
const LEAST_CLOCK_ERROR_MS = 2000;

/** In milliseconds: `Retry-After`, or else the wait that the error's body `stated`. */
export function askedWait(
  headers: Headers,
  stated: string | number | undefined,
): number | undefined {
  const exact = headers.get('retry-after-ms');
  const waits = [exact && `${exact}ms`, headers.get('retry-after'), stated];
  return waits.map((wait) => readWait(`${wait ?? ''}`, headers)).find((ms) => ms !== undefined);
}

/**
 * In milliseconds, from `X-RateLimit-Reset` and its kin. Each limit has such a header. All that are
 * used up must pass; if none says that it is, the first to pass is worth a try.
 */
export function waitForReset(headers: Headers): number | undefined {
  const limits = [...headers].flatMap(([name, value]) => {
    const ms = /rate-?limit.*reset/.test(name) ? readWait(value, headers) : undefined;
    const isUsedUp = headers.get(name.replace('reset', 'remaining')) === '0';
    return ms === undefined ? [] : [{ ms, isUsedUp }];
  });
  const usedUp = limits.filter(({ isUsedUp }) => isUsedUp).map(({ ms }) => ms);
  if (usedUp.length > 0) return Math.max(...usedUp);
  const tight = limits.map(({ ms }) => ms).filter((ms) => ms > 0);
  return tight.length > 0 ? Math.min(...tight) : undefined;
}

/** A number of seconds, a duration such as `1m30s`, a date, or a moment since 1970. */
function readWait(text: string, headers: Headers): number | undefined {
  if (/^(\d+(\.\d+)?(ms|[hms]))+$/.test(text)) {
    const parts = [...text.matchAll(/([\d.]+)(ms|[hms])/g)];
    return Math.ceil(
      parts.reduce((ms, [, n, unit = '']) => ms + Number(n) * (UNIT_MS[unit] ?? 0), 0),
    );
  }
  const number = text.trim() ? Number(text) : Number.NaN;
  if (number < LEAST_EPOCH_SECONDS) return Math.max(Math.ceil(number * 1000), 0);

  const sinceEpoch = number < LEAST_EPOCH_SECONDS * 1000 ? number * 1000 : number;
  const moment = Number.isNaN(number) ? Date.parse(text) : sinceEpoch;
  const serverNow = Date.parse(headers.get('date') ?? '');
  const now = Math.abs(serverNow - Date.now()) > LEAST_CLOCK_ERROR_MS ? serverNow : Date.now();
  return Number.isFinite(moment) ? Math.max(Math.ceil(moment - now), 0) : undefined;
}
