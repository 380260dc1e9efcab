import { getEventListeners } from 'node:events';
import { createRequire } from 'node:module';
import { expect, it, vi } from 'vitest';
import { read } from '../support/agent.ts';
import { NAMES, SOURCES, smallAgent } from './context-support.ts';

// These tests have a file, and so a process, in which nothing else loads tiktoken.
const hasTiktoken = () =>
  Object.keys(createRequire(import.meta.url).cache).some((path) => path.includes('tiktoken'));

it('loads tiktoken only when the context may be full', async () => {
  const reads = NAMES.map((name) => read(name));
  const roomy = await smallAgent(SOURCES, { model: { contextSize: 200_000 } });
  await roomy.run('look', reads);
  expect(hasTiktoken()).toBe(false);

  await (await smallAgent(SOURCES)).run('look', reads);
  expect(hasTiktoken()).toBe(true);
});

it('does not hold a first request, or a cancelled turn, for a size that never comes', async () => {
  const agent = await smallAgent(SOURCES);
  agent.session.model.contextSize = () => new Promise(() => {});
  expect((await agent.run('A long task. '.repeat(1000), [])).reason).toBe('done');

  // The second request may be too large, so it waits for the size until it is cancelled.
  const stopper = new AbortController();
  const running = agent.run('more', [], stopper.signal);
  await vi.waitUntil(() => getEventListeners(stopper.signal, 'abort').length > 0, 20_000);
  stopper.abort();
  const result = await running;
  expect(agent.requests()).toHaveLength(1);
  expect(result.reason).toBe('cancelled');
});
