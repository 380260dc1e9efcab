import fs from 'node:fs';
import { basename, join } from 'node:path';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { Conversation } from '../../src/agent/conversation.ts';
import { applyDraft } from '../../src/draft/apply.ts';
import { hashOf } from '../../src/draft/blobs.ts';
import { discardChanges } from '../../src/draft/discard.ts';
import { Draft } from '../../src/draft/draft.ts';
import { makeCurrent } from '../../src/draft/drafts.ts';
import type { Project } from '../../src/draft/project.ts';
import { writeJournal } from '../../src/draft/transaction/journal.ts';
import { restoreState, stepHistory } from '../../src/draft/undo.ts';
import { makeMirrorFolder } from '../../src/lsp/mirror-folders.ts';
import { tryLock } from '../../src/platform/lock.ts';
import { identifyProcess } from '../../src/platform/process-identity.ts';
import { noteRunning } from '../../src/platform/running.ts';
import { ViewLayer, viewFolderOf } from '../../src/sandbox/views/layer.ts';
import { ViewLock, writeMarker } from '../../src/sandbox/views/view-lock.ts';
import { type CleanUpOptions, cleanUp } from '../../src/workspace/clean-up/clean-up.ts';
import { chooseRemovals, DAY_MS, type SizedItem } from '../../src/workspace/clean-up/item.ts';
import { claimDailyCleanUp } from '../../src/workspace/clean-up/schedule.ts';
import { draftOver, editDraft, shown } from '../support/drafts.ts';
import { makeFolder, readText, snapshot, writeFiles } from '../support/folders.ts';
import { CLONE_HOST, findPairs, openBench } from '../support/sandbox.ts';

const UUID = '3f2a9c1e-0000-4000-8000-123456789abc';

afterEach(() => {
  vi.restoreAllMocks();
});

/** Cleans up `days` from now. The cap leaves no room for anything spare, unless it is given. */
function clean(state: string, days: number, options: Partial<CleanUpOptions> = {}) {
  return cleanUp({ stateFolder: state, capBytes: 0, now: Date.now() + days * DAY_MS, ...options });
}

/** Records made by `work` are dated `days` back. */
async function daysAgo<T>(days: number, work: () => T | Promise<T>) {
  const clock = vi.spyOn(Date, 'now').mockReturnValue(Date.now() - days * DAY_MS);
  try {
    return await work();
  } finally {
    clock.mockRestore();
  }
}

function age(path: string, days: number) {
  const time = new Date(Date.now() - days * DAY_MS);
  fs.utimesSync(path, time, time);
}

const stores = ({ blobs }: Project, text: string) => blobs.has(hashOf(Buffer.from(text)));
const store = ({ blobs }: Project, text: string) => blobs.fileOf(blobs.put(Buffer.from(text)));

/** Runs `meanwhile` just before the first rename of `path`, as another process might. */
function beforeRenameOf(path: string, meanwhile: () => void) {
  const rename = fs.renameSync;
  const spy = vi.spyOn(fs, 'renameSync').mockImplementation((from, to) => {
    if (from === path) {
      spy.mockRestore();
      meanwhile();
    }
    rename(from, to);
  });
}

