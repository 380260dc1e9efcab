import fs from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { applyPending } from '../../src/operations/apply.ts';
import { unattendedDialogue } from '../../src/operations/dialogue.ts';
import { buildReview } from '../../src/workspace/review.ts';
import { agentIn, call, patch, read, shell } from '../support/agent.ts';
import { fakeProgram } from '../support/fake-programs.ts';
import { numberedLines as lines, makeRepo, snapshot, writeFiles } from '../support/folders.ts';

const HUNKS = { 3: 'my first idea', 15: 'my second idea', 27: 'my third idea' };
const CODE = 'const limit = 30;\nrun();\nstop();\nexport { limit };\n';

async function start() {
  const root = makeRepo({
    'a.txt': lines(30),
    'b.js': CODE,
    'notes.md': 'old notes\n',
    gone: 'x\n',
  });
  writeFiles(root, {
    'a.txt': lines(30, HUNKS),
    'b.js': CODE.replace('30', '60').replace(
      'stop();',
      'stop();\nreport( "slow",  limit )\n\n\nflush(queue);',
    ),
    'notes.md': 'old notes\nCall the bank about the loan.\n',
    'todo.md': 'Buy milk.\nWater the plants.\n',
    list: '- call Bob\n- renew passport\n',
    'table.md': 'Some *text* here.\n\n|a|b|\n|-|-|\n',
  });
  fs.symlinkSync('a.txt', join(root, 'link'));
  fs.rmSync(join(root, 'gone'));
  return { root, ...(await agentIn(root)) };
}

async function flaggedAfter(...steps) {
  const { use, workspace } = await start();
  await use(...steps);
  const { files } = await buildReview(workspace);
  expect(files).not.toEqual([]);
  return files.filter(({ flags }) => flags.includes('uncommitted-work')).map(({ path }) => path);
}

const edit = (from: string, to: string, file: string) =>
  shell(
    `node -e 'fs.writeFileSync("${file}", fs.readFileSync("${file}", "utf8").replace(${from}, ${to}))'`,
  );
const remove = (file: string) => shell(`node -e 'fs.unlinkSync("${file}")'`);
const CHECKOUT = shell('git checkout -- a.txt');

it.each([
  [
    'a checkout, then an edit on a hunk',
    [CHECKOUT, patch('a.txt', 'line 15\n', 'new\n')],
    ['a.txt'],
  ],
  [
    'a checkout, then an edit beside one',
    [CHECKOUT, patch('a.txt', 'line 16\n', 'new\n')],
    ['a.txt'],
  ],
  ['a checkout of a file that was read', [read('a.txt'), CHECKOUT], ['a.txt']],
  ['one hunk put back by hand', [edit('"60"', '"30"', 'b.js')], ['b.js']],
  ['a blind write over a tracked file', [shell('echo x > notes.md')], ['notes.md']],
  ['a blind write over an untracked file', [shell('echo x > todo.md')], ['todo.md']],
  [
    'a blind write after a partial read',
    [read('todo.md', { end_line: 1 }), shell('echo x > todo.md')],
    ['todo.md'],
  ],
  ['a blind cut', [shell('head -1 todo.md > t && mv t todo.md')], ['todo.md']],
  ['a blind deletion', [call('write_file', { filepath: 'todo.md', delete: true })], ['todo.md']],
  [
    'a backup that goes later',
    [shell('cp todo.md t.bak && echo x > todo.md'), remove('t.bak')],
    ['todo.md'],
  ],
  [
    'a move whose new place is written over',
    [shell('mv todo.md t.md'), shell('echo x > t.md')],
    ['todo.md'],
  ],
  [
    'a patch file that goes later',
    [shell('git diff notes.md > p && git checkout notes.md'), remove('p')],
    ['notes.md'],
  ],
  [
    'other prose of the same shape',
    [shell('printf -- "- add tests\\n- fix lint\\n" > list')],
    ['list'],
  ],
  [
    'a reset by a script, and an edit',
    [read('notes.md'), shell('printf "Title\\nold notes\\n" > notes.md')],
    ['notes.md'],
  ],
  ['a link that is removed', [remove('link')], ['link']],
  ['a deleted file brought back', [shell('git checkout -- gone')], ['gone']],
])('flags %s', async (_, steps, paths) => {
  expect(await flaggedAfter(...steps)).toEqual(paths);
});

it.each([
  ['a patch of a hunk', [patch('a.txt', 'my second idea', 'better')]],
  ['a write after a read', [read('todo.md'), shell('echo x > todo.md')]],
  [
    'a deletion after a read',
    [read('todo.md'), call('write_file', { filepath: 'todo.md', delete: true })],
  ],
  ['a formatter', [edit('/report.*\\s+/', '"report(\\n  `slow`,\\n  limit,\\n);\\n"', 'b.js')]],
  ['a rename', [edit('/flush|queue/g', '(name) => name + 2', 'b.js')]],
  ['a move with an edit', [shell('mv todo.md list.md && echo more >> list.md')]],
  ['a move of a link', [shell('mv link other')]],
  [
    'a formatter of markup',
    [
      shell(
        `node -e 'fs.writeFileSync("table.md", atob("${btoa('Some _text_ here.\n\n| a | b |\n| --- | --- |\n')}"))'`,
      ),
    ],
  ],
  [
    'a formatter, then a patch',
    [
      edit('/report.*/', '"report(`slow`, limit);"', 'b.js'),
      patch('b.js', 'report(`slow`, limit);', ''),
    ],
  ],
  [
    'a stash that is popped',
    [
      patch('a.txt', 'my second idea', 'better'),
      shell('git -c user.name=a -c user.email=a@b stash'),
      shell('git stash pop'),
    ],
  ],
])('does not flag %s', async (_, steps) => {
  expect(await flaggedAfter(...steps)).toEqual([]);
});

it('tells the model, and applies only with a person behind it', async () => {
  const { root, use, workspace } = await start();
  const before = snapshot(root);
  expect(await use(CHECKOUT)).toContain("Threw away the user's uncommitted work");
  const told: string[] = [];
  const apply = (approver) =>
    applyPending(
      workspace,
      { approver },
      unattendedDialogue((text) => told.push(text)),
    );

  await expect(apply({ is: 'nobody', wasChecked: false })).rejects.toThrow(
    'uncommitted work in a.txt',
  );
  expect(await apply({ is: 'asked' })).toBeUndefined();
  expect([snapshot(root), told]).toEqual([before, []]);
  expect((await apply({ is: 'decided' })).writes).toHaveLength(1);
  expect(told).toEqual(['The change to a.txt throws away your uncommitted work.']);
});

it.skipIf(process.platform === 'win32')(
  'takes a git that fails for no answer, and loses nothing',
  async () => {
    const root = makeRepo({ 'build/make.sh': 'old\n' });
    const { use, workspace } = await agentIn(root);
    const git = fakeProgram('git', 'echo "fatal: detected dubious ownership" >&2; exit 128');
    vi.stubEnv('PATH', dirname(git) + delimiter + process.env.PATH);
    onTestFinished(() => void vi.unstubAllEnvs());

    expect(await use(shell('echo new > build/make.sh'))).toContain('dubious ownership');
    await expect(workspace.apply()).rejects.toThrow('dubious ownership');
    vi.unstubAllEnvs();
    expect((await buildReview(workspace)).files.map(({ path }) => path)).toEqual(['build/make.sh']);
  },
);
