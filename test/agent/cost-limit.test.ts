import { expect, it } from 'vitest';
import { SharedLimits } from '../../src/agent/limits.ts';
import type { Model, Pricing, Usage } from '../../src/model/model.ts';
import { describeUsage } from '../../src/operations/reports/agent.ts';
import { agentIn } from '../support/agent.ts';
import { makeFolder } from '../support/folders.ts';

const TOKENS = { promptTokens: 100, completionTokens: 10, cachedTokens: 0 };

/** A model that searches for ever, and reports `usage` for each reply. */
function endless(pricing: Pricing, usage: Usage | undefined) {
  const model = {
    id: 'endless',
    requests: 0,
    contextSize: async () => 200_000,
    outputLimit: async () => undefined,
    pricing: async () => pricing,
    async complete({ onEvent }) {
      const id = `call_${++model.requests}`;
      if (usage) onEvent({ type: 'usage', usage });
      const call = { id, name: 'search_codebase', arguments: JSON.stringify({ query: id }) };
      return { message: { role: 'assistant', text: '', toolCalls: [call] }, cutOff: false };
    },
  } satisfies Model & { requests: number };
  return model;
}

const LIMITS = { maxCost: 1, maxSteps: 6 };

/** A turn under its own limit, and one under a limit that it shares, as in a ship. */
const WAYS = {
  async turn(model: Model) {
    const { turn } = await agentIn(makeFolder(), { settings: LIMITS, session: { model } });
    return turn('task', []);
  },
  async shared(model: Model) {
    const limits = new SharedLimits(LIMITS);
    const { turn } = await agentIn(makeFolder(), { session: { model: limits.meter(model) } });
    return limits.explain(await turn('task', []));
  },
};

for (const [name, run] of Object.entries(WAYS)) {
  it(`${name}: the limit holds on an estimate, which is marked`, async () => {
    const model = endless('estimated', { ...TOKENS, cost: 0.4, isEstimate: true });
    const result = await run(model);
    expect(model.requests).toBe(3);
    expect(result).toMatchObject({ reason: 'cost-limit', usage: { isEstimate: true } });
    expect(result).toHaveProperty('message', expect.stringContaining('~$1.20 (estimated)'));
    expect(describeUsage(result.usage)).toBe('300 tokens in, 30 out, ~$1.20 (estimated)');
  });

  it(`${name}: with no price, no request is made`, async () => {
    const model = endless('unknown', TOKENS);
    const message = expect.stringMatching(/price of endless is not known.*price\.input/s);
    expect(await run(model)).toMatchObject({ reason: 'error', message });
    expect(model.requests).toBe(0);
  });

  it.each([TOKENS, undefined])(`${name}: a reply with no cost is the last (%j)`, async (usage) => {
    const model = endless('reported', usage);
    const message = expect.stringContaining('a reply came with no cost');
    expect(await run(model)).toMatchObject({ reason: 'cost-limit', message });
    expect(model.requests).toBe(1);
  });

  it(`${name}: a free model is not stopped for its cost`, async () => {
    expect(await run(endless('free', TOKENS))).toMatchObject({ reason: 'step-limit' });
  });
}

it('needs no price where there is no cost limit', async () => {
  const session = { model: endless('unknown', TOKENS) };
  const { turn } = await agentIn(makeFolder(), { settings: { maxSteps: 2 }, session });
  expect(await turn('task', [])).toMatchObject({ reason: 'step-limit' });
});