describe('drafts and views', () => {
  it('removes only the dead draft, and follows none of its links', async () => {
    const { root, state, project, draft: pending } = draftOver({ a: '1', 'src/b': '2' });
    await editDraft(pending, { a: 'unmerged' });
    writeFiles(viewFolderOf(pending), { 'layer/dist/out': 'built' });
    const live = Draft.create(project);
    const release = new ViewLock(live).tryTake();
    const dead = Draft.create(project);
    fs.mkdirSync(join(viewFolderOf(dead), 'layer'), { recursive: true });
    for (const link of ['layer/project', 'aside', 'tmp']) {
      fs.symlinkSync(root, join(viewFolderOf(dead), link), 'junction');
    }
    const before = snapshot(root);

    const { removed } = await clean(state, 400);
    release?.();
    expect(removed).toMatchObject([{ kind: 'draft', path: dead.folder }]);
    expect(fs.readdirSync(join(project.folder, 'drafts')).sort()).toEqual(
      [pending.id, live.id].sort(),
    );
    expect(snapshot(root)).toEqual(before);
    expect(readText(viewFolderOf(pending), 'layer/dist/out')).toBe('built');
    await applyDraft(pending);
    expect(readText(root, 'a')).toBe('unmerged');
  });

  it.each(['clones', 'home', 'trash', 'blobs', 'running', 'drafts', '../other'])(
    'does not follow a link in the place of %s',
    async (name) => {
      const state = makeFolder();
      const outside = makeFolder({
        [`ab/${'c'.repeat(62)}`]: '',
        [`x.${UUID}.tmp`]: '',
        'y/z': '',
      });
      const before = snapshot(outside);
      fs.mkdirSync(join(state, 'projects/one'), { recursive: true });
      fs.symlinkSync(outside, join(state, 'projects/one', name), 'junction');
      await clean(state, 400);
      expect(snapshot(outside)).toEqual(before);
    },
  );

  it('keeps an empty draft that is new, current, or can still be undone', async () => {
    const { state, project, draft: current } = draftOver();
    makeCurrent(current);
    const discarded = Draft.create(project);
    await editDraft(discarded, { a: '1' });
    await discardChanges(discarded);
    const unused = Draft.create(project);

    const removedAfter = async (days: number) =>
      (await clean(state, days)).removed.filter(({ kind }) => kind === 'draft');
    expect(await removedAfter(6)).toEqual([]);
    expect(await removedAfter(29)).toMatchObject([{ path: unused.folder }]);
    expect(await removedAfter(31)).toMatchObject([{ path: discarded.folder }]);
  });

  it('keeps the pending work of a project whose folder is gone', async () => {
    const { root, state, project, draft } = draftOver({ a: '1' });
    await editDraft(draft, { a: '2' });
    fs.rmSync(root, { recursive: true });
    expect((await clean(state, 400)).removed).toEqual([]);
    expect([stores(project, '1'), shown(draft, 'a')]).toEqual([true, '2']);
  });

  it("keeps a dead process's view and its clone until their writes are collected", async () => {
    const { state, draft, sandbox, run } = openBench(CLONE_HOST, makeFolder({ a: '1' }));
    await run('echo built > out', { activity: undefined });
    const clone = join(draft.project.folder, 'clones/redirected-1');
    const marker = join(viewFolderOf(draft), 'showing.json');
    writeFiles(clone, { 'lease.json': JSON.stringify({ format: 1, marker }) });
    const address = { kind: 'clone', slot: 'redirected-1', since: Date.now() } as const;
    writeMarker(draft, { address });

    const { removed, kept } = await clean(state, 400);
    expect(removed.filter(({ kind }) => kind !== 'blob')).toEqual([]);
    expect(kept).toContainEqual(expect.objectContaining({ path: clone, reason: 'uncollected' }));
    await sandbox.collect();
    await clean(state, 400);
    expect([clone, draft.folder].filter(fs.existsSync)).toEqual([]);
  });

  it('gives set-aside output a day under any cap, and 30 days when there is room', async () => {
    const { state, draft, sandbox, sh } = openBench(CLONE_HOST, makeFolder());
    await sh('mkdir node_modules && echo 1 > node_modules/x && echo 2 > pending');
    const { folder = '' } = (await sandbox.setOutputAside()) ?? {};
    await clean(state, 0.9);
    await clean(state, 29, { capBytes: Infinity });
    expect(readText(folder, 'node_modules/x')).toBe('1\n');
    await clean(state, 31, { capBytes: Infinity });
    expect([fs.existsSync(folder), shown(draft, 'pending')]).toEqual([false, '2\n']);
  });

  describe.each(findPairs().filter(({ runner }) => runner !== 'docker'))('$name', (pair) => {
    it('leaves a running command alone, and lets the draft go on once its view is gone', async () => {
      const bench = openBench(pair, makeFolder({ a: '1\n' }));
      const { state, draft } = bench;
      makeCurrent(draft);
      await bench.runAround('echo 2 > a', () => clean(state, 400), 'echo 3 >> a');
      expect(shown(draft, 'a')).toBe('2\n3\n');

      await applyDraft(draft);
      await clean(state, 2);
      expect(fs.existsSync(viewFolderOf(draft))).toBe(false);
      expect(await bench.another({ draft }).sh('cat a')).toBe('2\n3\n');
    });
  });
});

