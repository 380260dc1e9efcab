import fs from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import which from 'which';
import { setTaskStatus } from '../../src/briefs/write/save.ts';
import { saveUserSetting } from '../../src/config/save-settings.ts';
import { applyDraft } from '../../src/draft/apply.ts';
import { recoverProject } from '../../src/draft/transaction/recovery.ts';
import { stepHistory } from '../../src/draft/undo.ts';
import { beforeEachWrite, fault } from '../support/disk-faults.ts';
import { draftOver, editDraft, pendingPaths } from '../support/drafts.ts';
import { makeFolder, numberedLines, readText, snapshot } from '../support/folders.ts';
import { has } from '../support/needs.ts';
import { holdWaits, hurryWaits, openElsewhere } from '../support/writers.ts';

const SAVE = numberedLines(30, { 25: 'saved' });
const HALF = numberedLines(15);
const REST = SAVE.slice(HALF.length);

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

async function pendingEdit() {
  const made = draftOver({ 'a.txt': numberedLines(30), 'b.txt': 'old' });
  await editDraft(made.draft, { 'a.txt': numberedLines(30, { 2: 'draft' }), 'b.txt': 'new' });
  return { ...made, file: join(made.root, 'a.txt') };
}

/** Opens `file` to append, at the last moment before the rename of `renamed`. */
function openAtRename(file: string, renamed: string) {
  let descriptor: number | undefined;
  const stop = beforeEachWrite((_step, call, [from]) => {
    if (call === 'renameSync' && from.endsWith(renamed)) descriptor ??= fs.openSync(file, 'a');
  });
  onTestFinished(stop);
  return (rest: string) => {
    fs.writeSync(descriptor as number, rest);
    fs.closeSync(descriptor as number);
  };
}

const systems = [
  ...(process.platform === 'linux' ? ['linux'] : []),
  ...(has('lsof', which.sync('lsof', { nothrow: true }) !== null) ? ['darwin'] : []),
];

describe.each(systems)('a file that is open for writing, as on %s', (system) => {
  const pretend = () => vi.spyOn(process, 'platform', 'get').mockReturnValue(system as 'linux');

  it('is waited for, and its whole save is merged', async () => {
    const { root, draft, file } = await pendingEdit();
    pretend();
    const editor = await openElsewhere(file, 'w', HALF);
    const waiting = holdWaits();
    const applying = applyDraft(draft);
    await waiting;
    await editor.finish(REST);
    await applying;
    expect(readText(root, 'a.txt')).toBe(numberedLines(30, { 2: 'draft', 25: 'saved' }));
  });

  it('stops the apply if it stays open, and is named with its program', async () => {
    const { root, draft, file } = await pendingEdit();
    pretend();
    const editor = await openElsewhere(file, 'w', HALF);
    hurryWaits();
    const error = await applyDraft(draft, { take: 'draft' }).catch((failure) => failure);
    await editor.finish(REST);

    expect(error.exitCode).toBe(3);
    expect(error.message).toMatch(
      new RegExp(`^a.txt is open for writing in \\S+ \\(process ${editor.pid}\\).\nNothing was`),
    );
    expect(snapshot(root)).toEqual({ 'a.txt': `644 ${SAVE}`, 'b.txt': '644 old' });
    expect(pendingPaths(draft)).toEqual(['a.txt', 'b.txt']);
  });

  it('is put back if it was opened just before its swap', async () => {
    const { root, draft, file } = await pendingEdit();
    pretend();
    const finish = openAtRename(file, 'a.txt');
    await expect(applyDraft(draft)).rejects.toThrow('a.txt is open for writing');
    finish('more\n');
    expect(snapshot(root)).toEqual({
      'a.txt': `644 ${numberedLines(30)}more\n`,
      'b.txt': '644 old',
    });
  });

  it('is told from one that is only being read, and from one that is not picked', async () => {
    const { root, draft, file } = await pendingEdit();
    pretend();
    await openElsewhere(file, 'r');
    await openElsewhere(join(root, 'b.txt'), 'a');
    await applyDraft(draft, { paths: ['a.txt'] });
    expect(pendingPaths(draft)).toEqual(['b.txt']);
  });
});

