import * as fs from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { execInDraft } from '../../../src/operations/exec.ts';
import {
  makeFolder,
  makeRepo,
  numberedLines,
  readText,
  writeFiles,
} from '../../support/folders.ts';
import { hostIn } from './host.ts';

const lines = (replaced: Record<number, string> = {}) => numberedLines(20, replaced);

async function inConflict() {
  const root = makeFolder({ 'a.txt': lines() });
  const host = await hostIn(root);
  await host.change({ 'a.txt': lines({ 3: 'drafted' }) });
  writeFiles(root, { 'a.txt': lines({ 3: 'mine' }) });
  return { root, host };
}

test('/apply takes paths from where Hamster started, quoted or completed with @', async () => {
  const root = makeRepo({ 'app/keep.txt': '' });
  const host = await hostIn(root, {}, 'app');
  const paths = ['app/my file.txt', 'app/(auth)/page.tsx', 'app/@types/a.ts', 'b.txt', 'c.txt'];
  await host.change(Object.fromEntries(paths.map((path) => [path, 'x\n'])));
  expect(await host.run('/apply "my file.txt" (auth) @types @b.txt')).toContain(
    'Applied 4 changes',
  );
  expect(host.pending()).toEqual(['c.txt']);
});

test('a conflict writes nothing, and its advice names slash commands', async () => {
  const { root, host } = await inConflict();
  expect(await host.run('/pending')).toContain('Conflict in a.txt: both sides changed line 3.');
  expect(await host.run('/apply')).toMatch(/nothing was written.*`\/apply --take mine`/s);
  expect(readText(root, 'a.txt')).toBe(lines({ 3: 'mine' }));

  await host.run('/apply --take=draft');
  expect(readText(root, 'a.txt')).toBe(lines({ 3: 'drafted' }));
  await host.run('/undo');
  expect(readText(root, 'a.txt')).toBe(lines({ 3: 'mine' }));
});

test('/apply asks before it writes conflict markers', async () => {
  const { root, host } = await inConflict();
  await host.run('/sync a.txt --take both');
  expect(await host.run('/apply')).toBe('Nothing was applied.');
  expect(host.asked[0]?.question).toBe(
    'The change to a.txt still has conflict markers. Apply anyway?',
  );
  host.answers.push('Yes');
  await host.run('/apply');
  expect(readText(root, 'a.txt')).toContain('<<<<<<< mine');
});

test.each([
  ['/apply --take theirs', '--take takes one of mine, draft, and not "theirs".'],
  ['/apply --take', '--take takes one of mine, draft'],
  ['/apply --force', 'There is no option --force'],
  ['/apply nowhere.txt', 'Nothing is pending at nowhere.txt.\nRun `/pending`'],
  ['/discard ../other', 'is outside the project'],
  ['/undo -1', '"-1" is not a whole number'],
  ['/undo 1 2', '"1 2" is not a whole number'],
  ['/history 1', '/history --restore N'],
  ['/pending a.txt', '/pending takes no argument.'],
  ['/aply', 'There is no command /aply.\nDid you mean /apply?'],
  ['/perm', 'Did you mean /permissions?'],
  ['/xylophone', '/help lists the commands.'],
])('%s is refused, and changes nothing', async (line, expected) => {
  const host = await hostIn(makeFolder());
  await host.change({ 'a.txt': 'x\n' });
  expect(await host.run(line)).toContain(expected);
  expect(host.pending()).toEqual(['a.txt']);
});

test('/discard, /undo, /redo and /history move through the history', async () => {
  const host = await hostIn(makeFolder());
  await host.change({ 'a.txt': 'a\n' }, { task: 'first' });
  await host.change({ 'b.txt': 'b\n' }, { task: 'second' });
  await host.run('/discard a.txt');
  expect(host.pending()).toEqual(['b.txt']);
  expect(await host.run('/UNDO 2')).toContain('Undid the turn "second"');
  expect(host.pending()).toEqual(['a.txt']);
  await host.run('/redo');
  expect(host.pending()).toEqual(['a.txt', 'b.txt']);
  expect(await host.run('/history')).toMatch(/1 .*turn "first"/);
  await host.run('/history --restore 1');
  expect(host.pending()).toEqual(['a.txt']);
});

