import { expect, test } from 'vitest';
import { createModel } from '../../src/model/create-model.ts';
import { findKnownModel } from '../../src/model/known-models.ts';
import { usageOf } from '../../src/model/prices.ts';
import { delta } from '../support/scripted-model.ts';
import { connect, makeAccess } from './harness.ts';

const { signal } = new AbortController();
const UNPRICED = { documents: { '/v1/models': { data: [] } } };
const counted = (usage?: object) => ({ frames: [delta({ content: 'Hi' }, 'stop'), { usage }] });

test('an estimate prices reads and writes of the cache, and a long prompt', () => {
  const { prices } = findKnownModel('openai', 'gpt-5.6-terra') ?? {};
  const tokens = { prompt: 100_000, cacheRead: 70_000, cacheWrite: 20_000, completion: 1000 };
  expect(usageOf(tokens, prices)).toMatchObject({
    cost: expect.closeTo(0.02 + 0.014 + 0.05 + 0.012, 6),
    isEstimate: true,
  });
  const long = { prompt: 300_000, cacheRead: 0, cacheWrite: 0, completion: 1000 };
  expect(usageOf(long, prices).cost).toBeCloseTo(1.2 + 0.018, 6);
});

test('a snapshot has the price of its model, and a model that only resembles one has none', () => {
  expect(findKnownModel('anthropic', 'claude-haiku-4-5-20251001')?.prices.input).toBe(1);
  expect(findKnownModel('anthropic', 'claude-sonnet-5-9')).toBeUndefined();
  expect(findKnownModel(undefined, 'openai/gpt-oss-120b')).toBeUndefined();
});

test.each([
  ['free', { model: 'qwen3:8b' }],
  ['free', { model: 'openai/gpt-oss-20b', provider: 'lm-studio' }],
  ['unknown', { model: 'gpt-oss:120b-cloud', provider: 'ollama' }],
  ['estimated', { model: 'claude-sonnet-5' }],
  ['unknown', { model: 'claude-sonnet-9' }],
  ['unknown', { model: 'team-coder', provider: 'azure' }],
  ['estimated', { model: 'team-coder', provider: 'azure', price: { input: 1, output: 2 } }],
  ['free', { model: 'team-coder', provider: 'azure', price: { input: 0, output: 0 } }],
  ['reported', { provider: 'openrouter' }],
] as const)('on this machine, the cost is %s with %j', async (pricing, settings) => {
  const { model } = await connect([], { settings, server: UNPRICED });
  expect(await model.pricing(signal)).toBe(pricing);
});

test('a proxy on this machine that reports a cost is not free', async () => {
  const { ask, model, seen } = await connect([counted({ cost: 2 })], { server: UNPRICED });
  await ask();
  expect(seen('usage')).toMatchObject([{ usage: { cost: 2 } }]);
  expect(await model.pricing(signal)).toBe('reported');
});

test("the user's prices hold even for a server that counts no tokens", async () => {
  const settings = { price: { input: 1, output: 10 } };
  const script = [counted({ prompt_tokens: 1e6, completion_tokens: 1e5 }), counted()];
  const { ask, seen } = await connect(script, { settings });
  await ask();
  await ask();
  const [exact, guessed] = seen('usage').map(({ usage }) => usage);
  expect(exact).toMatchObject({ cost: 2, isEstimate: true });
  expect(guessed).toMatchObject({ promptTokens: 0, isEstimate: true });
  expect(guessed.cost).toBeGreaterThan(0);
});

test('half a price is an error', async () => {
  const model = createModel(makeAccess({ price: { input: 1 } }));
  await expect(model.pricing(signal)).rejects.toThrow('price.output');
});
