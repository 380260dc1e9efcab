/** A project is renamed, copied, restored or replaced, and its state goes only where it belongs. */

import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { setTaskStatus } from '../../src/briefs/write/save.ts';
import { configFilesOf, peekRecord, stateFolderOf } from '../../src/config/known-projects.ts';
import { loadSettings } from '../../src/config/load-settings.ts';
import { saveProjectSetting } from '../../src/config/save-settings.ts';
import { trustFile } from '../../src/config/trust.ts';
import { applyDraft } from '../../src/draft/apply.ts';
import { Draft } from '../../src/draft/draft.ts';
import { currentDraft, listDrafts, makeCurrent } from '../../src/draft/drafts.ts';
import { Project } from '../../src/draft/project.ts';
import { recoverProject } from '../../src/draft/transaction/recovery.ts';
import { adoptDrafts } from '../../src/operations/adopt.ts';
import { identifyProcess } from '../../src/platform/process-identity.ts';
import { PermissionRules } from '../../src/tools/permission/rules.ts';
import { cleanUp } from '../../src/workspace/clean-up/clean-up.ts';
import { DAY_MS } from '../../src/workspace/clean-up/item.ts';
import { dismissOffers, findOffers } from '../../src/workspace/moved-project.ts';
import { openSetup } from '../../src/workspace/setup.ts';
import { beforeEachWrite, fault } from '../support/disk-faults.ts';
import { type Edits, editDraft, pendingPaths, shown } from '../support/drafts.ts';
import { git, makeFolder, makeRepo, readText, snapshot, writeFiles } from '../support/folders.ts';

const SETTINGS = join('.hamster', 'config.json');
const FILES = { 'a.txt': 'old', 'b.txt': 'old', [SETTINGS]: '{ "runner": "host" }' };
const OTHER_FILES = { ...FILES, 'a.txt': 'other', 'b.txt': 'other' };
const EVERYTHING = { pending: ['a.txt'], rules: ['a rule'], reveal: ['.env'], runner: 'host' };
const NOTHING = { pending: [], rules: [], reveal: [], runner: 'auto' };

afterEach(() => {
  vi.restoreAllMocks();
  vi.useRealTimers();
});

/** A folder's birth time comes from a coarse clock. This waits until that clock has moved on. */
function nextTick() {
  const probe = join(makeFolder(), 'probe');
  const touch = () => {
    fs.writeFileSync(probe, 'x');
    return fs.statSync(probe).mtimeMs;
  };
  for (const start = touch(); touch() <= start + 1; );
}

/** A home, and a place for projects. Its first project, `app`, has one of everything. */
async function setUp({ isGit = true, edits = { 'a.txt': 'new' } as Edits } = {}) {
  const [base, home] = [makeFolder(), makeFolder()];
  const folders = { config: home, state: home };
  const at = (name: string) => join(base, name);
  const open = (name: string) => openSetup({ cwd: at(name), env: { HAMSTER_HOME: home } });
  const move = (from: string, to: string) => fs.renameSync(at(from), at(to));
  const copy = (from: string, to: string) =>
    fs.cpSync(at(from), at(to), { recursive: true, preserveTimestamps: true });
  const remove = (name: string) => fs.rmSync(at(name), { recursive: true });
  const create = (name: string, files: Record<string, string> = OTHER_FILES) => {
    nextTick();
    fs.renameSync(isGit ? makeRepo(files) : makeFolder(files), at(name));
  };
  async function work(name: string, changes: Edits) {
    const draft = Draft.create((await open(name)).project);
    await editDraft(draft, changes);
    makeCurrent(draft);
    return draft;
  }
  async function stateAt(name: string) {
    const { project, settings } = await open(name);
    const pending = listDrafts(project).drafts.flatMap(pendingPaths).sort();
    const { reveal, runner } = settings;
    return { pending, rules: new PermissionRules(project).list(), reveal, runner };
  }
  const offersAt = async (name: string) =>
    (await open(name)).notices.filter((notice) => notice.includes('--adopt'));
  const adopt = async (name: string, path?: string) => adoptDrafts(await open(name), path);

  create('app', FILES);
  const draft = await work('app', edits);
  await new PermissionRules(draft.project).add(['a rule']);
  saveProjectSetting(folders, at('app'), 'reveal', ['.env']);
  trustFile(folders, join(at('app'), SETTINGS));
  const tools = { at, open, move, copy, remove, create, work, stateAt, offersAt, adopt };
  return { ...tools, home, folders, draft };
}