test('/diff and /pick show what is pending, or say that nothing is', async () => {
  const host = await hostIn(makeFolder());
  expect(await host.run('/diff')).toBe('Nothing is pending.');
  expect(await host.run('/pick')).toBe('Nothing is pending.');
  await host.change({ 'a.txt': 'a\n', 'b.txt': 'b\n' });
  await host.run('/diff b.txt');
  await host.run('/pick');
  expect(host.shown.map(({ path }) => path)).toEqual(['b.txt']);
  expect(host.calls).toEqual(['review']);
});

test('/files marks the changed files, and cuts the others first', async () => {
  const many = Object.fromEntries(Array.from({ length: 250 }, (_, n) => [`lib/${n}.txt`, '']));
  const host = await hostIn(makeFolder({ ...many, 'src/a.txt': '', 'src/b.txt': '', 'src/c': '' }));
  await host.change({ 'src/a.txt': 'x\n', 'src/b.txt': null, 'src/d': 'x\n' });
  expect((await host.run('/files src')).split('\n').slice(1)).toEqual([
    '  M src/a.txt',
    '  D src/b.txt',
    '    src/c',
    '  A src/d',
  ]);
  expect(await host.run('/files')).toMatch(/A src\/d\n {2}and 54 other files/);
});

test('/new keeps the old draft, and /drafts goes back to it in the same conversation', async () => {
  const host = await hostIn(makeFolder());
  await host.change({ 'a.txt': 'a\n' });
  const { id } = host.session.workspace.draft;
  expect(await host.run('/new')).toContain(`Draft ${id} keeps its 1 pending change`);
  expect(host.pending()).toEqual([]);
  expect(await host.run('/drafts')).toMatch(new RegExp(`${id} .* 1 pending`));

  const { conversation } = host.session;
  await host.run(`/drafts ${id.slice(0, 6)}`);
  expect(host.pending()).toEqual(['a.txt']);
  expect(host.session.conversation).toBe(conversation);
});

test.skipIf(process.platform === 'win32')('an applied lockfile offers its install', async () => {
  const tools = makeFolder({
    pnpm: '#!/bin/sh\necho "$1$OPENROUTER_API_KEY" > ran; echo Added 3\n',
  });
  fs.chmodSync(join(tools, 'pnpm'), 0o755);
  vi.stubEnv('PATH', tools + delimiter + process.env.PATH);
  vi.stubEnv('OPENROUTER_API_KEY', 'sk-or-test');
  onTestFinished(() => void vi.unstubAllEnvs());
  const root = makeFolder();
  const host = await hostIn(root);

  await host.change({ 'web/pnpm-lock.yaml': '1\n' });
  expect(await host.run('/apply')).toContain('Run `pnpm install` in web');
  expect(fs.existsSync(join(root, 'web/ran'))).toBe(false);

  await host.change({ 'web/pnpm-lock.yaml': '2\n' });
  host.answers.push('Yes');
  expect(await host.run('/apply')).toContain('Added 3\n`pnpm install` is done.');
  expect(readText(root, 'web/ran')).toBe('install\n');
});

test('/apply asks before it writes what a command did to uncommitted work', async () => {
  const root = makeRepo({ 'a.txt': lines(), 'b.txt': 'b\n' });
  writeFiles(root, { 'a.txt': lines({ 3: 'mine' }) });
  const host = await hostIn(root);
  await host.change({ 'a.txt': lines(), 'b.txt': 'new\n' }, { command: 'git stash' });
  expect(await host.run('/apply')).toBe('Nothing was applied.');
  expect(await host.run('/apply b.txt')).toContain('Applied 1 change');
  expect(host.asked.map(({ question }) => question)).toEqual([
    'The change to a.txt throws away your uncommitted work. Apply anyway?',
  ]);
  expect(readText(root, 'a.txt')).toBe(lines({ 3: 'mine' }));
});

test('/check sees an ignored file only if it is named, as /apply would write it', async () => {
  const root = makeRepo({ '.gitignore': 'made.txt\n' });
  const host = await hostIn(root, { checks: { commands: ['test -f made.txt'] } });
  await execInDraft(host.session.workspace, { command: 'echo x > made.txt; echo y > a.txt' });
  await host.run('/check');
  await host.run('/check a.txt made.txt');
  const verdicts = host.events.flatMap((event) => (event.type === 'verdict' ? event.verdict : []));
  expect(verdicts.map(({ status }) => status)).toEqual(['failed', 'passed']);
});
