import fs from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { findConflicts } from '../../src/draft/apply.ts';
import { mayBeHalfWritten } from '../../src/draft/files/signature.ts';
import { MARGIN_MS } from '../../src/sandbox/views/clone/unchanged-folders.ts';
import { Redirect } from '../../src/sandbox/views/redirect.ts';
import { makeFolder, writeFiles } from '../support/folders.ts';
import { CLONE_HOST, eventually, openBench } from '../support/sandbox.ts';

/** Git Bash would otherwise give `/c/…`. */
const PWD = process.platform === 'win32' ? 'pwd -W' : 'pwd';

test('is reused by the next draft, and copies only what has changed', async () => {
  const root = makeFolder({ same: 's', changed: '1', gone: 'g', edited: 'e' });
  const first = openBench(CLONE_HOST, root);
  await first.sandbox.warmUp();
  const folder = (await first.sh(`${PWD}; echo more >> edited; touch added`)).trim();
  const copiedAt = fs.statSync(join(folder, 'same')).ctimeMs;
  expect(fs.statSync(join(folder, 'same')).nlink).toBe(1);

  writeFiles(root, { changed: '2', 'new/file': 'n' });
  fs.rmSync(join(root, 'gone'));
  expect(await first.another().sh(`${PWD}; ls; cat changed edited new/file`)).toBe(
    `${folder}\nchanged\nedited\nnew\nsame\n2en`,
  );
  expect(fs.statSync(join(folder, 'same')).ctimeMs).toBe(copiedAt);
});

describe('the manifest', () => {
  const longName = (number: number) => `${'é'.repeat(60)}${'n'.repeat(100)}${number}`;
  const many = Array.from({ length: 1500 }, (_, number) => [`many/${longName(number)}`, '']);

  async function copied(files: Record<string, string>) {
    const bench = openBench(CLONE_HOST, makeFolder({ ...files, 'z/kept': 'k', 'z/saved': '1' }));
    const tree = (await bench.sh(PWD)).trim();
    const place = join(tree, '../..');
    const packs = () => fs.readdirSync(place).filter((name) => name.endsWith('.pack'));
    return { ...bench, tree, place, packs };
  }

  async function expectItKnowsTheFiles({ root, tree, sh, pending }) {
    const copiedAt = fs.statSync(join(tree, 'z/kept')).ctimeMs;
    writeFiles(root, { 'z/saved': '2' });
    expect(await sh('cat z/saved; rm z/saved')).toBe('2');
    expect(pending()).toEqual({ 'z/saved': 'deleted' });
    expect(fs.statSync(join(tree, 'z/kept')).ctimeMs).toBe(copiedAt);
  }

  test('keeps its pack through small changes, and replaces it after large ones', async () => {
    const bench = await copied(Object.fromEntries(many));
    const first = bench.packs();
    expect(first).toHaveLength(1);
    await expectItKnowsTheFiles(bench);
    expect(bench.packs()).toEqual(first);

    writeFiles(bench.root, { [many[0][0]]: 'saved' });
    await expectItKnowsTheFiles({ ...bench, ...bench.another() });
    expect(bench.packs()).toHaveLength(1);
    expect(bench.packs()).not.toEqual(first);
  });

  test('has no pack for a small project', async () => {
    const bench = await copied({});
    expect(bench.packs()).toEqual([]);
    await expectItKnowsTheFiles(bench);
  });

  test.each([
    ['cut short', (bytes: Buffer) => bytes.subarray(0, 10)],
    ['zeroed', (bytes: Buffer) => bytes.fill(0)],
  ])('is set aside if its pack is %s, and the project is copied again', async (_, damage) => {
    const { place, packs, sh, pending } = await copied(Object.fromEntries(many));
    const pack = join(place, packs()[0]);
    fs.writeFileSync(pack, damage(fs.readFileSync(pack)));
    await expect(sh('true')).rejects.toThrow(
      /has changed\. It is kept as .*manifest\.json\.damaged/,
    );
    expect(await sh('cat z/kept')).toBe('k');
    expect(pending()).toEqual({});
  });
});

