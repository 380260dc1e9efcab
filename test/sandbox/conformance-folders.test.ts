import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { applyDraft } from '../../src/draft/apply.ts';
import { discardChanges } from '../../src/draft/discard.ts';
import { listFolder } from '../../src/draft/tree.ts';
import { stepHistory } from '../../src/draft/undo.ts';
import { git, makeFolder, makeRepo, readText, writeFiles } from '../support/folders.ts';
import { eventually, findPairs, openBench } from '../support/sandbox.ts';

const modeOf = (root: string, path: string) =>
  (fs.statSync(join(root, path)).mode & 0o777).toString(8);
const hasModes = process.platform !== 'win32';

function makeProject() {
  const root = makeRepo({ '.gitignore': 'tmp/\n', 'src/a': 'a', 'keys/k': 'k', 'docs/only': 'o' });
  fs.chmodSync(join(root, 'keys'), 0o700);
  fs.mkdirSync(join(root, 'vacant'));
  return root;
}

describe.each(findPairs())('$name', (pair) => {
  test.runIf(hasModes).each(['without', 'with'])(
    'shows pending folders to later commands and to tools, and forgets discarded ones, %s a job',
    async (job) => {
      const { sh, start, draft, pending } = openBench(pair, makeProject());
      const look = () => sh('ls -d */; ls -ld keys src | cut -c1-10');
      const before = await look();
      if (job === 'with') await start('sleep 600');
      await sh('mkdir uploads; rmdir vacant; rm docs/only; chmod 750 src; chmod 755 keys');

      const changes = { uploads: 'added', vacant: 'deleted', src: 'modified', keys: 'modified' };
      expect(await look()).toBe('docs/\nkeys/\nsrc/\nuploads/\ndrwxr-xr-x\ndrwxr-x---\n');
      expect(pending()).toEqual({ ...changes, docs: 'modified', 'docs/only': 'deleted' });
      const names = listFolder(draft, '').map(({ name }) => name);
      expect(names).toEqual(['.gitignore', 'docs', 'keys', 'src', 'uploads']);

      await discardChanges(draft, [...Object.keys(changes), 'docs/only']);
      await sh('true');
      expect(await look()).toBe(before);
      expect(pending()).toEqual({});
    },
  );

  test.runIf(hasModes)('keeps a private folder private when a file comes back to it', async () => {
    const { root, sh, start, edit, sandbox, draft } = openBench(pair, makeProject());
    await start('sleep 600');
    await sh('rm -r keys');
    await edit('keys/new', 'n');
    await sandbox.refresh();
    await sandbox.settle();
    await applyDraft(draft);
    expect(modeOf(root, 'keys')).toBe('700');
  });

  test.runIf(hasModes)("makes files and folders under the user's umask", async () => {
    const { sh, draft, pending } = openBench(pair, makeProject());
    const usual = process.umask(0o002);
    await sh('mkdir new; touch new/a').finally(() => process.umask(usual));
    expect(pending()).toEqual({ 'new/a': 'added' });
    expect(draft.entry('new/a')).toMatchObject({ mode: 0o664 });
  });

  test("takes neither a check's folders, nor ignored ones, nor the start folder", async () => {
    const { run, sh, pending } = openBench(pair, makeProject());
    await run('mkdir reports', { activity: undefined });
    await sh('mkdir tmp; rm -r docs');
    await run('true', { startFolder: 'docs' });
    expect(await sh('ls -d */')).toBe('keys/\nsrc/\ntmp/\nvacant/\n');
    expect(pending()).toEqual({ 'docs/only': 'deleted' });
  });

  test.runIf(hasModes)('leaves alone what the user does to folders meanwhile', async () => {
    const { root, runAround, pending } = openBench(pair, makeProject());
    const meanwhile = () => {
      fs.chmodSync(join(root, 'src'), 0o700);
      fs.mkdirSync(join(root, 'mine'));
      fs.rmdirSync(join(root, 'vacant'));
    };
    await runAround('echo b > src/b', meanwhile, 'true');
    expect(pending()).toEqual({ 'src/b': 'added' });
  });

  test('brings back no folder that the user has made and removed while a job ran', async () => {
    const { root, sh, start, pending } = openBench(pair, makeProject());
    await start('sleep 600');
    writeFiles(root, { 'feat/x/f': 'f', 'private/p': 'p', 'new/.env': 'TOKEN=k3Jd9sLq0PzX' });
    fs.chmodSync(join(root, 'private'), 0o700);
    expect(await sh('cat feat/x/f')).toBe('f');
    for (const path of ['feat', 'private', 'new']) fs.rmSync(join(root, path), { recursive: true });
    await sh('true');
    await sh('true');
    expect(pending()).toEqual({});
  });

  test('brings back no folder that the user removes during a command', async () => {
    const { root, runAround, pending } = openBench(pair, makeProject());
    const remove = () => fs.rmSync(join(root, 'src'), { recursive: true });
    await runAround('touch src/t; rm src/t', remove, 'true');
    expect(pending()).toEqual({});
  });

  test.runIf(hasModes && process.getuid?.() !== 0 && pair.view === 'clone')(
    'never takes a folder that it cannot read for an empty one',
    async () => {
      const root = makeProject();
      fs.mkdirSync(join(root, 'src/closed'), 0);
      const { sh, pending } = openBench(pair, root);
      await sh('rm -r src');
      expect(pending()).toEqual({ 'src/a': 'deleted' });
    },
  );

  test.runIf(hasModes && process.getuid?.() !== 0)(
    'says that apply cannot write to a read-only folder',
    async () => {
      const root = makeProject();
      fs.chmodSync(join(root, 'src'), 0o555);
      const { notes } = await openBench(pair, root).run('chmod u+w src; touch src/b');
      expect(notes).toEqual([expect.stringMatching(/^Read-only in the project.*: src\/\.$/)]);
    },
  );

  test('renames a folder in one step, also in a job, and refuses what the system refuses', async () => {
    const { sh, start, run, sandbox, pending } = openBench(pair, makeProject());
    expect((await run('mv -T src docs')).code).not.toBe(0);
    expect(pending()).toEqual({});

    const job = await start('mv src lib && echo moved; sleep 600');
    await eventually(() => expect(job.readOutput()).toBe('moved\n'));
    await sandbox.settle();
    expect(await sh('ls -A . lib | grep -v git')).toBe('.:\ndocs\nkeys\nlib\nvacant\n\nlib:\na\n');
    expect(pending()).toEqual({ 'src/a': 'deleted', 'lib/a': 'added' });
  });

  test.runIf(pair.view === 'overlay')('renames with links, odd names and open files', async () => {
    const root = makeRepo({ 'a b/é\n/x': 'x', 'a b/log': '' });
    fs.symlinkSync('nowhere', join(root, 'a b/link'));
    const { sh, run, text, draft } = openBench(pair, root);
    await sh(`exec 3>> 'a b/log'; git mv 'a b/' c; echo later >&3`);
    expect([text('c/é\n/x'), text('c/log')]).toEqual(['x', 'later\n']);
    expect(draft.entry('c/link')).toEqual({ kind: 'symlink', target: 'nowhere' });
    expect(git(root, 'status', '--porcelain')).toBe('?? "a b/link"\n');

    // The program that makes it possible changes nothing else about a command.
    expect((await run('kill -SEGV $$')).code).toBe(139);
    expect(
      await sh('env | grep -cE "PERL|RENAMES"; ls -l /proc/self/fd | grep -c anon_inode; true'),
    ).toBe('0\n0\n');
  });
});

