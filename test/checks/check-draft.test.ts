import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { candidateOf } from '../../src/checks/candidate.ts';
import { obstacleOf } from '../../src/checks/verdict.ts';
import { findVerdict } from '../../src/checks/verdict-store.ts';
import { draftsFolder } from '../../src/draft/draft.ts';
import { listDrafts } from '../../src/draft/drafts.ts';
import { fileEntry } from '../../src/draft/edit.ts';
import { startActivity } from '../../src/draft/history.ts';
import { checksIn, NPM_SUITE, SUITE, SUITE_SETTINGS } from '../support/checks.ts';
import { editDraft, pendingPaths } from '../support/drafts.ts';
import {
  type Files,
  makeFolder,
  makeRepo,
  numberedLines,
  snapshot,
  writeFiles,
} from '../support/folders.ts';
import { eventually, findPairs, settingsFor, slashed } from '../support/sandbox.ts';

const repo = (files: Files = {}) => makeRepo({ 'suite.cjs': SUITE, 'a.txt': 'fine', ...files });
const only = (command: string) => ({ checks: { commands: [command] } });
const reasonOf = (verdict: any) => verdict.results[0].reason;

describe.each(findPairs().filter(({ runner }) => runner !== 'docker'))('with $name', (pair) => {
  it('labels each failure new or old, and leaves no trace', async () => {
    const writes = "require('node:fs').writeFileSync('report.xml', 'x');";
    const root = repo({ 'old.txt': 'bad', 'suite.cjs': writes + SUITE });
    const before = snapshot(root);
    const { runner, view } = settingsFor(pair);
    const { draft, project, check } = await checksIn(root, { ...SUITE_SETTINGS, runner, view });
    await editDraft(draft, { 'a.txt': 'bad' });

    expect(await check()).toMatchObject({
      status: 'failed',
      stale: undefined,
      results: [
        {
          isNew: true,
          failures: [
            { name: 'a.txt', isNew: true },
            { name: 'old.txt', isNew: false },
          ],
        },
      ],
    });
    expect(pendingPaths(draft)).toEqual(['a.txt']);
    expect(snapshot(root)).toEqual(before);
    expect(fs.readdirSync(draftsFolder(project))).toEqual([draft.id]);
  });

  it('does not pass a check that first fixes the bytes to be applied', async () => {
    const fix = `const fs = require('node:fs');
      fs.writeFileSync('a.txt', fs.readFileSync('a.txt', 'utf8').replace('bad', 'good'));`;
    const { runner, view } = settingsFor(pair);
    const root = repo({ 'fix.cjs': fix });
    const { draft, check } = await checksIn(root, { ...only('node fix.cjs'), runner, view });
    await editDraft(draft, { 'a.txt': 'bad', 'b.txt': 'left alone' });
    expect(reasonOf(await check())).toContain('It rewrote a.txt, so');
    expect(reasonOf(await check({ selection: { paths: ['a.txt'] } }))).toContain('It rewrote');

    await editDraft(draft, { 'a.txt': 'better' });
    expect((await check())?.status).toBe('passed');
  });
});