describe('once its folders have been quiet for a while', () => {
  afterEach(() => vi.restoreAllMocks());

  /** Until all in these trees is old enough for the next scan to take it as unchanged. */
  function untilOld(...trees: string[]) {
    const files = trees.flatMap((tree) =>
      ['.', ...fs.readdirSync(tree, { recursive: true, encoding: 'utf8' })].map((it) =>
        join(tree, it),
      ),
    );
    const newest = Math.max(...files.map((file) => fs.lstatSync(file).ctimeMs));
    return eventually(() => expect(Date.now() - MARGIN_MS).toBeGreaterThan(newest));
  }

  async function settled(files: Record<string, string>) {
    const bench = openBench(CLONE_HOST, makeFolder(files));
    const folder = (await bench.sh(PWD)).trim();
    await untilOld(bench.root, folder);
    await bench.sh('true');
    return { ...bench, folder };
  }

  test.runIf(process.platform === 'linux')('lists only those that have changed', async () => {
    const { root, sh, pending } = await settled({ 'a/x': '1', 'b/x': '1', 'quiet/x': '1' });
    fs.writeFileSync(join(root, 'a/x'), '2');
    const listings = vi.spyOn(fs, 'readdirSync');
    expect(await sh('cat a/x; printf 2 > b/x')).toBe('2');
    expect(pending()).toEqual({ 'b/x': 'modified' });
    expect(listings.mock.calls.filter(([path]) => String(path).endsWith('quiet'))).toEqual([]);
  });

  test.runIf(process.platform === 'linux')('passes them by though another has gone', async () => {
    const { root, sh } = await settled({
      'gone/in/x': '1',
      'now a file/x': '1',
      'a\nquiet/x': '1',
    });
    for (const name of ['gone', 'now a file']) fs.rmSync(join(root, name), { recursive: true });
    writeFiles(root, { 'now a file': 'file' });
    const listings = vi.spyOn(fs, 'readdirSync');
    expect(await sh('cat now*; [ ! -e gone ]')).toBe('file');
    expect(listings.mock.calls.filter(([path]) => String(path).endsWith('quiet'))).toEqual([]);
  });

  test('copies again a large file whose save may not have ended, and then trusts it', async () => {
    const { root, sh, draft } = await settled({ 'a/large': '' });
    const large = join(root, 'a/large');
    const maySaveGoOn = () => mayBeHalfWritten(fs.statSync(large));
    // A slow machine may take the copy too late, and then the file is saved again.
    await eventually(async () => {
      fs.truncateSync(large, 10_000_000);
      await untilOld(root);
      await sh('true');
      expect(maySaveGoOn()).toBe(true);
    });
    await eventually(() => expect(maySaveGoOn()).toBe(false));
    await sh('echo short > a/large');
    expect(findConflicts(draft)).toEqual([]);
  });

  test('sees folders change places, in the project and in a command', async () => {
    const { root, sh, text } = await settled({ 'a/in/x': 'a', 'b/in/x': 'b', 'c/in/x': 'c' });
    fs.rmSync(join(root, 'a'), { recursive: true });
    fs.renameSync(join(root, 'b'), join(root, 'a'));
    expect(await sh('cat a/in/x; mv a t; mv c a; mv t c')).toBe('b');
    expect([text('a/in/x'), text('c/in/x')]).toEqual(['c', 'b']);
  });

  test("follows the settings, and gives back what another draft's layer kept out", async () => {
    const first = await settled({ 'a/x': 'x', 'a/y': 'y', 'b/.env': 'A=1', '.gitignore': '.env' });
    await first.edit('a/x', undefined);
    await first.sh('true');
    await untilOld(first.root, first.folder);
    await first.sh('true');
    expect(await first.another().sh('cat a/x; ls -A b')).toBe('x');
    expect(await first.another({ settings: { reveal: ['b/.env'] } }).sh('ls -A b')).toBe('.env\n');
  });

  test('collects an edit that was made in it by hand', async () => {
    const { folder, sandbox, sh, text } = await settled({ 'a/x': '1' });
    fs.writeFileSync(join(folder, 'a/x'), '2');
    await untilOld(folder);
    await sandbox.warmUp();
    await sh('true');
    expect(text('a/x')).toBe('2');
  });

  test('sees a save though the clock has been set back', async () => {
    const { root, sh } = await settled({ 'a/x': '1' });
    const now = Date.now;
    const clock = vi.spyOn(Date, 'now').mockImplementation(() => now() + 3_600_000);
    await sh('true');
    clock.mockRestore();
    fs.writeFileSync(join(root, 'a/x'), '2');
    expect(await sh('cat a/x')).toBe('2');
  });
});

test('is repaired, with nothing pending, when files vanish from it between commands', async () => {
  const { sh, pending } = openBench(CLONE_HOST, makeFolder({ a: 'a', 'd/b': 'b' }));
  const folder = (await sh(PWD)).trim();
  fs.rmSync(join(folder, 'd'), { recursive: true });
  writeFiles(folder, { stray: '' });
  expect(await sh('cat a d/b; ls')).toBe('aba\nd\n');
  fs.rmSync(folder, { recursive: true });
  expect(await sh('cat a d/b')).toBe('ab');
  expect(pending()).toEqual({});
});

test('lists what it leaves out, once, and never records that as deleted', async () => {
  const root = makeFolder({ 'clip.raw': '', 'data/big': '', 'deep/er/.env': 'A=1', a: '' });
  fs.truncateSync(join(root, 'clip.raw'), 5 * 1024 ** 3);
  fs.symlinkSync('..', join(root, 'up'));
  const settings = { view: { exclude: ['data/'] } };
  const { sh, pending, notices } = openBench(CLONE_HOST, root, { settings });
  expect(await sh('find . ! -type d')).toBe('./a\n');
  await sh('rm -r ./*');
  expect(pending()).toEqual({ a: 'deleted' });
  expect(notices).toEqual([
    expect.stringMatching(/clip\.raw \(over view\.maxFileMb\), up \(a link/),
  ]);
});

test("points a fork's output at the clone that the fork has, not the one that made it", async () => {
  const first = openBench(CLONE_HOST, makeFolder({ code: 'first' }), {
    state: join(makeFolder(), 'App Support'),
  });
  await first.sh(`mkdir .venv; ln -s "$PWD/code" .venv/link; ${PWD} > .venv/a.pth`);
  const fork = first.another({ draft: first.draft.fork() });
  await first.sandbox.shareOutputWith(fork.draft);
  await fork.edit('code', 'fork');
  await first.start('sleep 60');
  expect(await fork.sh('cat .venv/link "$(cat .venv/a.pth)/code"')).toBe('forkfork');
});

test('redirects a shebang to a folder with a space in its name, and back', () => {
  const redirect = new Redirect('/code/app', '/Application Support/app');
  const script = Buffer.from('#!/code/app/.venv/bin/python -E\n/code/app2 /old/code/app\n');
  const redirected = redirect.content('bin/tool', script) ?? Buffer.alloc(0);
  expect(redirected.toString()).toBe(
    '#!/usr/bin/env -S "/Application Support/app/.venv/bin/python" -E\n/code/app2 /old/code/app\n',
  );
  expect(redirect.reversed().content('bin/tool', redirected)).toEqual(script);
  expect(redirect.content('README', Buffer.from('/code/app'))).toBeUndefined();
});
