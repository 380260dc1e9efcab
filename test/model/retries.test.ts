import { expect, onTestFinished, test, vi } from 'vitest';
import type { ModelEvent } from '../../src/model/model.ts';
import { waitForReset } from '../../src/model/retry.ts';
import { delta, type Step } from '../support/scripted-model.ts';
import { connect, failure, refusal, TASK } from './harness.ts';

const WORD = delta({ content: 'a' });
const busy = (wait: string): Step => ({ status: 429, headers: { 'retry-after': wait } });

test('a lasting fault is tried five times, with growing waits', async () => {
  const { ask, server, seen } = await connect([], {
    server: { otherwise: { status: 502, body: '<html>Bad gateway</html>' } },
    settings: { request: { retryDelay: 0.008 } },
  });
  expect((await failure(ask())).message).toBe(`${server.url} failed (502).`);
  expect(server.requests).toHaveLength(5);
  const waits = seen('retry').map((event) => event.delayMs);
  expect(waits).toHaveLength(4);
  expect(waits.slice(1).every((wait, index) => wait > waits[index])).toBe(true);
});

test.each<[string, Step]>([
  ['credit in flight', refusal(402, 'Wait.', { limit_source: 'openrouter_in_flight_budget' })],
  ['a timeout', refusal(408, 'Slow.')],
  ['a rate limit', refusal(429, 'Slow down.')],
  ['a retryable outage', { status: 404, body: { error: { availability: { retryable: true } } } }],
])('%s is retried', async (_name, step) => {
  const { ask } = await connect([step, 'Hi']);
  expect((await ask()).message.text).toBe('Hi');
});

test('Retry-After is announced as the wait, and cancelling ends that wait', async () => {
  const { ask, server } = await connect([busy('100')]);
  const user = new AbortController();
  const onEvent = vi.fn(() => setImmediate(() => user.abort('stop')));
  await expect(ask([TASK], { signal: user.signal, onEvent })).rejects.toBe('stop');
  expect(onEvent).toHaveBeenCalledExactlyOnceWith(expect.objectContaining({ delayMs: 100_000 }));
  expect(server.requests).toHaveLength(1);
});

test.each(['3600', new Date(Date.now() + 3_590_000).toUTCString()])(
  'a Retry-After of an hour is reported, not waited out (%#)',
  async (wait) => {
    const { ask } = await connect([busy(wait)]);
    const hint = expect.stringMatching(/wait of \d\d minutes/);
    expect(await failure(ask())).toMatchObject({ kind: 'rate-limit', hint });
  },
);

test.each<[string, Step, number]>([
  ['firstByteTimeout', { hang: true }, 2],
  ['firstByteTimeout', { frames: [], end: 'hang' }, 2],
  ['idleTimeout', { frames: [WORD], end: 'hang' }, 2],
  ['overallTimeout', { frames: [WORD], end: 'keep-alive' }, 1],
])('%s ends a stalled reply, with visible retries (%#)', async (limit, otherwise, retries) => {
  const { ask, server, seen } = await connect([], {
    server: { otherwise },
    settings: { request: { [limit]: 0.1, attempts: 3 } },
  });
  const hint = expect.stringContaining(`request.${limit}`);
  expect(await failure(ask())).toMatchObject({ kind: 'timeout', hint });
  expect(seen('retry')).toHaveLength(retries);
  await Promise.all(server.visits.map((visit) => visit.closed));
});

test('cancelling in mid-reply closes the connection and rejects with the reason', async () => {
  const { ask, server } = await connect([{ frames: [WORD, WORD], end: 'keep-alive' }]);
  const user = new AbortController();
  const onEvent = vi.fn((_event: ModelEvent) => user.abort('stop'));
  await expect(ask([TASK], { signal: user.signal, onEvent })).rejects.toBe('stop');
  await server.visits[0].closed;
  expect(onEvent).toHaveBeenCalledOnce();
});

test('cancelling before the headers closes the connection', async () => {
  const user = new AbortController();
  const cancel = (): Step => {
    user.abort('stop');
    return { hang: true };
  };
  const { ask, server } = await connect([cancel]);
  await expect(ask([TASK], { signal: user.signal })).rejects.toBe('stop');
  await server.visits[0].closed;
});

test('a request that is already cancelled is not sent', async () => {
  const { ask, server } = await connect(['Hi']);
  await expect(ask([TASK], { signal: AbortSignal.abort('stop') })).rejects.toBe('stop');
  expect(server.visits).toEqual([]);
});

const NOW = Date.UTC(2027, 0, 1);

// biome-ignore format: one case a line
test.each<[Record<string, string>, number | undefined]>([
  [{ 'x-ratelimit-reset': `${NOW + 20_000}` }, 20_000],
  [{ 'x-ratelimit-reset': `${NOW / 1000 + 20}` }, 20_000],
  [{ 'ratelimit-reset': '20' }, 20_000],
  [{ 'x-ratelimit-reset-tokens': '1m2.5s', 'x-ratelimit-reset-requests': '120ms' }, 120],
  [{ 'x-ratelimit-reset-tokens': '7s', 'x-ratelimit-remaining-tokens': '0', 'x-ratelimit-reset-requests': '1s' }, 7000],
  [{ 'x-ratelimit-reset': `${NOW + 3_620_000}`, date: new Date(NOW + 3_600_000).toUTCString() }, 20_000],
  [{ 'x-ratelimit-reset': `${NOW - 5000}` }, undefined],
  [{ 'x-ratelimit-reset': 'soon' }, undefined],
])('%j is a wait of %s ms', (headers, wait) => {
  vi.useFakeTimers({ toFake: ['Date'], now: NOW });
  onTestFinished(() => void vi.useRealTimers());
  expect(waitForReset(new Map(Object.entries(headers)))).toBe(wait);
});

test.each<[string, Step]>([
  [
    "Gemini's details",
    { status: 429, body: [{ error: { code: 429, details: [{}, { retryDelay: '41s' }] } }] },
  ],
  [
    'an error in a stream',
    { frames: [{ error: { code: 429, metadata: { headers: { 'X-RateLimit-Reset': 41 } } } }] },
  ],
  ['retry-after-ms', { status: 429, headers: { 'retry-after-ms': '41000' } }],
])('a wait is read from %s', async (_name, step) => {
  const { ask } = await connect([step]);
  const user = new AbortController();
  const onEvent = vi.fn(() => user.abort('stop'));
  await expect(ask([TASK], { signal: user.signal, onEvent })).rejects.toBe('stop');
  expect(onEvent).toHaveBeenCalledWith(expect.objectContaining({ delayMs: 41_000 }));
});

test("a server's fault does not wait for a rate limit's reset", async () => {
  const { ask, seen } = await connect([
    { status: 500, headers: { 'x-ratelimit-reset': '3600' } },
    'Hi',
  ]);
  await ask();
  expect(seen('retry')).toMatchObject([{ delayMs: 1 }]);
});