type World = Awaited<ReturnType<typeof setUp>>;

/** Changes what the disk says of each folder. */
function distortStats(change: (stats: fs.BigIntStats) => object) {
  const { statSync } = fs;
  vi.spyOn(fs, 'statSync').mockImplementation(((path: string, options: fs.StatSyncOptions) => {
    const stats = statSync(path, options) as fs.BigIntStats | undefined;
    return stats && options?.bigint ? Object.assign(stats, change(stats)) : stats;
  }) as never);
}

describe.each([true, false])('a renamed project (in git: %s)', (isGit) => {
  it('keeps all that it had, is told so once, and has nothing written into it', async () => {
    const { at, open, move, stateAt } = await setUp({ isGit });
    const before = snapshot(at('app'));
    move('app', 'renamed');
    expect((await open('renamed')).notices).toEqual([expect.stringContaining(at('app'))]);
    expect((await open('renamed')).notices).toEqual([]);
    expect(await stateAt('renamed')).toEqual(EVERYTHING);
    expect(snapshot(at('renamed'))).toEqual(before);

    await applyDraft(currentDraft((await open('renamed')).project) as Draft);
    expect(readText(at('renamed'), 'a.txt')).toBe('new');
  });

  it('leaves nothing to a stranger that opens first at its old path', async () => {
    const { at, folders, move, create, work, stateAt } = await setUp({ isGit });
    move('app', 'renamed');
    create('app');
    const { settings } = loadSettings({ projectRoot: at('app'), folders, env: {} });
    expect(settings).toMatchObject({ reveal: [], runner: 'auto' });
    expect(await stateAt('app')).toEqual(NOTHING);
    await work('app', { own: 'own' });
    expect(await stateAt('renamed')).toEqual(EVERYTHING);
    expect(await stateAt('app')).toEqual({ ...NOTHING, pending: ['own'] });
  });

  it('can swap names with another, and back', async () => {
    const { move, create, work, stateAt } = await setUp({ isGit });
    create('other');
    await work('other', { own: 'own' });
    for (const [first, second] of [
      ['other', 'app'],
      ['app', 'other'],
    ]) {
      move('app', 'spare');
      move('other', 'app');
      move('spare', 'other');
      expect(await stateAt(first)).toEqual(EVERYTHING);
      expect(await stateAt(second)).toEqual({ ...NOTHING, pending: ['own'] });
    }
  });

  it('is told from its copy', async () => {
    const { copy, stateAt, offersAt } = await setUp({ isGit });
    copy('app', 'copy');
    expect([await stateAt('copy'), await offersAt('copy')]).toEqual([NOTHING, []]);
    expect(await stateAt('app')).toEqual(EVERYTHING);
  });

  it('is found when a link to it takes its old path', async () => {
    const { at, move, stateAt } = await setUp({ isGit });
    move('app', 'renamed');
    fs.symlinkSync(at('renamed'), at('app'), 'junction');
    expect(await stateAt('app')).toEqual(EVERYTHING);
  });
});