describe('applying a folder', () => {
  const open = () => openBench(findPairs()[0], makeFolder({ 'docs/only': 'o' }));

  test('is a conflict where the user has put a file', async () => {
    const { root, sh, draft } = open();
    await sh('mkdir -p uploads/small');
    writeFiles(root, { uploads: 'mine' });
    await expect(applyDraft(draft)).rejects.toThrow('uploads');
    expect(readText(root, 'uploads')).toBe('mine');
  });

  test('that was left empty does not bring it back after the user has removed it', async () => {
    const { root, sh, draft } = open();
    await sh('rm docs/only');
    fs.rmSync(join(root, 'docs'), { recursive: true });
    await applyDraft(draft);
    expect(fs.readdirSync(root)).toEqual([]);
  });

  test.runIf(hasModes)('keeps it private where the user has made it too', async () => {
    const { root, sh, draft } = open();
    await sh('mkdir -m 700 keys; touch keys/k');
    fs.mkdirSync(join(root, 'keys'));
    await applyDraft(draft);
    expect(modeOf(root, 'keys')).toBe('700');
  });

  test('and undoing it removes no file that the user has put there', async () => {
    const { root, sh, draft } = open();
    await sh('mkdir uploads');
    await applyDraft(draft);
    writeFiles(root, { 'uploads/photo': 'mine' });
    const { notes } = await stepHistory(draft, 'undo');
    expect(notes).toEqual(['Not removed, being in use or not empty: uploads.']);
    expect(readText(root, 'uploads/photo')).toBe('mine');
  });

  test.runIf(hasModes)(
    'comes with any one of its files, so that none is ever exposed',
    async () => {
      const { root, sh, draft, pending } = open();
      await sh('mkdir -m 700 vault; touch vault/a vault/b');
      await applyDraft(draft, { paths: ['vault/a'] });
      expect(modeOf(root, 'vault')).toBe('700');
      expect(pending()).toEqual({ 'vault/b': 'added' });
    },
  );
});
