import { expect, test } from 'vitest';
import { smallAgent } from '../agent/context-support.ts';
import { read } from '../support/agent.ts';
import { refusal } from './harness.ts';

/** A short request does not wait to hear the model's limits. */
const TASK = 'Read it all. '.repeat(1000);
const ALL_THOUGHT = { reasoning: 'Hmm.', finish: 'length' } as const;

async function agentOf(context: number, output?: number, settings = {}) {
  const entry = {
    id: 'test/model',
    context_length: context,
    top_provider: { max_completion_tokens: output },
  };
  const agent = await smallAgent(
    {},
    { settings, model: { contextSize: context, models: [entry] } },
  );
  return { ...agent, limits: () => agent.requests().map((request) => request.max_tokens) };
}

test("is left to the server at first, and is the model's own once that is known", async () => {
  const { run, limits } = await agentOf(200_000, 64_000);
  await run(TASK, [read('small')]);
  expect(limits()).toEqual([undefined, 64_000]);
});

test('is raised after a cut-off, for later requests too', async () => {
  const { run, limits } = await agentOf(40_000, 20_000);
  expect(await run(TASK, [read('small'), ALL_THOUGHT, read('small')])).toMatchObject({
    reason: 'done',
  });
  expect(limits()).toEqual([undefined, 10_000, 20_000, 20_000]);
});

test("is never raised over the user's, and the cut-off is not paid for twice", async () => {
  const { run, limits } = await agentOf(200_000, 64_000, { maxOutputTokens: 5000 });
  const { message } = await run(TASK, [ALL_THOUGHT]);
  expect(message).toMatch(/5,000 tokens.*effort/s);
  expect(limits()).toEqual([5000]);
});

test('is not raised over what the credit allows', async () => {
  const { run, limits } = await agentOf(200_000, 64_000);
  await run(TASK, [refusal(402, 'You can only afford 4000.'), ALL_THOUGHT]);
  expect(limits()).toEqual([undefined, 4000]);
});