describe('a verdict', () => {
  it('passes with no run in an empty draft', async () => {
    const { draft, check, started } = await checksIn(repo({ 'a.txt': 'bad' }));
    await editDraft(draft, { 'a.txt': 'fine' });
    expect((await check())?.status).toBe('passed');
    expect(started).toEqual(['node suite.cjs']);
  });

  it('is old when the project fails in the same way', async () => {
    const { draft, check } = await checksIn(repo({ 'old.txt': 'bad' }));
    await editDraft(draft, { 'a.txt': 'better' });
    expect(obstacleOf((await check()) as any)).toBe('old-failures');
  });

  it('goes stale when the draft or the project moves, and comes back with an undo', async () => {
    const root = repo();
    const { draft, workspace, check } = await checksIn(root);
    const staleness = async () => (await findVerdict(draft, []))?.stale;
    await editDraft(draft, { 'a.txt': 'one' });
    await check();
    await editDraft(draft, { 'a.txt': 'two' });
    expect(await staleness()).toBe('draft');
    await workspace.step('undo');
    expect(await findVerdict(draft, [])).toMatchObject({ status: 'passed', stale: undefined });
    writeFiles(root, { 'other.txt': 'bad' });
    expect(await staleness()).toBe('project');
  });

  it('is stale at once, and says why, if the user saves while the checks run', async () => {
    const root = repo();
    const { draft, check, notices } = await checksIn(root);
    await editDraft(draft, { 'a.txt': 'one' });
    const verdict = await check({ onStart: () => writeFiles(root, { 'b.md': 'x' }) });
    expect(verdict?.stale).toBe('project');
    expect(notices).toContain('b.md changed while the checks ran.');
  });

  it('is refused, not misread, in a format from a later release', async () => {
    const { draft } = await checksIn(repo());
    fs.writeFileSync(join(draft.folder, 'verdicts.json'), '{"format":2}');
    await expect(findVerdict(draft, [])).rejects.toThrow('has format 2');
  });

  it('is absent, with a notice, in a project with no checks', async () => {
    const { draft, check, notices } = await checksIn(repo(), {});
    await editDraft(draft, { 'a.txt': 'one' });
    expect(await check()).toBeUndefined();
    expect(notices).toEqual([expect.stringContaining('No checks were found')]);
  });
});

describe('the bytes that are checked', () => {
  const LINES = numberedLines(20);

  it('are the merge with a newer save, in a fork that has the ignored output', async () => {
    const script = `const text = require('fs').readFileSync('a.md', 'utf8');
      require('./node_modules/dep.js');
      process.exitCode = text.includes('mine') && text.includes('theirs') ? 1 : 0;`;
    const root = repo({ 'a.md': LINES, 'suite.cjs': script });
    const { draft, project, workspace, check } = await checksIn(root);
    const command = `node -e "fs.mkdirSync('node_modules'); fs.writeFileSync('node_modules/dep.js', '')"`;
    await workspace.sandbox.run({ command, activity: startActivity('exec', 'install') });
    await editDraft(draft, { 'a.md': numberedLines(20, { 2: 'theirs' }) });
    expect((await check())?.status).toBe('passed');

    writeFiles(root, { 'a.md': numberedLines(20, { 19: 'mine' }) });
    const listed: string[][] = [];
    const onStart = () => listed.push(listDrafts(project).drafts.map(({ id }) => id));
    const verdict = await check({ onStart });
    expect(verdict?.results).toMatchObject([{ status: 'failed', output: '' }]);
    expect(listed[0]).toEqual([draft.id]);

    const { changes } = candidateOf(draft);
    const { writes } = await workspace.apply();
    expect(writes.map(({ after }) => after)).toEqual([changes.get('a.md')?.current]);
  });

  it('are only the picked files and hunks', async () => {
    const { draft, check } = await checksIn(repo({ 'a.txt': LINES }));
    await editDraft(draft, {
      'a.txt': numberedLines(20, { 2: 'good', 19: 'bad' }),
      'b.txt': 'bad',
    });
    const part = fileEntry(
      draft,
      Buffer.from(numberedLines(20, { 2: 'good' })),
      draft.entry('a.txt'),
    );
    const selection = { paths: ['a.txt'], parts: new Map([['a.txt', part]]) };

    expect((await check())?.status).toBe('failed');
    expect((await findVerdict(draft, [], selection))?.stale).toBe('draft');
    expect((await check({ selection }))?.status).toBe('passed');
    expect(await findVerdict(draft, [], selection)).toMatchObject({
      status: 'passed',
      stale: undefined,
    });
    expect(await findVerdict(draft, [])).toMatchObject({ status: 'failed', stale: undefined });
  });

  it('do not exist after a conflict', async () => {
    const root = repo();
    const { draft, check, started } = await checksIn(root);
    await editDraft(draft, { 'a.txt': 'theirs' });
    writeFiles(root, { 'a.txt': 'mine' });
    expect(reasonOf(await check())).toContain('conflicts with your edits to a.txt');
    expect(started).toEqual([]);
  });

  it("leave a background command's writes to be collected", async () => {
    const job = "fs.writeFileSync('made.md', 'x'); console.log('up'); setInterval(() => {}, 1e3)";
    const { draft, workspace, check } = await checksIn(repo());
    const activity = startActivity('exec', 'serve');
    const running = await workspace.sandbox.start({ command: ['node', '-e', job], activity });
    await expect.poll(() => running.readOutput(), { timeout: 60_000 }).toContain('up');
    expect((await check())?.status).toBe('passed');
    expect(running.exit).toBeUndefined();
    expect(pendingPaths(draft)).toEqual(['made.md']);
  });

  it('leave nothing of a run that was killed', async () => {
    const { draft, project, check } = await checksIn(repo());
    const abandoned = join(draftsFolder(project), 'checks-4194399-1-abc');
    writeFiles(abandoned, { 'log.jsonl': '' });
    await editDraft(draft, { 'a.txt': 'bad' });
    await check();
    expect(fs.existsSync(abandoned)).toBe(false);
  });
});

