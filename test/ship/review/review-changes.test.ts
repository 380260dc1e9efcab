import fs from 'node:fs';
import { describe, expect, it } from 'vitest';
import { listConversations } from '../../../src/agent/conversation.ts';
import { diffChange } from '../../../src/draft/diff/file-diff.ts';
import { draftsFolder } from '../../../src/draft/draft.ts';
import { currentDraftId } from '../../../src/draft/drafts.ts';
import { readReply, reviewChanges } from '../../../src/workflows/code-review/review-changes.ts';
import { agentIn, read, write } from '../../support/agent.ts';
import { editDraft } from '../../support/drafts.ts';
import { makeFolder, numberedLines } from '../../support/folders.ts';

const FILES = {
  'a.js': numberedLines(20),
  'other.js': 'one\ntwo\n',
  '.env': 'KEY=hunter2hunter2\n',
};
const EDIT = { 'a.js': numberedLines(20, { 10: 'query(`a` + id)' }) };
const claim = (more = {}) => ({
  category: 'race',
  path: 'a.js',
  line: 10,
  problem: 'Bad.',
  ...more,
});
const reply = (...findings: object[]) => JSON.stringify({ findings });

async function review(
  steps,
  edits: any = EDIT,
  options = {},
  signal = new AbortController().signal,
) {
  const agent = await agentIn(makeFolder(FILES), options);
  const { setup, draft, session } = agent;
  await editDraft(draft, edits);
  agent.model.push(...steps);
  const diffs = [...draft.changes].map(([path, change]) => diffChange(draft, path, change));
  const context = 'Look up one order';
  const outcome = await reviewChanges({
    setup,
    model: session.model,
    draft,
    diffs,
    context,
    signal,
  });
  return { ...agent, outcome, sent: JSON.stringify(agent.model.requests) };
}

describe('a review', () => {
  it('reads the draft, can change nothing, and leaves no draft or conversation', async () => {
    const steps = [read('a.js'), write('b.js', 'x'), reply(claim({ category: 'SQL safety' }))];
    const { outcome, model, setup, draft, sent } = await review(steps);

    expect(outcome).toMatchObject({
      status: 'reviewed',
      findings: [{ severity: 'critical', category: 'sql-safety', code: 'query(`a` + id)' }],
    });
    expect(sent).toContain('   10 +query(`a` + id)');
    expect(sent).toContain('Look up one order');
    expect(model.requests[1].messages.at(-1).content).toContain('query(`a` + id)');
    expect([...draft.changes.keys()]).toEqual(['a.js']);
    expect(currentDraftId(setup.project)).toBeUndefined();
    expect(listConversations(setup.project)).toEqual([]);
    expect(fs.readdirSync(draftsFolder(setup.project))).toEqual([draft.id]);
  });

  it('moves a finding to the line that it quotes, and sets invented places apart', async () => {
    const invented = [
      claim({ path: 'ghost.js' }),
      claim({ line: 21 }),
      claim({ line: 0 }),
      claim({ path: '../outside.js' }),
      claim({ path: '.env', line: 1 }),
    ];
    const real = [
      claim({ path: './other.js', line: '2', category: 'dead_code' }),
      claim({ line: 400, code: ' query(`a` + id)' }),
    ];
    const { outcome } = await review([reply(...invented, ...real)]);
    expect(outcome.findings.map(({ path, line, severity }) => [path, line, severity])).toEqual([
      ['a.js', 10, 'critical'],
      ['other.js', 2, 'informational'],
    ]);
    expect(outcome.unplaced).toHaveLength(invented.length);
  });

  it('places a finding in a deleted file', async () => {
    const { outcome } = await review([reply(claim({ line: 3 }))], { 'a.js': null });
    expect(outcome.findings).toMatchObject([{ line: 3, code: 'line 3' }]);
  });

  it('tries an unreadable reply once more, and then says not reviewed', async () => {
    expect((await review(['Looks good!', reply()])).outcome.status).toBe('reviewed');
    const { outcome, model } = await review(['Looks good!', 'Really!', reply()]);
    expect(outcome).toMatchObject({
      status: 'not-reviewed',
      reason: expect.stringContaining('could not be read, twice'),
    });
    expect(model.requests).toHaveLength(2);
  });

  it('says not reviewed when the model fails, and rejects when cancelled', async () => {
    expect((await review([{ status: 402 }])).outcome.status).toBe('not-reviewed');
    const stop = new AbortController();
    const step = () => {
      stop.abort();
      return { hang: true };
    };
    await expect(review([step], EDIT, {}, stop.signal)).rejects.toThrow(/abort/i);
  });

  it('shows the model no secret, binary or generated file, and flags the secret', async () => {
    const edits = {
      'a.js': 'const key = "hunter2hunter2";\n',
      id_rsa: 'PRIVATE-BYTES',
      'yarn.lock': 'LOCKED',
      'logo.png': Buffer.from([0, 1]),
    };
    const steps = [reply(claim({ category: 'secrets', line: 1 }))];
    const { outcome, sent } = await review(steps, edits, { settings: { reveal: ['.env'] } });
    expect(sent).not.toMatch(/PRIVATE-BYTES|LOCKED|hunter2/);
    expect(outcome.skipped.map(({ reason }) => reason)).toEqual(['secret', 'generated', 'binary']);
    expect(outcome.findings).toMatchObject([
      { path: 'a.js', category: 'secret', code: '' },
      { path: 'id_rsa', category: 'secret', code: '' },
    ]);
  });

  it('sends every line of a large diff, in parts that fit the context', async () => {
    const options = { model: { contextSize: 16_000, otherwise: reply() } };
    const { outcome, model, sent } = await review([], { 'big.js': numberedLines(3000) }, options);
    expect(outcome.status).toBe('reviewed');
    expect(model.requests.length).toBeGreaterThan(2);
    expect(model.rejections).toEqual([]);
    expect(sent.match(/(\d+) \+line \1\b/g)).toHaveLength(3000);
  });

  it('refuses a diff over the limit before any request', async () => {
    const { outcome, model } = await review([], { 'big.js': numberedLines(10_001) });
    expect(outcome).toMatchObject({ status: 'not-reviewed' });
    expect((outcome as any).reason).toContain('10,001 changed lines are over the limit of 10,000');
    expect(model.visits).toEqual([]);
  });
});

describe('a reply', () => {
  it.each([
    `Here {is} my review:\n\`\`\`json\n${reply(claim({ problem: 'A } brace.' }))}\n\`\`\`\nDone }`,
    `At first: ${reply()}. But then: ${reply(claim())}`,
    JSON.stringify({ summary: 'x', findings: [claim({ fix: null })] }),
  ])('is found among other words: %s', (text) => {
    expect(readReply(text)).toMatchObject({ claims: [{ path: 'a.js', line: 10 }] });
  });

  it.each([
    '',
    '{}',
    `${reply()} No, wait: ${reply(claim()).slice(0, -9)}`,
    reply(claim({ category: 'vibes' })),
    reply(claim({ line: 'ten' })),
  ])('is never taken for a clean review when it is %j', (text) => {
    expect(readReply(text)).toHaveProperty('complaint');
  });
});
