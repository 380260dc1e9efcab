import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { makeFolder, snapshot } from '../support/folders.ts';
import {
  CLONE_BUBBLEWRAP,
  CLONE_HOST,
  hasOverlay,
  OVERLAY_BUBBLEWRAP,
  openBench,
} from '../support/sandbox.ts';

const AUTO = { runner: 'auto', view: { kind: 'auto' } } as const;

function breakBubblewrap() {
  const script = '#!/bin/sh\necho "bwrap: setting up uid map: Permission denied" >&2; exit 1';
  const folder = makeFolder({ bwrap: script });
  fs.chmodSync(join(folder, 'bwrap'), 0o755);
  vi.stubEnv('PATH', `${folder}:${process.env.PATH}`);
}

test('costs nothing until a command runs', async () => {
  const { sandbox, state, draft } = openBench(CLONE_HOST, makeFolder({ a: '1' }));
  const before = snapshot(state);
  await Promise.all([sandbox.collect(), sandbox.refresh(), sandbox.settle()]);
  expect(await sandbox.ignoredOutput()).toEqual([]);
  expect(snapshot(state)).toEqual(before);
  expect(fs.readdirSync(draft.folder)).toEqual(['log.jsonl']);
});

test('refuses the overlay view with a runner that cannot mount one', async () => {
  const { run } = openBench({ ...CLONE_HOST, view: 'overlay' }, makeFolder());
  await expect(run('true')).rejects.toThrow('it needs the bubblewrap runner, not host');
});

describe.runIf(process.platform === 'linux')('a bubblewrap that does not work', () => {
  test('is an error with its cause and fix when it was asked for by name', async () => {
    breakBubblewrap();
    const { run, pending } = openBench(CLONE_BUBBLEWRAP, makeFolder());
    await expect(run('touch a')).rejects.toMatchObject({
      message: expect.stringContaining('setting up uid map: Permission denied'),
      hint: expect.stringContaining('sudo'),
    });
    expect(pending()).toEqual({});
  });

  test('makes `auto` say why it fell back to the host', async () => {
    breakBubblewrap();
    const { sandbox } = openBench(CLONE_HOST, makeFolder(), { settings: AUTO });
    expect(await sandbox.isolation()).toMatchObject({
      runner: 'host',
      view: 'clone',
      isJail: false,
      notes: [
        expect.stringMatching(/^Not using bubblewrap: .*uid map.*sudo/),
        expect.stringMatching(/^Not using docker: /),
        expect.stringContaining('no jail'),
      ],
    });
  });
});

describe.runIf(hasOverlay())('where overlays work', () => {
  test('`auto` takes one, and notices when bubblewrap is replaced by one that fails', async () => {
    const first = openBench(CLONE_HOST, makeFolder(), { settings: AUTO });
    const isolation = await first.sandbox.isolation();
    expect(isolation).toMatchObject({ runner: 'bubblewrap', view: 'overlay', notes: [] });

    breakBubblewrap();
    await expect(first.run('true')).rejects.toThrow('uid map');
    expect((await first.another().sandbox.isolation()).runner).toBe('host');
  });

  test("`auto` takes a clone, less Hamster's folder, when that is inside the project", async () => {
    const root = makeFolder({ a: '1', 'state/key': 'planted' });
    const { sandbox, sh } = openBench(CLONE_HOST, root, {
      settings: AUTO,
      state: join(root, 'state'),
    });
    expect(await sandbox.isolation()).toMatchObject({
      view: 'clone',
      notes: [expect.stringContaining('inside the project')],
    });
    expect(await sh('ls')).toBe('a\n');
  });

  test("lets Vite replace its cache folder, which it does by renaming the project's", async () => {
    const root = makeFolder({ 'node_modules/.vite/deps/a': 'cached' });
    const { sh, pending } = openBench(OVERLAY_BUBBLEWRAP, root);
    await sh(`cd node_modules/.vite; node -e 'fs.renameSync("deps", "old")'; mkdir deps`);
    expect(await sh('cd node_modules/.vite; cat old/a; ls deps')).toBe('cached');
    expect(pending()).toEqual({});
  });

  test('sets output aside, with a notice, when the other view made it', async () => {
    const first = openBench(OVERLAY_BUBBLEWRAP, makeFolder());
    await first.sh('mkdir dist; touch dist/a kept');
    const second = first.another({ draft: first.draft, settings: { view: { kind: 'clone' } } });
    expect(await second.sh('ls')).toBe('kept\n');
    expect(second.notices).toEqual([expect.stringContaining('dist/')]);
  });
});
