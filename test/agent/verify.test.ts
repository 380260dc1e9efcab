import { expect, it } from 'vitest';
import { withSharedApproval } from '../../src/agent/check-permission.ts';
import { checkAndRepair, sendAndCheck } from '../../src/agent/checked-turn.ts';
import type { AgentEvent } from '../../src/agent/events.ts';
import type { PermissionAnswer, Question } from '../../src/tools/permission/question.ts';
import { agentIn, patch, shell, write } from '../support/agent.ts';
import { SUITE, SUITE_SETTINGS } from '../support/checks.ts';
import { shown } from '../support/drafts.ts';
import { type Files, makeRepo, numberedLines, writeFiles } from '../support/folders.ts';
import type { Step } from '../support/scripted-model.ts';

const BREAK = [write('new.txt', 'bad'), 'Done.'];

async function verifierIn(
  files: Files = {},
  settings = {},
  answer: PermissionAnswer = { approval: 'once' },
) {
  const root = makeRepo({ 'suite.cjs': SUITE, ...files });
  const events: AgentEvent[] = [];
  const questions: Question[] = [];
  const frontEnd = withSharedApproval({
    emit: (event) => events.push(event),
    async ask(question) {
      questions.push(question);
      return answer;
    },
  });
  const agent = await agentIn(root, {
    settings: { ...SUITE_SETTINGS, ...settings },
    session: { frontEnd },
  });

  async function verify(steps: Step[], signal = new AbortController().signal) {
    const result = await agent.turn('task', steps);
    return checkAndRepair({ session: agent.session, frontEnd }, result, {
      signal,
      evenIfUnchanged: true,
    });
  }
  const repairs = () => events.filter(({ type }) => type === 'repair').length;
  return { ...agent, root, frontEnd, questions, verify, repairs };
}

it('sends new failures back, and passes once they are repaired', async () => {
  const { verify, model, draft, session } = await verifierIn();
  const { result, verdict } = await verify([...BREAK, patch('new.txt', 'bad', 'good'), 'Fixed.']);

  expect(verdict?.status).toBe('passed');
  expect(result).toMatchObject({
    reason: 'done',
    answer: 'Fixed.',
    steps: 4,
    usage: { cost: 0.004 },
  });
  expect(JSON.stringify(model.requests[2]?.messages.at(-1))).toContain('New failures: new.txt');
  expect(draft.history.operations.map(({ label }) => label)).toEqual([
    'task',
    'repair node suite.cjs',
  ]);
  expect(session.conversation.transcript.filter(({ speaker }) => speaker === 'user')).toHaveLength(
    1,
  );
});

it('does not send back failures that the project already had', async () => {
  const { verify, repairs } = await verifierIn({ 'old.txt': 'bad' });
  const { verdict } = await verify([write('new.txt', 'good'), 'Done.']);
  expect([verdict?.status, repairs()]).toEqual(['failed', 0]);
});

it('stops after the set number of repairs', async () => {
  const { verify, repairs } = await verifierIn();
  const fiddle = (n: number) => [write('new.txt', `bad ${n}`), 'Fixed.'];
  const { verdict, result } = await verify([...BREAK, ...fiddle(1), ...fiddle(2), ...fiddle(3)]);
  expect([verdict?.status, verdict?.stale, result.reason, repairs()]).toEqual([
    'failed',
    undefined,
    'done',
    2,
  ]);
});

it('does not ask again a model that changed nothing', async () => {
  const { verify, repairs } = await verifierIn();
  await verify([...BREAK, 'I cannot fix that.', 'Nor now.']);
  expect(repairs()).toBe(1);
});

it.each([
  [{ maxSteps: 3 }, 'step-limit'],
  [{ maxCost: 0.003 }, 'cost-limit'],
])('keeps repairs within %j', async (limits, reason) => {
  const { verify, model } = await verifierIn({}, limits);
  const { result } = await verify([
    ...BREAK,
    write('new.txt', 'bad 2'),
    write('new.txt', 'ok'),
    'Ok.',
  ]);
  expect(result).toMatchObject({ reason, steps: 3 });
  expect(model.requests).toHaveLength(3);
});

it("shows the model the user's newer save when it is the merge that fails", async () => {
  const suite = `const text = require('fs').readFileSync('a.md', 'utf8');
    process.exitCode = text.includes('mine') && text.includes('theirs') ? 1 : 0;`;
  const { verify, root, draft } = await verifierIn({
    'suite.cjs': suite,
    'a.md': numberedLines(20),
  });
  const save = () => {
    writeFiles(root, { 'a.md': numberedLines(20, { 19: 'mine' }) });
    return 'Done.';
  };
  const steps = [
    patch('a.md', 'line 5', 'theirs'),
    save,
    patch('a.md', 'theirs', 'ours'),
    'Fixed.',
  ];
  expect((await verify(steps)).verdict?.status).toBe('passed');
  expect(shown(draft, 'a.md')).toBe(numberedLines(20, { 5: 'ours', 19: 'mine' }));
});

it('asks before a check runs on the host, and a no leaves it unverified', async () => {
  const { verify, questions } = await verifierIn({}, {}, { approval: 'no', reason: 'not now.' });
  const { verdict } = await verify(BREAK);
  expect(questions).toMatchObject([
    { title: 'Run this check on the host?', subject: 'node suite.cjs' },
  ]);
  expect(verdict?.results).toMatchObject([
    { status: 'unverified', reason: expect.stringContaining('not now.') },
  ]);
});

it('does not ask again once allowlisted programs are approved', async () => {
  const { verify, questions } = await verifierIn({}, {}, { approval: 'allowlist' });
  const { verdict } = await verify([shell('node --version'), write('new.txt', 'good'), 'Done.']);
  expect([verdict?.status, questions.length]).toEqual(['passed', 1]);
});

it('ends as cancelled, with the draft kept', async () => {
  const { verify, draft } = await verifierIn();
  expect((await verify(BREAK, AbortSignal.abort())).result.reason).toBe('cancelled');
  expect(shown(draft, 'new.txt')).toBe('bad');
});

it.each([
  { options: {}, isPending: false, status: undefined },
  { options: {}, isPending: true, status: 'passed' },
  { options: { evenIfUnchanged: true }, isPending: false, status: 'passed' },
  { options: { isInteractive: true }, isPending: true, status: undefined },
])('after a turn that changes nothing: %j', async ({ options, isPending, status }) => {
  const agent = await verifierIn();
  if (isPending) await agent.use(write('new.txt', 'good'));
  agent.model.push('Nothing to do.');
  const { signal } = new AbortController();
  const { result, verdict } = await sendAndCheck(agent, { text: 'task' }, { ...options, signal });
  expect([result.answer, verdict?.status]).toEqual(['Nothing to do.', status]);
});