describe('a check is unverified', () => {
  it('when it never ends, as are those after it', async () => {
    const commands = ['node -e "setInterval(() => {}, 1000)"', 'node suite.cjs'];
    const { draft, check } = await checksIn(repo(), { checks: { commands } });
    await editDraft(draft, { 'a.txt': 'one' });
    const late = { status: 'unverified', reason: expect.stringContaining('0.3 s') };
    expect(await check({ seconds: 0.3 })).toMatchObject({
      status: 'unverified',
      results: [late, late],
    });
    expect(pendingPaths(draft)).toEqual(['a.txt']);
  });

  it('when its program is missing', async () => {
    const { check } = await checksIn(repo(), only('no-such-test-runner'));
    expect(reasonOf(await check())).toMatch(/could not start: .*no-such-test-runner/);
  });

  it('when it may not run', async () => {
    const { check, started } = await checksIn(repo());
    expect(reasonOf(await check({ refuse: async () => 'No.' }))).toBe('No.');
    expect(started).toEqual([]);
  });

  it.each([
    [{ test: 'exit 0' }, 'the draft changes what it runs'],
    [{}, 'The draft removes this check'],
  ])('when the draft makes its scripts %j', async (scripts, reason) => {
    const { draft, check } = await checksIn(repo(NPM_SUITE), {});
    await editDraft(draft, { 'package.json': JSON.stringify({ scripts }), 'a.txt': 'bad' });
    expect(reasonOf(await check())).toContain(reason);
  });

  it("when an absolute path may have led it to the project's code", async () => {
    const root = repo({ 'src/sum.js': 'module.exports = 2;' });
    const real = JSON.stringify(join(root, 'src', 'sum'));
    writeFiles(root, { 'suite.cjs': `require('assert').equal(require(${real}), 2);` });
    const { draft, workspace, check } = await checksIn(root);

    await editDraft(draft, { 'src/sum.js': 'module.exports = 3;' });
    expect(reasonOf(await check())).toContain("in place of the draft's: suite.cjs names");
    await workspace.discard();
    await editDraft(draft, { 'a.txt': 'unrelated' });
    expect((await check())?.status).toBe('passed');
  });
});

it('stores nothing when it is cancelled', async () => {
  const started = slashed(join(makeFolder(), 'started'));
  const { draft, check } = await checksIn(repo(), only(`touch '${started}'; sleep 600`));
  await editDraft(draft, { 'a.txt': 'one' });
  const controller = new AbortController();
  const checking = check({ signal: controller.signal });
  await eventually(() => expect(fs.existsSync(started)).toBe(true));
  controller.abort();
  await expect(checking).rejects.toThrow(/abort/);
  expect(await findVerdict(draft, [])).toBeUndefined();
});
