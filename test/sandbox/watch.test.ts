import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { applyDraft, findConflicts } from '../../src/draft/apply.ts';
import { startActivity } from '../../src/draft/history.ts';
import { makeFolder, readText, saveByRename, snapshot, writeFiles } from '../support/folders.ts';
import { CLONE_HOST, eventually, openBench } from '../support/sandbox.ts';
import { seeded } from '../support/seeded.ts';

const FILES = { 'a/one': '1\n', 'a/deep/two': '2\n', 'b/three': '3\n', 'c/d/four': '4\n' };

afterEach(() => void vi.restoreAllMocks());

/** A clone in which all commands belong to one turn. */
function openTurn(files: Record<string, string> = FILES) {
  const bench = openBench(CLONE_HOST, makeFolder(files));
  const activity = startActivity('turn', 'Work');
  async function sh(command: string) {
    const { code, output } = await bench.run(command, { activity });
    expect(code, output).toBe(0);
    return output;
  }
  return { ...bench, activity, sh };
}

/** Has the watchers of both trees drop each event for which `isDropped` says so. */
function dropEvents(isDropped = () => true) {
  const watch = fs.watch as any;
  const dropped = { count: 0 };
  vi.spyOn(fs, 'watch').mockImplementation(((path, options, listener) => {
    if (!listener) return watch(path, options);
    return watch(path, options, (...event) => (isDropped() ? dropped.count++ : listener(...event)));
  }) as any);
  return dropped;
}

describe("a turn's later commands", () => {
  test('look only into the folders that have changed', async () => {
    const { root, sh, pending } = openTurn({ ...FILES, 'c/still/a.js': '' });
    await sh('true');
    await sh('true');
    const calls = [vi.spyOn(fs, 'readdirSync'), vi.spyOn(fs, 'lstatSync')];
    saveByRename(root, 'b/three', 'saved\n');
    expect(await sh('cat b/three; echo more >> a/deep/two')).toBe('saved\n');
    expect(pending()).toEqual({ 'a/deep/two': 'modified' });

    const paths = calls.flatMap(({ mock }) => mock.calls.map(([path]) => String(path)));
    expect(paths.filter((path) => /[\\/]deep$/.test(path))).not.toEqual([]);
    expect(paths.filter((path) => /[\\/]still/.test(path))).toEqual([]);
  });

  test('see into folders that were moved in, replaced or made in one go', async () => {
    const { root, sh, pending } = openTurn();
    await sh('true');
    fs.renameSync(makeFolder({ 'x/y/new': 'moved in\n' }), join(root, 'e'));
    fs.renameSync(join(root, 'c'), join(root, 'f'));
    writeFiles(root, { 'c/d/four': 'again\n' });
    expect(await sh('cat e/x/y/new f/d/four c/d/four')).toBe('moved in\n4\nagain\n');

    writeFiles(root, { 'e/x/y/new': 'e\n', 'f/d/four': 'f\n', 'c/d/four': 'c\n' });
    expect(await sh('cat e/x/y/new f/d/four c/d/four; echo >> e/x/y/new')).toBe('e\nf\nc\n');
    expect(pending()).toEqual({ 'e/x/y/new': 'modified' });
  });

  test('do not see a secret file that has just been made', async () => {
    const { root, sh } = openTurn();
    await sh('true');
    writeFiles(root, { 'c/d/.env': 'TOKEN=k3Jd9sLq0PzX\n', 'new/er/.env': 'A=q8Wm2xLp0TzR\n' });
    expect(await sh('find . -name .env')).toBe('');
  });

  test("see the user's saves while a job runs", async () => {
    const { root, sh, start, activity } = openTurn();
    await start('sleep 600', { activity });
    writeFiles(root, { 'c/d/four': 'saved\n', 'c/new/five': '5\n' });
    fs.rmSync(join(root, 'a'), { recursive: true });
    expect(await sh('cat c/d/four c/new/five; ls')).toBe('saved\n5\nb\nc\n');
  });

  test('go on after another process has used the draft', async () => {
    const { sh, another, draft, pending } = openTurn();
    await sh('echo first > b/three');
    expect(await another({ draft }).sh('cat b/three; echo other > a/one')).toBe('first\n');
    expect(await sh('cat a/one; rm c/d/four')).toBe('other\n');
    expect(Object.keys(pending()).sort()).toEqual(['a/one', 'b/three', 'c/d', 'c/d/four']);
  });
});