describe("a folder's identity", () => {
  it('is not that of an earlier folder with its inode number', async () => {
    distortStats(() => ({ ino: 7n }));
    const { remove, create, stateAt } = await setUp({ isGit: false });
    remove('app');
    create('app');
    expect(await stateAt('app')).toEqual(NOTHING);
  });

  it('outlasts a new device number, and `git init`', async () => {
    const { at, stateAt } = await setUp({ isGit: false });
    distortStats(({ dev }) => ({ dev: dev + 1n }));
    git(at('app'), 'init', '--quiet');
    expect(await stateAt('app')).toEqual(EVERYTHING);
  });

  it('ends when the folder is emptied and holds another repository', async () => {
    const { at, open, remove, stateAt } = await setUp();
    remove('app/.git');
    await open('app');
    nextTick();
    git(at('app'), 'init', '--quiet');
    expect(await stateAt('app')).toEqual(NOTHING);
  });

  it.each([
    ['none', () => ({ birthtimeNs: 0n })],
    ['a made-up one', ({ ctimeNs }: fs.BigIntStats) => ({ birthtimeNs: ctimeNs })],
  ])("rests on git's files where the birth time is %s", async (_kind, birth) => {
    distortStats((stats) => ({ ino: 7n, ...birth(stats) }));
    const { at, move, create, stateAt } = await setUp();
    move('app', 'renamed');
    writeFiles(at('renamed'), { later: '' });
    create('app');
    expect([await stateAt('app'), await stateAt('renamed')]).toEqual([NOTHING, EVERYTHING]);
  });

  it('is an inode number only at one path, where there is nothing else', async () => {
    distortStats(() => ({ birthtimeNs: 0n }));
    const { move, stateAt, offersAt } = await setUp({ isGit: false });
    expect(await stateAt('app')).toEqual(EVERYTHING);
    move('app', 'renamed');
    expect([await stateAt('renamed'), (await offersAt('renamed')).length]).toEqual([NOTHING, 1]);
  });

  it.runIf(process.platform === 'linux')(
    "outlasts the first write in a container's image",
    async () => {
      const { draft, stateAt } = await setUp();
      distortStats(({ birthtimeNs }) => ({ nlink: 1n, birthtimeNs: birthtimeNs + 1000n }));
      vi.spyOn(fs, 'statfsSync').mockReturnValue({ type: 0x794c7630 } as never);
      expect(shown(draft, 'b.txt')).toBe('old');
      expect(await stateAt('app')).toEqual(EVERYTHING);
    },
  );
});

const NEW_FOLDERS: Record<string, (world: World) => string | Promise<string>> = {
  'moved across disks'({ copy, remove }) {
    copy('app', 'moved');
    remove('app');
    return 'moved';
  },
  async 'copied, opened, and only then removed'({ copy, open, remove }) {
    copy('app', 'moved');
    await open('moved');
    remove('app');
    return 'moved';
  },
  'restored from a backup'({ copy, remove }) {
    copy('app', 'backup');
    remove('app');
    nextTick();
    copy('backup', 'app');
    return 'app';
  },
  async 'cloned afresh, with later commits'({ at, open, remove }) {
    git(at(''), 'clone', '--quiet', 'app', 'upstream');
    git(at('app'), 'remote', 'add', 'origin', at('upstream'));
    await open('app');
    writeFiles(at('upstream'), { 'a.txt': 'later' });
    git(at('upstream'), 'commit', '--quiet', '--all', '--message=Later');
    remove('app');
    git(at(''), 'clone', '--quiet', at('upstream'), 'app');
    return 'app';
  },
};