describe('file versions', () => {
  it('keeps what undo, redo and restore need of the last 30 days, and no more', async () => {
    const { root, state, project, draft } = draftOver({ a: 'base', b: 'mine' });
    await daysAgo(50, () => editDraft(draft, { a: 'forgotten' }));
    await daysAgo(40, () => editDraft(draft, { a: 'old', b: 'applied' }));
    await daysAgo(20, () => editDraft(draft, { a: 'middle' }));
    await editDraft(draft, { a: 'undone' });
    await stepHistory(draft, 'undo');

    expect((await clean(state, 2)).removed).toHaveLength(1);
    expect(stores(project, 'forgotten')).toBe(false);
    await stepHistory(draft, 'redo');
    expect(shown(draft, 'a')).toBe('undone');
    await applyDraft(draft);
    await clean(state, 2);
    await stepHistory(draft, 'undo', { steps: 3 });
    expect([readText(root, 'a'), readText(root, 'b')]).toEqual(['base', 'mine']);
    expect(shown(draft, 'a')).toBe('old');
    await restoreState(draft, 3);
    expect(shown(draft, 'a')).toBe('middle');
  });

  it("keeps the user's own version that an apply merged over", async () => {
    const { root, state, draft } = draftOver({ a: '1\n2\n3\n4\n5\n' });
    await editDraft(draft, { a: 'one\n2\n3\n4\n5\n' });
    writeFiles(root, { a: '1\n2\n3\n4\nfive\n' });
    await applyDraft(draft);
    await clean(state, 29);
    await stepHistory(draft, 'undo');
    expect(readText(root, 'a')).toBe('1\n2\n3\n4\nfive\n');
  });

  it("never lets one draft's end take what another needs", async () => {
    const { state, project, draft: first } = draftOver({ a: 'base' });
    const second = await daysAgo(40, () => Draft.create(project));
    await daysAgo(40, () => editDraft(second, { a: 'shared' }));
    await daysAgo(40, () => discardChanges(second));
    await editDraft(first, { a: 'shared' });
    await editDraft(first, { a: 'later' });

    await clean(state, 2);
    expect(Draft.exists(project, second.id)).toBe(false);
    await stepHistory(first, 'undo');
    expect(shown(first, 'a')).toBe('shared');
  });

  it('keeps what a recent conversation saw', async () => {
    const { state, project } = draftOver({ a: 'seen', b: 'believed' });
    const [entry, belief] = [project.capture('a'), project.capture('b')];
    const sighting = { path: 'a', entry, belief, revision: 0, unseen: [] };
    new Conversation(project).add({ type: 'sighting', sighting });
    await clean(state, 29);
    expect([stores(project, 'seen'), stores(project, 'believed')]).toEqual([true, true]);
    await clean(state, 31);
    expect(stores(project, 'seen')).toBe(false);
  });

  it('keeps what a view was given, and the verdicts of a draft that stays', async () => {
    const { state, project, draft } = draftOver({ a: 'placed' });
    const layer = new ViewLayer(draft);
    layer.placed.set('a', { entry: project.capture('a') });
    layer.save();
    await editDraft(draft, { b: 'pending' });
    writeFiles(draft.folder, { 'verdicts.json': 'kept' });
    await clean(state, 90);
    expect([stores(project, 'placed'), readText(draft.folder, 'verdicts.json')]).toEqual([
      true,
      'kept',
    ]);
  });

  it("removes a dead process's mirror, and not a live one's", async () => {
    const { state, project } = draftOver();
    const live = makeMirrorFolder(project);
    writeFiles(project.folder, { 'mirrors/0-0.dead/file': '' });
    await clean(state, 0);
    expect(fs.readdirSync(join(project.folder, 'mirrors'))).toEqual([basename(live)]);
  });

  it("keeps what a running check's draft holds, and removes a dead one's", async () => {
    const { state, project, draft } = draftOver();
    const other = Draft.create(project);
    await editDraft(draft, { a: 'live' });
    await editDraft(other, { a: 'dead' });
    fs.renameSync(draft.folder, join(draft.folder, `../checks-${identifyProcess()}-1`));
    fs.renameSync(other.folder, join(other.folder, '../checks-0-0-2'));
    await clean(state, 2);
    expect([stores(project, 'live'), stores(project, 'dead')]).toEqual([true, false]);
  });

  it.each<[string, (draft: Draft) => void]>([
    ['a damaged draft', ({ folder }) => fs.appendFileSync(join(folder, 'log.jsonl'), '{oops\n')],
    ['a newer format', ({ folder }) => writeFiles(folder, { 'log.jsonl': '{"format":2}\n' })],
    ['a log moved away', ({ folder }) => fs.renameSync(`${folder}/log.jsonl`, `${folder}/log.bak`)],
    ['a damaged view', ({ folder }) => writeFiles(folder, { 'view/layer.json': '' })],
    [
      'a damaged chat',
      ({ project }) => writeFiles(project.folder, { 'conversations/a.jsonl': '' }),
    ],
    [
      'a journal',
      ({ project, id }) =>
        writeJournal(project, { format: 1, draft: id, activity: 'a', swaps: [], emptied: [] }),
    ],
  ])('removes no version and no draft of a project with %s', async (_, damage) => {
    const { state, project, draft } = draftOver();
    store(project, 'perhaps needed');
    damage(draft);
    const { removed, problems } = await clean(state, 20);
    expect(removed).toEqual([]);
    expect(problems).toEqual([expect.stringContaining(project.folder)]);
  });
});