describe('a dropped event', () => {
  const WRITES = 'echo new > a/deep/two; rm b/three; mkdir c/d/e';
  const ALL = { 'a/deep/two': 'modified', b: 'modified', 'b/three': 'deleted', 'c/d/e': 'added' };

  test.each(['collect', 'settle', 'close'] as const)('is made good by %s', async (how) => {
    dropEvents();
    const { sh, sandbox, pending, notices } = openTurn();
    await sh(WRITES);
    await sh('true');
    expect(pending()).toEqual({});
    await sandbox[how]();
    expect(pending()).toEqual(ALL);
    expect(notices).toEqual([expect.stringContaining('An earlier command also changed')]);
  });

  test('is made good by the next process, if this one dies', async () => {
    dropEvents();
    const { sh, another, draft, pending } = openTurn();
    await sh(WRITES);
    await another({ draft }).sandbox.collect();
    expect(pending()).toEqual(ALL);
  });

  test("neither goes to a check nor lets a check's writes in", async () => {
    dropEvents();
    const { root, sh, run, sandbox, pending } = openTurn();
    await sh(WRITES);
    writeFiles(root, { 'a/one': 'saved\n' });
    const check = await run('cat a/one; echo x > c/d/four', { activity: undefined, isCheck: true });
    expect(check.output).toBe('saved\n');
    await sh('true');
    await sandbox.settle();
    expect(pending()).toEqual(ALL);
  });

  test('lets no save or edit replace what a command wrote', async () => {
    let isDeaf = true;
    dropEvents(() => isDeaf);
    const { root, sh, edit, draft, text } = openTurn();
    await sh('echo command > a/deep/two; echo command > c/d/five; echo command > b/new');
    isDeaf = false;
    writeFiles(root, { 'a/deep/two': 'user\n' });
    await edit('b/three', 'edited\n');
    await sh('true');
    expect([text('a/deep/two'), text('b/new')]).toEqual(['command\n', 'command\n']);
    expect(findConflicts(draft).map(({ path }) => path)).toEqual(['a/deep/two']);

    isDeaf = true;
    fs.rmSync(join(root, 'c'), { recursive: true });
    await sh('true');
    expect(text('c/d/five')).toBe('command\n');
  });

  test.each(['this', 'another'])(
    'never lets an earlier write replace a later edit, in %s process',
    async (which) => {
      dropEvents();
      const { sh, edit, draft, text, sandbox, another } = openTurn();
      await sh('echo command > a/deep/two');
      await edit('a/deep/two', 'edited\n');
      await (which === 'this' ? sandbox : another({ draft }).sandbox).collect();
      expect([text('a/deep/two'), findConflicts(draft)]).toEqual(['edited\n', []]);
    },
  );

  test('never lets a command that saw an old version overwrite a save', async () => {
    dropEvents();
    const { root, sh, sandbox, draft } = openTurn();
    await sh('true');
    writeFiles(root, { 'c/d/four': 'saved\n' });
    await sh('echo more >> c/d/four');
    await sandbox.settle();
    await expect(applyDraft(draft)).rejects.toThrow('conflict');
    expect(readText(root, 'c/d/four')).toBe('saved\n');
  });

  test('changes nothing in what random commands leave', async () => {
    const path = fc.constantFrom(
      'a',
      'a/one',
      'a/deep',
      'a/deep/two',
      'b',
      'b/x',
      'c/d',
      'c/d/four',
    );
    const verbs = ['echo x >> $1', 'rm -r $1', 'mkdir -p $1', 'mv $1 $2', 'cp -R $1 copy'];
    const step = fc
      .tuple(fc.constantFrom(...verbs), path, path)
      .map(([verb, one, two]) => `(${verb.replace('$1', one).replace('$2', two)}) 2>&- || true`);
    const drops = fc.infiniteStream(fc.boolean());
    let total = 0;
    const property = fc.asyncProperty(
      fc.array(step, { minLength: 4 }),
      drops,
      async (steps, at) => {
        const dropped = dropEvents(() => at.next().value);
        const [{ root, sh, sandbox, draft }, twin] = [openTurn(), makeFolder(FILES)];
        for (const command of steps) {
          execFileSync('sh', ['-c', command], { cwd: twin });
          await sh(command);
        }
        await sandbox.close();
        vi.restoreAllMocks();
        await applyDraft(draft);
        expect(snapshot(root)).toEqual(snapshot(twin));
        total += dropped.count;
      },
    );
    await fc.assert(property, seeded(25));
    expect(total).toBeGreaterThan(0);
  }, 3_600_000);
});