describe('the drafts that a project left behind', () => {
  it.each(Object.keys(NEW_FOLDERS))(
    'are offered to it, and taken whole, when it was %s',
    async (how) => {
      const world = await setUp();
      const name = await NEW_FOLDERS[how](world);
      expect(await world.stateAt(name)).toEqual(NOTHING);
      expect(await world.offersAt(name)).toEqual([expect.stringContaining('1 pending change')]);
      await world.adopt(name);
      expect([await world.stateAt(name), await world.offersAt(name)]).toEqual([EVERYTHING, []]);
    },
  );

  it('are taken together after each start of a container has given a new inode', async () => {
    const { work, adopt, stateAt } = await setUp();
    let start = 1n;
    distortStats(({ ino }) => ({ ino: ino + (start << 40n) }));
    await work('app', { second: '2' });
    start += 1n;
    await adopt('app');
    expect(await stateAt('app')).toEqual({ ...EVERYTHING, pending: ['a.txt', 'second'] });
  });

  it('are not offered to another repository, even at their path, but can be named', async () => {
    const { at, remove, create, offersAt, adopt, stateAt } = await setUp();
    remove('app');
    for (const name of ['app', 'other']) {
      create(name);
      expect(await offersAt(name)).toEqual([]);
    }
    await expect(adopt('other')).rejects.toMatchObject({
      hint: expect.stringContaining(at('app')),
    });
    await expect(adopt('other', at('nowhere'))).rejects.toThrow('has nothing of another project');
    await adopt('other', at('app'));
    expect(await stateAt('other')).toEqual(EVERYTHING);
  });

  it('are offered at each start for a week, or until dismissed, and outlast clean-up', async () => {
    const world = await setUp();
    const { home, folders, open, offersAt, adopt, stateAt } = world;
    const name = await NEW_FOLDERS['moved across disks'](world);
    const { project } = await open(name);
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 8 * DAY_MS });
    expect([await offersAt(name), findOffers(folders, project).length]).toEqual([[], 1]);
    vi.useRealTimers();
    dismissOffers(project, findOffers(folders, project));
    expect(await offersAt(name)).toEqual([]);

    const report = await cleanUp({ stateFolder: home, capBytes: 0, now: Date.now() + 99 * DAY_MS });
    expect(report.problems).toEqual([]);
    await adopt(name);
    expect(await stateAt(name)).toEqual(EVERYTHING);
    expect(shown(currentDraft((await open(name)).project) as Draft, 'a.txt')).toBe('new');
  });

  it('are not taken from under a running Hamster', async () => {
    const world = await setUp();
    writeFiles(world.draft.project.folder, { [`running/${identifyProcess(process.ppid)}`]: '' });
    const name = await NEW_FOLDERS['moved across disks'](world);
    await expect(world.adopt(name)).rejects.toThrow(`Another Hamster (process ${process.ppid})`);
  });

  it('join the work done since, whichever step of that a crash cuts short', async () => {
    let crashes = 0;
    for (let at = 1, isDead = true; isDead; at++) {
      const world = await setUp({ isGit: false });
      const name = await NEW_FOLDERS['moved across disks'](world);
      const { project, id } = await world.work(name, { own: 'own' });
      await new PermissionRules(project).add(['its own']);
      saveProjectSetting(world.folders, project.root, 'reveal', ['own.env']);

      const setup = await world.open(name);
      isDead = false;
      // Only these calls change what a later process finds. Locks are left out, since a dead
      // process's are free and this one stays alive.
      let changes = 0;
      const stop = beforeEachWrite((_step, call, [path]) => {
        if (String(path).includes('lock')) return;
        isDead ||= /^(rename|link)Sync$/.test(call) && ++changes === at;
        if (isDead) throw fault('EIO');
      });
      await adoptDrafts(setup).catch(() => crashes++);
      stop();

      if (isDead) await world.adopt(name);
      expect(await world.stateAt(name), `step ${at}`).toMatchObject({
        pending: ['a.txt', 'own'],
        rules: ['a rule', 'its own'],
        reveal: ['.env', 'own.env'],
        runner: 'host',
      });
      const current = currentDraft((await world.open(name)).project) as Draft;
      expect(shown(new Draft(current.project, id), 'own')).toBe('own');
      if (!isDead) expect(current.id).toBe(id);
    }
    expect(crashes).toBeGreaterThan(5);
  });
});

describe('a Hamster that runs on after the rename', () => {
  it("neither reads nor writes a stranger's files", async () => {
    const { at, draft, move, create, stateAt } = await setUp();
    move('app', 'renamed');
    create('app', FILES);
    const before = snapshot(at('app'));
    const moved = 'has been moved or replaced';
    await expect(applyDraft(draft)).rejects.toThrow(moved);
    await expect(editDraft(draft, { 'b.txt': 'new' })).rejects.toThrow(moved);
    await expect(setTaskStatus(draft.project, { path: 'b.txt' }, 'done')).rejects.toThrow(moved);
    expect(() => draft.entry('b.txt')).toThrow(moved);
    expect([snapshot(at('app')), await stateAt('renamed')]).toEqual([before, EVERYTHING]);
  });

  it('leaves an apply that the rename cut short to be rolled back at the new path', async () => {
    const world = await setUp({ isGit: false, edits: { 'a.txt': 'new', 'b.txt': 'new' } });
    const before = snapshot(world.at('app'));
    const stop = beforeEachWrite((_step, call, [path]) => {
      if (call === 'renameSync' && path === world.at('app/b.txt')) world.move('app', 'renamed');
    });
    await expect(applyDraft(world.draft).finally(stop)).rejects.toThrow('moved or replaced');
    await world.open('renamed');
    expect(snapshot(world.at('renamed'))).toEqual(before);
  });
});