describe('beside another Hamster', () => {
  it('keeps a version that was stored again but is in no record yet', async () => {
    const { state, project } = draftOver();
    for (const text of ['again', 'stale']) age(store(project, text), 40);
    store(project, 'again');
    await clean(state, 0);
    expect([stores(project, 'again'), stores(project, 'stale')]).toEqual([true, false]);
  });

  it('keeps a version that is stored at the very moment of its removal', async () => {
    const { state, project } = draftOver();
    const blob = store(project, 'raced');
    age(blob, 40);
    beforeRenameOf(blob, () => store(project, 'raced'));
    expect((await clean(state, 0)).removed).toEqual([]);
    expect(stores(project, 'raced')).toBe(true);
  });

  it('keeps all that an idle Hamster has used since it started, however long ago', async () => {
    const { state, project, draft: earlier } = await daysAgo(2, () => draftOver());
    age(store(project, 'earlier'), 2);
    noteRunning(project.folder);
    age(join(project.folder, 'running', identifyProcess()), 1);
    const draft = Draft.create(project);
    store(project, 'read');
    await clean(state, 400);
    expect([draft, earlier].map(({ id }) => Draft.exists(project, id))).toEqual([true, false]);
    expect([stores(project, 'read'), stores(project, 'earlier')]).toEqual([true, false]);
  });

  it('stops removing from a project that a Hamster has just opened', async () => {
    const { state, project } = draftOver();
    const blobs = ['one', 'two', 'three'].map((text) => store(project, text)).sort();
    beforeRenameOf(blobs[0] as string, () => noteRunning(project.folder));
    await clean(state, 2);
    expect(blobs.filter(fs.existsSync)).toEqual(blobs.slice(1));
  });

  it('keeps a clone that is leased', async () => {
    const { state, project } = draftOver();
    writeFiles(project.folder, { 'clones/exact-1/tree/a': '', 'clones/exact-2/tree/a': '' });
    const release = tryLock(join(project.folder, 'clones/exact-1/lock'));
    await clean(state, 0);
    release?.();
    expect(fs.readdirSync(join(project.folder, 'clones'))).toEqual(['exact-1']);
  });
});

