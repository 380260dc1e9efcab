import fs from 'node:fs';
import { basename, dirname, join, sep } from 'node:path';
import { describe, expect, it } from 'vitest';
import { findWorkRoots, moveToWorkFolder, workFolderOf } from '../../src/platform/work-folders.ts';
import { makeCommandFolder } from '../../src/sandbox/command-folders.ts';
import { cleanUp } from '../../src/workspace/clean-up/clean-up.ts';
import { inject } from '../support/disk-faults.ts';
import { makeFolder, readText, snapshot, writeFiles } from '../support/folders.ts';
import { isWindows } from '../support/needs.ts';

function stateWithHome() {
  const state = join(makeFolder(), 'my state');
  const home = join(state, 'projects/app-0123456789ab/home');
  writeFiles(home, { 'bin/tool': 'installed' });
  return { state, home, placing: { state, projectRoot: makeFolder() } };
}

describe('moving a folder to a plain path', () => {
  it('keeps its files, which its old path still reaches', async () => {
    const { home, placing } = stateWithHome();
    const moved = await moveToWorkFolder(home, placing);
    expect(moved).not.toContain(' ');
    expect(fs.realpathSync(home)).toBe(moved);
    expect(readText(home, 'bin/tool')).toBe('installed');
    expect(await moveToWorkFolder(home, placing)).toBe(moved);
  });

  it('loses nothing when it is cut short at any write, even if clean-up comes next', async () => {
    let halfWay = 0;
    for (let at = 1; ; at++) {
      const { state, home, placing } = stateWithHome();
      // As after a kill, no write succeeds from that one on.
      const mend = inject({ kind: 'EIO', at });
      await moveToWorkFolder(home, placing).catch(() => {});
      if (!mend().hit) break;
      if (!fs.existsSync(home)) halfWay++;

      await cleanUp({ stateFolder: state, capBytes: Infinity });
      makeCommandFolder(state, home);
      const moved = await moveToWorkFolder(home, placing);
      expect([at, fs.realpathSync(home)]).toEqual([at, moved]);
      expect(fs.readdirSync(home)).toEqual(['bin']);
      expect(readText(home, 'bin/tool')).toBe('installed');
    }
    expect(halfWay).toBeGreaterThan(0);
  });

  it('keeps what was written at the old path after a kill half way', async () => {
    const { home, placing } = stateWithHome();
    const mend = inject({ kind: 'EIO', at: /^renameSync .*home\.next$/ });
    await expect(moveToWorkFolder(home, placing)).rejects.toThrow('EIO');
    mend();
    writeFiles(home, { later: 'written since' });
    const moved = await moveToWorkFolder(home, placing);
    expect(Object.values(snapshot(moved as string)).join()).toMatch(/installed.*written since/);
  });

  it('writes nothing into a project that holds the nearest place', async () => {
    const { state, home } = stateWithHome();
    const projectRoot = dirname(state);
    const moved = await moveToWorkFolder(home, { state, projectRoot });
    expect(moved?.startsWith(projectRoot + sep)).toBe(false);
    expect(fs.readdirSync(projectRoot)).toEqual(['my state']);
  });

  it('leaves the folder as it is when no place fits', async () => {
    const { state, home, placing } = stateWithHome();
    const before = snapshot(state);
    expect(await moveToWorkFolder(home, { ...placing, maxBytes: 5 })).toBeUndefined();
    expect(snapshot(state)).toEqual(before);
  });
});

describe('a work folder', () => {
  it.skipIf(isWindows)('is private, and is given up once others can enter its holder', async () => {
    const { state, home, placing } = stateWithHome();
    const holder = dirname((await moveToWorkFolder(home, placing)) as string);
    expect(fs.statSync(holder).mode & 0o777).toBe(0o700);
    fs.chmodSync(holder, 0o777);
    expect(workFolderOf(state, home)).toBeUndefined();
    expect(dirname((await moveToWorkFolder(home, placing)) as string)).not.toBe(holder);
  });

  it.runIf(process.getuid?.() === 0)("is never put in another user's holder", async () => {
    const { state, home, placing } = stateWithHome();
    const holder = dirname((await moveToWorkFolder(home, placing)) as string);
    fs.chownSync(holder, 65534, 65534);
    expect(findWorkRoots(state)).toEqual([]);
    expect(dirname((await moveToWorkFolder(home, placing)) as string)).not.toBe(holder);
  });

  it('follows a state that is renamed, and is not shared with a copy', async () => {
    const { state, home, placing } = stateWithHome();
    const moved = await moveToWorkFolder(home, placing);
    const [renamed, copy] = [`${state} renamed`, `${state} copy`];
    const homeIn = (folder) => home.replace(state, folder);
    fs.renameSync(state, renamed);
    fs.cpSync(renamed, copy, { recursive: true, verbatimSymlinks: true });
    expect(workFolderOf(renamed, homeIn(renamed))).toBe(moved);
    expect(workFolderOf(copy, homeIn(copy))).toBeUndefined();

    await cleanUp({ stateFolder: copy, capBytes: 0 });
    expect(readText(homeIn(renamed), 'bin/tool')).toBe('installed');
  });

  it('is made again after someone has removed it', async () => {
    const { state, home, placing } = stateWithHome();
    fs.rmSync(dirname((await moveToWorkFolder(home, placing)) as string), { recursive: true });
    expect(makeCommandFolder(state, home)).toBe(home);
    const moved = (await moveToWorkFolder(home, placing)) as string;
    expect(fs.readdirSync(dirname(moved))).toEqual([basename(moved)]);
  });
});