describe('the journal of an apply that crashed', () => {
  const APPLIED = { ...FILES, 'a.txt': 'new' };

  async function crashed() {
    const world = await setUp({ isGit: false });
    let isDead = false;
    const stop = beforeEachWrite((_step, call, [path]) => {
      isDead ||= call === 'appendFileSync';
      if (isDead && !String(path).includes('lock')) throw fault('EIO');
    });
    await expect(applyDraft(world.draft).finally(stop)).rejects.toThrow();
    expect(readText(world.at('app'), 'a.txt')).toBe('new');
    return world;
  }

  it('is rolled back into the renamed project, and never into a stranger', async () => {
    const { at, draft, open, move, create } = await crashed();
    move('app', 'renamed');
    create('app', APPLIED);
    await open('app');
    await expect(recoverProject(draft.project)).rejects.toThrow('moved or replaced');
    await open('renamed');
    expect(['app', 'renamed'].map((name) => readText(at(name), 'a.txt'))).toEqual(['new', 'old']);
  });

  it('is rolled back into a moved copy that adopts it', async () => {
    const world = await crashed();
    const name = await NEW_FOLDERS['moved across disks'](world);
    await world.adopt(name);
    expect(readText(world.at(name), 'a.txt')).toBe('old');
  });

  it('is not rolled back into a fresh checkout that adopts it', async () => {
    const { at, open, remove, create, adopt } = await crashed();
    remove('app');
    create('app', APPLIED);
    expect((await adopt('app')).join()).toContain('nothing was rolled back');
    await open('app');
    expect(readText(at('app'), 'a.txt')).toBe('new');
  });
});

describe("a project's record", () => {
  it('is set aside if it is damaged, and the drafts can be taken back', async () => {
    const { draft, move, open, stateAt, adopt, create } = await setUp();
    move('app', 'renamed');
    await open('renamed');
    fs.writeFileSync(join(draft.project.folder, 'project.json'), '{"for');
    create('other');
    expect(await stateAt('other')).toEqual(NOTHING);
    await expect(open('renamed')).rejects.toThrow(/project.json is damaged.* It is kept as/);
    await adopt('renamed');
    expect(await stateAt('renamed')).toMatchObject({ pending: ['a.txt'], rules: ['a rule'] });
  });

  it('is all that a usual start reads, and that start writes nothing', async () => {
    const { home, move, open, create } = await setUp();
    create('other');
    const other = (await open('other')).project.folder;
    move('app', 'renamed');
    await open('renamed');
    const before = snapshot(home);
    const read = vi.spyOn(fs, 'readFileSync');
    await open('renamed');
    expect(read.mock.calls.filter(([file]) => String(file).startsWith(other))).toEqual([]);
    expect(snapshot(home)).toEqual(before);
  });
});

describe('state that has no record, as the first release wrote it', () => {
  /** Its names are made from the path alone. */
  async function released(edits?: Edits) {
    const world = await setUp({ edits });
    const { home, draft, at } = world;
    const files = configFilesOf(home, peekRecord(draft.project.folder)?.key as string);
    for (const [index, file] of configFilesOf(home, at('app')).entries()) {
      if (fs.existsSync(files[index])) fs.renameSync(files[index], file);
    }
    const trusted = createHash('sha256')
      .update(join(at('app'), SETTINGS))
      .digest('hex');
    expect(fs.readdirSync(join(home, 'trusted'))).toEqual([`${trusted}.json`]);
    fs.rmSync(join(draft.project.folder, 'project.json'));
    fs.renameSync(draft.project.folder, stateFolderOf(home, at('app')));
    nextTick();
    return world;
  }

  it('opens whole, and follows the project from then on', async () => {
    const { move, stateAt } = await released();
    expect(await stateAt('app')).toEqual(EVERYTHING);
    move('app', 'renamed');
    expect(await stateAt('renamed')).toEqual(EVERYTHING);
  });

  it('opens if it is only settings and trust', async () => {
    const { home, at, stateAt } = await released();
    fs.rmSync(Project.open(at('app'), home).folder, { recursive: true });
    expect(await stateAt('app')).toEqual({ ...EVERYTHING, pending: [], rules: [] });
  });

  it.each(['a.txt', 'added.txt'])(
    'is offered after an earlier rename, and not given to a stranger, with %s pending',
    async (path) => {
      const { move, create, stateAt, offersAt, adopt } = await released({ [path]: 'new' });
      move('app', 'renamed');
      create('app');
      create('other');
      expect([await stateAt('app'), await offersAt('other')]).toEqual([NOTHING, []]);
      expect([await stateAt('renamed'), (await offersAt('renamed')).length]).toEqual([NOTHING, 1]);
      await adopt('renamed');
      expect(await stateAt('renamed')).toEqual({ ...EVERYTHING, pending: [path] });
    },
  );
});
