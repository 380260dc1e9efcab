import { setTimeout as sleep } from 'node:timers/promises';

/** Undefined if the time runs out or the signal comes first. The work goes on either way. */
export function within<T>(
  work: Promise<T>,
  ms: number,
  signal: AbortSignal,
): Promise<T | undefined> {
  const done = new AbortController();
  const timeUp = sleep(ms, undefined, { signal: AbortSignal.any([signal, done.signal]) });
  return Promise.race([work, timeUp.catch(() => undefined)]).finally(() => done.abort());
}
