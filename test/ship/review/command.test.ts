import { describe, expect, it, onTestFinished } from 'vitest';
import { hostIn } from '../../commands/slash/host.ts';
import { patch } from '../../support/agent.ts';
import { SUITE, SUITE_SETTINGS } from '../../support/checks.ts';
import { shown } from '../../support/drafts.ts';
import { git, makeRepo, numberedLines, snapshot, writeFiles } from '../../support/folders.ts';
import { startScriptedModel } from '../../support/scripted-model.ts';

const finding = (line: number, category = 'race') => ({
  category,
  path: 'a.txt',
  line,
  problem: `Fault ${line}.`,
});
const reply = (...findings: object[]) => JSON.stringify({ findings });

async function onBranch(settings = {}) {
  const root = makeRepo({ 'suite.cjs': SUITE, 'old.js': 'moved\n' });
  git(root, 'switch', '--quiet', '--create', 'topic');
  git(root, 'mv', 'old.js', 'new.js');
  writeFiles(root, { 'a.txt': numberedLines(40) });
  const model = await startScriptedModel();
  onTestFinished(() => model.close());
  const usual = { baseUrl: model.url, view: { kind: 'clone' as const }, lsp: { enabled: false } };
  return { root, model, host: await hostIn(root, { ...usual, ...settings }) };
}

describe('/review', () => {
  it('settles each critical finding as the user says, and fixes only in the draft', async () => {
    const { root, model, host } = await onBranch();
    const before = snapshot(root);
    const findings = [finding(5), finding(15), finding(25), finding(35), finding(9, 'dead-code')];
    model.push(
      reply(...findings),
      patch('a.txt', 'line 5\n', 'cured\n'),
      'Done.',
      reply(finding(35)),
    );
    host.answers.push('Fix', 'Acknowledge', 'false positive');
    const text = await host.run('/review');

    expect(text).toMatch(
      /Critical\n {2}a\.txt:5 {2}race {2}\[\w{8}\]\n {4}│ line 5\n {4}Fault 5\./,
    );
    expect(text).toContain('Not shown to the model: new.js (moved), old.js (moved).');
    expect(text).toContain('1 open, 1 fixed in the draft, 1 acknowledged, 1 marked false positive');
    expect(host.asked).toHaveLength(4);
    expect(shown(host.session.workspace.draft, 'a.txt')).toContain('cured');
    expect(host.calls).toEqual(['review']);
    expect(snapshot(root)).toEqual(before);
  });

  it('remembers a decision until the code that it was about changes', async () => {
    const { root, model, host } = await onBranch();
    const resolution = async (line: number) => {
      model.push(reply({ ...finding(line), problem: `Other words ${line}.` }));
      await host.run('/review --json');
      return JSON.parse(host.said.at(-1) as string).findings[0];
    };
    const { id } = await resolution(20);
    expect(await host.run(`/review --acknowledge ${id}`)).toBe(`[${id}] a.txt:20: acknowledged.`);
    writeFiles(root, { 'a.txt': `new\n${numberedLines(40)}` });
    expect(await resolution(21)).toMatchObject({ id, resolution: 'acknowledged' });
    await host.run(`/review --reopen ${id}`);
    expect(await resolution(21)).toMatchObject({ id, resolution: 'open' });

    await host.run(`/review --false-positive ${id}`);
    writeFiles(root, { 'a.txt': numberedLines(40, { 20: 'other code' }) });
    expect(await resolution(20)).toMatchObject({ resolution: 'open' });
    expect(await host.run('/review --acknowledge abc')).toContain(
      'has had a critical finding "abc"',
    );
  });

  it('takes no word for a fix, and tells when a fix breaks the checks', async () => {
    const { model, host } = await onBranch({ checks: { ...SUITE_SETTINGS.checks, repairs: 0 } });
    model.push(
      reply(finding(5), finding(15)),
      'I fixed it.',
      patch('a.txt', 'line 15', 'bad'),
      'Done.',
    );
    await host.run('/review --fix --json');
    const { findings, fix } = JSON.parse(host.said.at(-1) as string);
    expect(findings.map(({ resolution }) => resolution)).toEqual(['open', 'fixed']);
    expect(fix.problem).toBe('Checks failed.');
  });

  it('looks again after a fix, and reopens a finding that still stands', async () => {
    const { model, host } = await onBranch();
    const fixing = async (line: number, second: string[]) => {
      model.push(reply(finding(5)), patch('a.txt', `line ${line}`, 'other'), 'Done.', ...second);
      await host.run('/review --fix --json --branch');
      return JSON.parse(host.said.at(-1) as string);
    };
    expect(await fixing(30, [reply(finding(5))])).toMatchObject({
      findings: [{ resolution: 'open' }],
      fix: { problem: 'After the fixes, a second review finds:\n  a.txt:5  Fault 5.' },
    });
    expect((await fixing(31, ['Hm.', 'Hm.'])).fix.problem).toContain('fixes were not reviewed');
  });

  it('asks no model when there is nothing to review, or nothing can be fixed', async () => {
    const { model, host } = await onBranch({ mode: 'plan' });
    expect(await host.run('/review suite.cjs')).toBe(
      'There is nothing to review in topic against main.',
    );
    expect(await host.run('/review --fix')).toContain('Plan mode allows no edits');
    expect(model.requests).toEqual([]);
  });
});
