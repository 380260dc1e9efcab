import { expect, it, onTestFinished } from 'vitest';
import { call, search } from '../support/agent.ts';
import { cliIn, jsonLines } from '../support/cli.ts';
import { makeRepo } from '../support/folders.ts';
import { type MockOptions, type MockStep, startProvider } from '../support/providers/index.ts';

const AT_ANTHROPIC = ['--provider', 'anthropic'];

async function setUp(script: MockStep[], options: MockOptions = {}) {
  const model = await startProvider('anthropic', script, options);
  onTestFinished(model.close);
  const env = { HAMSTER_BASE_URL: model.url, ANTHROPIC_API_KEY: model.key, HAMSTER_RUNNER: 'host' };
  return { model, cli: cliIn(makeRepo({ 'a.txt': 'alpha\n' }), env) };
}

it('runs at the provider and effort of its flags, and stops on the estimate', async () => {
  const { cli, model } = await setUp([search('a'), search('b')]);
  const flags = [...AT_ANTHROPIC, '--effort', 'low', '--max-cost', '0.0001', '--json'];
  const { code, stdout } = await cli.run(['run', ...flags, 'look']);
  const end = jsonLines(stdout).find(({ type }) => type === 'turn_end');
  expect([code, end]).toMatchObject([1, { reason: 'cost-limit', usage: { isEstimate: true } }]);
  expect(model.exchanges.map(({ effort }) => effort)).toEqual(['low']);
});

it('refuses attempts under a cost limit until the model has a price', async () => {
  const models = [{ id: 'claude-unpriced', context: 200_000, output: 64_000 }];
  const { cli, model } = await setUp(['One.', 'Two.'], { models });
  const flags = [...AT_ANTHROPIC, '--model', 'claude-unpriced', '--max-cost', '1'];
  const run = () => cli.run(['run', ...flags, '--attempts', '2', 'look']);
  expect(await run()).toMatchObject({ code: 1, stderr: expect.stringContaining('price.input') });
  expect(model.requests).toEqual([]);

  await cli.run(['config', 'set', 'price.input', '3']);
  await cli.run(['config', 'set', 'price.output', '15']);
  expect(await run()).toMatchObject({ code: 0, stderr: expect.stringContaining('(estimated)') });
});

it('has the doctor ask the model only with --model, and fail if it calls no tool', async () => {
  const tellCode: MockStep = (_, { blocks }) => `It is ${blocks.at(-1)?.text}.`;
  const { cli, model } = await setUp([call('read_code', { locker: 'north' }), tellCode, 'Green.']);
  const plain = await cli.run(['doctor', ...AT_ANTHROPIC]);
  expect(plain.stdout).toMatch(/^ok +key +for Anthropic at .*, from ANTHROPIC_API_KEY/m);
  expect(model.visits).toEqual([]);

  const tried = await cli.run(['doctor', '--model', ...AT_ANTHROPIC]);
  expect([tried.code, tried.stdout]).toEqual([0, expect.stringMatching(/^ok +tools /m)]);
  model.push('No.', 'Green.');
  expect(await cli.json(['doctor', '--model', ...AT_ANTHROPIC])).toMatchObject({ ok: false });
});
