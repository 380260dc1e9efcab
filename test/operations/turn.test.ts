import { expect, onTestFinished, test } from 'vitest';
import { checkPending } from '../../src/operations/check.ts';
import {
  repairForReview,
  runInteractiveTurn,
  runTurn,
  sendForReview,
} from '../../src/operations/turn.ts';
import { hostIn } from '../commands/slash/host.ts';
import { write } from '../support/agent.ts';
import { makeRepo } from '../support/folders.ts';
import { type Step, startScriptedModel } from '../support/scripted-model.ts';

const { signal } = new AbortController();
const TASK = { text: 'a task' };
const BREAK_THEN_MEND = [write('new.txt', 'bad'), 'Done.', write('new.txt', 'good'), 'Mended.'];

async function start(script: Step[], checks: object = { commands: ['! grep -s bad new.txt'] }) {
  const model = await startScriptedModel(script, { otherwise: 'Done.' });
  onTestFinished(model.close);
  const host = await hostIn(makeRepo({ 'a.txt': '' }), { baseUrl: model.url, checks });
  const verdicts = () =>
    host.events.flatMap((event) => (event.type === 'verdict' ? [event.verdict.status] : []));
  return { model, host, verdicts };
}

test('a turn is checked, repaired and checked again, with or without a user', async () => {
  const unattended = await start(BREAK_THEN_MEND);
  const attended = await start(BREAK_THEN_MEND);
  const turns = [
    await runTurn(unattended.host, TASK, { signal }),
    await runInteractiveTurn(attended.host, TASK, { signal, onNoChecks() {} }),
  ];
  const mended = { result: { answer: 'Mended.', steps: 4 }, verdict: { status: 'passed' } };
  expect(turns).toMatchObject([mended, mended]);
  expect(unattended.verdicts()).toEqual(['failed', 'passed']);
  expect(attended.verdicts()).toEqual(['failed', 'passed']);
});

test('a turn that changed nothing is checked only if an apply follows', async () => {
  const { host } = await start([]);
  expect((await runTurn(host, TASK, { signal })).verdict).toBeUndefined();
  expect((await runTurn(host, TASK, { signal, willApply: true })).verdict).toBeDefined();
});

test("a turn for the review runs no check, and its repair counts towards the turn's steps", async () => {
  const { host, verdicts } = await start(BREAK_THEN_MEND);
  const sent = await sendForReview(host, TASK, signal);
  expect([sent.hasChanged, verdicts()]).toEqual([true, []]);

  const verdict = await checkPending(host, { signal });
  if (verdict?.status !== 'failed') throw new Error('The check should have failed.');
  const repaired = await repairForReview(host, verdict, sent.repairs, signal);
  expect(repaired.result).toMatchObject({ answer: 'Mended.', steps: 4 });
  expect(repaired.repairs).toBe(sent.repairs);
});

test('with checks.afterTurns off, the review is not told to check', async () => {
  const { host } = await start(BREAK_THEN_MEND, { afterTurns: false });
  expect(await sendForReview(host, TASK, signal)).toMatchObject({
    hasChanged: true,
    repairs: undefined,
  });
});

test('a key in a message does not reach the model', async () => {
  const { host, model } = await start([]);
  const key = `sk-or-v1-${'0a'.repeat(32)}`;
  await sendForReview(host, { text: `use ${key}` }, signal);
  await runInteractiveTurn(host, { text: `use ${key}` }, { signal, onNoChecks() {} });
  expect(model.requests).toHaveLength(2);
  expect(JSON.stringify(model.requests)).not.toContain(key);
});