describe.runIf(process.platform === 'linux')('a file that is open for writing', () => {
  it('is not deleted, even if the program opened it by another name', async () => {
    const { root, draft } = draftOver({ log: 'x' });
    await editDraft(draft, { log: null });
    fs.linkSync(join(root, 'log'), join(root, 'alias'));
    await openElsewhere(join(root, 'alias'), 'r+');
    hurryWaits();
    await expect(applyDraft(draft)).rejects.toThrow('log is open for writing');
    expect(readText(root, 'log')).toBe('x');
  });

  it("is not deleted for being in a new file's way", async () => {
    const { root, draft } = draftOver();
    await editDraft(draft, { 'out/a': 'a' });
    const editor = await openElsewhere(join(root, 'out'), 'w', 'one ');
    await expect(applyDraft(draft, { take: 'draft' })).rejects.toThrow('out is open for writing');
    await editor.finish('two');
    expect(snapshot(root)).toEqual({ out: '644 one two' });
  });

  it.each(['undo', 'redo'] as const)('stops %s', async (direction) => {
    const { root, draft, file } = await pendingEdit();
    await applyDraft(draft);
    if (direction === 'redo') await stepHistory(draft, 'undo');
    const editor = await openElsewhere(file, 'w', HALF);
    hurryWaits();
    await expect(stepHistory(draft, direction)).rejects.toThrow('a.txt is open for writing');
    await editor.finish(REST);
    expect(readText(root, 'a.txt')).toBe(SAVE);
  });

  it('holds up its own rollback until it is closed', async () => {
    const { root, project, draft } = await pendingEdit();
    let descriptor = 0;
    const stop = beforeEachWrite((_step, call) => {
      if (call !== 'appendFileSync') return;
      descriptor = fs.openSync(join(root, 'b.txt'), 'a');
      throw fault('EIO');
    });
    await expect(applyDraft(draft).finally(stop)).rejects.toThrow('but for b.txt. b.txt is open');
    fs.writeSync(descriptor, ' and more');
    fs.closeSync(descriptor);
    await recoverProject(project);
    expect(snapshot(root)).toEqual({
      'a.txt': `644 ${numberedLines(30)}`,
      'b.txt': '644 new and more',
    });
  });

  const TASK = '---\nstatus: todo\n---\n';

  it("is waited for before a task's status is set", async () => {
    const { root, project } = draftOver({ 'task.md': TASK });
    const editor = await openElsewhere(join(root, 'task.md'), 'w', TASK);
    const waiting = holdWaits();
    const setting = setTaskStatus(project, { path: 'task.md' }, 'done');
    await waiting;
    await editor.finish('Mine\n');
    await setting;
    expect(snapshot(root)).toEqual({ 'task.md': '644 ---\nstatus: "done"\n---\nMine\n' });
  });

  it("is put back if it was opened just before a task's status was set", async () => {
    const { root, project } = draftOver({ 'task.md': TASK });
    const finish = openAtRename(join(root, 'task.md'), '.task.md.tmp');
    await expect(setTaskStatus(project, { path: 'task.md' }, 'done')).rejects.toThrow(
      'task.md is open for writing',
    );
    finish('Mine\n');
    expect(snapshot(root)).toEqual({ 'task.md': `644 ${TASK}Mine\n` });
  });

  it('is not replaced to save a setting', async () => {
    const home = makeFolder();
    const editor = await openElsewhere(join(home, 'config.json'), 'w');
    const save = () => saveUserSetting({ config: home, state: home }, 'mode', 'plan');
    expect(save).toThrow('config.json is open for writing');
    await editor.finish('{ "maxSteps": 5 }');
    expect(snapshot(home)).toEqual({ 'config.json': '644 { "maxSteps": 5 }' });
  });
});

describe.skipIf(process.platform === 'win32')('an lsof that gives no answer', () => {
  it.each([
    ['complains', 'echo "no kernel" >&2; exit 1', 'failed (no kernel)'],
    ['is killed', 'kill -9 $$', 'failed (SIGKILL)'],
    ['exits with 127', 'exit 127', 'failed (127)'],
    ...(fs.existsSync('/usr/sbin/lsof') ? [] : [['is missing', '', 'is not installed']]),
  ])('stops an apply to files that changed lately, if it %s', async (_how, script, problem) => {
    const { root, draft, file } = await pendingEdit();
    const programs = makeFolder();
    if (script) fs.writeFileSync(join(programs, 'lsof'), `#!/bin/sh\n${script}`, { mode: 0o755 });
    vi.stubEnv('PATH', programs);
    vi.spyOn(process, 'platform', 'get').mockReturnValue('darwin');

    fs.utimesSync(join(root, 'b.txt'), 1000, 1000);
    await expect(applyDraft(draft)).rejects.toThrow(`still writing a.txt: lsof ${problem}.`);
    expect(readText(root, 'b.txt')).toBe('old');
    fs.utimesSync(file, 1000, 1000);
    await applyDraft(draft);
    expect(readText(root, 'b.txt')).toBe('new');
  });
});