it('loses nothing when it is cut short at any step, and finishes the next time', async () => {
  for (let steps = 0, wasCut = true; wasCut; steps++) {
    const { state, project, draft } = draftOver({ a: 'base' });
    await editDraft(draft, { a: 'pending' });
    const dead = Draft.create(project);
    store(project, 'stale');
    writeFiles(project.folder, { 'clones/exact-1/manifest.json': '', 'clones/exact-1/tree/a': '' });

    // From this step on nothing but a lock's release reaches the disk.
    let left = steps;
    for (const name of ['renameSync', 'unlinkSync', 'rmSync'] as const) {
      const real = fs[name] as (...args: any[]) => void;
      vi.spyOn(fs, name).mockImplementation((...args: any[]) => {
        if (!String(args[0]).includes('lock') && left-- <= 0) throw new Error('killed');
        real(...args);
      });
    }
    await clean(state, 40);
    vi.restoreAllMocks();
    wasCut = left < 0;

    const clone = join(project.folder, 'clones/exact-1');
    expect(fs.existsSync(join(clone, 'tree/a'))).toBe(fs.existsSync(clone));
    expect((await clean(state, 40)).problems).toEqual([]);
    expect([dead.folder, clone].filter(fs.existsSync)).toEqual([]);
    expect(fs.readdirSync(join(project.folder, 'trash'))).toEqual([]);
    const blobs = Object.values(snapshot(project.blobs.folder)).filter((item) => item !== 'folder');
    expect(blobs.map((item) => item.split(' ')[1]).sort()).toEqual(['base', 'pending']);
  }
});

it('puts back a needed version that a killed clean-up had moved', async () => {
  const { state, project, draft } = draftOver();
  await editDraft(draft, { a: 'pending' });
  const blob = store(project, 'pending');
  fs.renameSync(blob, `${blob}.leaving`);
  await clean(state, 40);
  expect(shown(draft, 'a')).toBe('pending');
});

it("removes Hamster's dead temporary files, and none that a command made", async () => {
  const { state, project, draft } = draftOver();
  await editDraft(draft, { a: '1' });
  const dead = [`current.json.${UUID}.tmp`, `blobs/ab/c.${UUID}.tmp`, `lock.1-1-${UUID}/owner`];
  writeFiles(project.folder, Object.fromEntries(dead.map((path) => [path, ''])));
  writeFiles(viewFolderOf(draft), { [`layer/dist/x.${UUID}.tmp`]: 'output' });
  expect((await clean(state, 0.5)).removed).toEqual([]);
  expect((await clean(state, 2)).removed).toHaveLength(dead.length);
  expect(readText(viewFolderOf(draft), `layer/dist/x.${UUID}.tmp`)).toBe('output');
});

it('removes compiled code after thirty days', async () => {
  const state = makeFolder({ 'compiled/v22-x64/chunk': 'code' });
  expect((await clean(state, 29)).removed).toEqual([]);
  expect((await clean(state, 31)).removed).toMatchObject([
    { path: join(state, 'compiled/v22-x64/chunk') },
  ]);
});

it('changes nothing in a dry run, and foretells the real one', async () => {
  const { state, project } = draftOver();
  store(project, 'stale');
  const before = snapshot(state);
  const foretold = await clean(state, 40, { dryRun: true });
  expect(snapshot(state)).toEqual(before);
  expect(foretold.removed).toHaveLength(2);
  expect((await clean(state, 40)).removed).toEqual(foretold.removed);
});

it('meets the cap with caches first and the oldest first, and stops there', () => {
  const now = 100 * DAY_MS;
  const spare = (kind: SizedItem['kind'], days: number): SizedItem => ({
    kind,
    path: `${kind} ${days}`,
    bytes: 10,
    retention: { is: 'spare', usedAt: now - days * DAY_MS },
    remove: () => true,
  });
  const pending: SizedItem = { ...spare('view', 90), retention: { is: 'needed', need: 'pending' } };
  const items = [
    spare('view', 9),
    spare('clone', 2),
    pending,
    spare('clone', 5),
    spare('view', 31),
  ];
  const chosen = (excess: number) => chooseRemovals(items, excess, now).map(({ path }) => path);
  expect(chosen(0)).toEqual(['view 31']);
  expect(chosen(11)).toEqual(['view 31', 'clone 5']);
  expect(chosen(999)).toEqual(['view 31', 'clone 5', 'clone 2', 'view 9']);
});

it('is due once a day, from the second day on', () => {
  const state = makeFolder();
  expect([claimDailyCleanUp(state), claimDailyCleanUp(state)]).toEqual([false, false]);
  age(join(state, 'last-clean-up'), 1.1);
  expect([claimDailyCleanUp(state), claimDailyCleanUp(state)]).toEqual([true, false]);
});
