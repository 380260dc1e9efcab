import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { Draft } from '../../src/draft/draft.ts';
import { currentDraft, findDraft, listDrafts, makeCurrent } from '../../src/draft/drafts.ts';
import { Project } from '../../src/draft/project.ts';
import { draftIn, draftOver, editDraft, pendingPaths, shown } from '../support/drafts.ts';
import { git, makeFolder, makeRepo, writeFiles } from '../support/folders.ts';

const logOf = (draft: Draft) => join(draft.folder, 'log.jsonl');

describe('a stored draft', () => {
  it('opens whole after a restart', async () => {
    const { root, state, draft } = draftOver({ a: '1' });
    await editDraft(draft, { a: '2', b: Buffer.from([0, 255]) });
    makeCurrent(draft);

    const reopened = currentDraft(Project.open(root, state)) as Draft;
    expect(reopened.changes).toEqual(draft.changes);
    expect(shown(reopened, 'b')).toBe('\0\xff');
  });

  it('reads every other path through to the project as it is now', async () => {
    const { root, draft } = draftOver({ a: 'old' });
    writeFiles(root, { a: 'new' });
    expect(shown(draft, 'a')).toBe('new');
  });

  it("shows another process's changes, and loses none when both write", async () => {
    const { project, draft } = draftOver();
    const second = new Draft(project, draft.id);
    const names = ['a', 'b', 'c', 'd', 'e', 'f'];
    await Promise.all(
      names.map((name, at) => editDraft(at % 2 ? draft : second, { [name]: name })),
    );
    expect([pendingPaths(draft), pendingPaths(second)]).toEqual([names, names]);
  });

  it('drops a record that a crash cut short, and goes on', async () => {
    const { project, draft } = draftOver();
    await editDraft(draft, { a: 'a' });
    fs.appendFileSync(logOf(draft), '{"activity":{"id":"x","ki');

    await editDraft(new Draft(project, draft.id), { b: 'b' });
    expect(pendingPaths(new Draft(project, draft.id))).toEqual(['a', 'b']);
  });

  it.each([
    ['junk', 'junk\n'],
    ['a path outside the project', '"../escape"'],
    ['a path in .git', '".GIT/hooks/pre-commit"'],
  ])('is reported as damaged, not read as empty, when it holds %s', async (_name, damage) => {
    const { project, draft } = draftOver();
    await editDraft(draft, { name: 'a' });
    const healthy = Draft.create(project);
    const text = fs.readFileSync(logOf(draft), 'utf8');
    fs.writeFileSync(
      logOf(draft),
      damage.endsWith('\n') ? text + damage : text.replace('"name"', damage),
    );

    const { drafts, problems } = listDrafts(project);
    expect([drafts.map(({ id }) => id), problems.length]).toEqual([[healthy.id], 1]);
    expect(() => new Draft(project, draft.id).changes).toThrow(/Line \d of .* is damaged/);
    expect(listDrafts(project).problems).toEqual([]);
  });

  it('asks for an upgrade when its format is newer', () => {
    const { project, draft } = draftOver();
    fs.writeFileSync(logOf(draft), '{"format":2}\n');
    expect(() => new Draft(project, draft.id)).toThrow('has format 2');
  });

  it('is found by the start of its id', () => {
    const { project, draft } = draftOver();
    expect(findDraft(project, draft.id.slice(0, 4).toUpperCase()).id).toBe(draft.id);
    expect(() => findDraft(project, '../x')).toThrow('no draft "../x"');
  });
});

describe('the project', () => {
  it('is the git root above the folder, else the folder', () => {
    const repo = makeRepo({ 'pkg/a': 'a' });
    const plain = makeFolder({ 'pkg/a': 'a' });
    expect(draftIn(join(repo, 'pkg')).project.root).toBe(repo);
    expect(draftIn(join(plain, 'pkg')).project.root).toBe(join(plain, 'pkg'));
  });

  it('gives a draft its branch, in a linked worktree too', () => {
    const repo = makeRepo();
    const linked = join(makeFolder(), 'linked');
    git(repo, 'worktree', 'add', '-b', 'topic/x', linked);
    expect([repo, linked].map((root) => draftIn(root).draft.header.branch)).toEqual([
      'main',
      'topic/x',
    ]);
  });

  it('refuses a file over the size limit without reading it', () => {
    const { root, draft } = draftOver({ 'clip.raw': '' });
    fs.truncateSync(join(root, 'clip.raw'), 5 * 1024 ** 3);
    expect(() => draft.entry('clip.raw')).toThrow(
      'is 5 GB, and a draft holds files of up to 100 MB',
    );
  });
});
