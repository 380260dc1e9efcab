import fs from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { findSubject } from '../../../src/workflows/subject.ts';
import { checksIn } from '../../support/checks.ts';
import { editDraft } from '../../support/drafts.ts';
import { git, makeFolder, makeRepo, snapshot, writeFiles } from '../../support/folders.ts';

function commit(root: string, message: string, files = {}) {
  writeFiles(root, files);
  git(root, 'add', '--all');
  git(root, 'commit', '--quiet', `--message=${message}`);
}

const subjectOf = async (root: string, choice = {}) =>
  findSubject((await checksIn(root)).workspace, choice);
const rows = ({ diffs }) => diffs.map((d) => `${d.kind} ${d.path} +${d.added} -${d.removed}`);

it('takes the branch since its merge base, with uncommitted work, and changes no byte', async () => {
  const root = makeRepo({
    'a.js': 'a\n',
    'gone.js': 'g\n',
    'same.js': 's\n',
    '.gitignore': '*.log',
  });
  git(root, 'branch', 'topic');
  commit(root, 'Later on main', { 'main.js': 'm\n' });
  git(root, 'switch', '--quiet', 'topic');
  fs.rmSync(join(root, 'gone.js'));
  commit(root, 'Do the work', { 'é\n"*.js': 'odd\n', 'same.js': 'other\n' });
  writeFiles(root, {
    'a.js': 'a\nb\n',
    'same.js': 's\n',
    'new/n.js': 'n\n',
    'x.log': '',
    'node_modules/x.js': '',
  });
  fs.utimesSync(join(root, '.gitignore'), 1, 1);

  const before = snapshot(root);
  const subject = await subjectOf(root);
  expect(subject).toMatchObject({ title: 'topic against main', intent: ['Do the work'] });
  expect(rows(subject)).toEqual([
    'modified a.js +1 -0',
    'deleted gone.js +0 -1',
    'added new/n.js +1 -0',
    'added é\n"*.js +1 -0',
  ]);
  expect(rows(await subjectOf(root, { paths: ['new'] }))).toEqual(['added new/n.js +1 -0']);
  expect(snapshot(root)).toEqual(before);

  git(root, 'switch', '--quiet', '--detach');
  expect((await subjectOf(root)).title).toMatch(/^detached HEAD \w{7} against main$/);
});

it('takes what is unpushed on the default branch, and sees through a CRLF checkout', async () => {
  const root = makeFolder();
  git(
    root,
    'clone',
    '--quiet',
    '--config=core.autocrlf=true',
    makeRepo({ 'a.js': '1\n2\n3\n' }),
    '.',
  );
  commit(root, 'Unpushed', { 'a.js': '1\r\ntwo\r\n3\r\n' });
  const subject = await subjectOf(root);
  expect(subject.title).toBe('main against origin/main');
  expect(rows(subject)).toEqual(['modified a.js +1 -1']);
});

it('takes a draft that has changes, even with no git, unless the branch is asked for', async () => {
  const root = makeFolder({ 'a.js': 'a\n' });
  const { workspace, draft } = await checksIn(root);
  await editDraft(draft, { 'b.js': 'b\n' }, 'add b');
  expect(await findSubject(workspace, {})).toMatchObject({ kind: 'draft', intent: ['add b'] });
  await expect(findSubject(workspace, { branch: true })).rejects.toThrow('is not a git repository');
});

it('says plainly why there is nothing to compare with', async () => {
  const root = makeRepo({ 'a.js': 'a\n' });
  for (const base of ['nowhere', '--output=x', '']) {
    await expect(subjectOf(root, { base })).rejects.toThrow('There is no branch or commit');
  }
  git(root, 'switch', '--quiet', '--orphan', 'island');
  await expect(subjectOf(root)).rejects.toThrow('has no commits yet');
  commit(root, 'Alone', { 'b.js': 'b\n' });
  await expect(subjectOf(root)).rejects.toThrow('have no commit in common');
  git(root, 'branch', '--delete', '--force', 'main');
  await expect(subjectOf(root)).rejects.toThrow('No default branch');
});