describe('a watch that fails', () => {
  const QUEUE = '/proc/sys/fs/inotify/max_queued_events';
  const queueSize = fs.existsSync(QUEUE) ? Number(fs.readFileSync(QUEUE, 'utf8')) : Infinity;

  test.runIf(queueSize < 100_000)("misses nothing when the kernel's queue overflows", async () => {
    const { root, sh, pending } = openTurn();
    await sh('true');
    // No event is read while this runs, so those of the last write find the queue full.
    for (let count = 0; count <= queueSize; count++) {
      fs.utimesSync(join(root, count % 2 ? 'a/one' : 'b/three'), count, count);
    }
    writeFiles(root, { 'c/d/four': 'saved\n' });
    await new Promise((resolve) => setImmediate(() => setImmediate(resolve)));
    expect(await sh('cat c/d/four; echo x > a/deep/two')).toBe('saved\n');
    expect(pending()).toEqual({ 'a/deep/two': 'modified' });
  });

  test('misses nothing when the system says that events were lost', async () => {
    const watch = vi.spyOn(fs, 'watch');
    const { root, sh } = openTurn();
    await sh('true');
    const index = watch.mock.calls.findIndex(([path]) => String(path).startsWith(root));
    for (const { value } of watch.mock.results.slice(index)) value.close();
    writeFiles(root, { 'c/d/four': 'saved\n' });
    (watch.mock.calls[index] as any)[2]('change', null);
    expect(await sh('cat c/d/four')).toBe('saved\n');
  });

  test('gives way to a full comparison when the system has no watches left', async () => {
    vi.spyOn(fs, 'watch').mockImplementation(() => {
      throw Object.assign(new Error('No watches left'), { code: 'ENOSPC' });
    });
    const { root, sh, pending } = openTurn();
    await sh('echo x > a/deep/two');
    expect(pending()).toEqual({ 'a/deep/two': 'modified' });
    writeFiles(root, { 'c/d/four': 'saved\n' });
    expect(await sh('cat c/d/four')).toBe('saved\n');
  });
});

test('the first copy holds up no read or edit', async () => {
  const bench = openBench(CLONE_HOST, makeFolder({ ...FILES, large: Buffer.alloc(5_000_000) }));
  let goOn = () => {};
  const held = new Promise<void>((resolve) => {
    goOn = resolve;
  });
  const copy = fs.promises.copyFile;
  const spy = vi.spyOn(fs.promises, 'copyFile').mockImplementation(async (...args) => {
    await held;
    return copy(...args);
  });
  const copied = bench.sandbox.warmUp();
  await eventually(() => expect(spy).toHaveBeenCalled());

  // What every tool call does, around an edit.
  await bench.sandbox.collect({ isQuick: true });
  await bench.sandbox.secrets.findMask();
  await bench.edit('a/one', 'edited\n');
  await bench.sandbox.refresh();
  goOn();
  await copied;
  expect(await bench.sh('cat a/one; wc -c < large')).toMatch(/^edited\n *5000000\n$/);
});
