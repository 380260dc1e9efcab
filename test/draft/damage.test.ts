import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { applyDraft } from '../../src/draft/apply.ts';
import { hashOf } from '../../src/draft/blobs.ts';
import { pendingDiffs } from '../../src/draft/diff/file-diff.ts';
import { discardChanges } from '../../src/draft/discard.ts';
import { Draft, logFileIn } from '../../src/draft/draft.ts';
import { currentDraft, listDrafts, makeCurrent } from '../../src/draft/drafts.ts';
import { journalFile } from '../../src/draft/transaction/journal.ts';
import { recoverProject } from '../../src/draft/transaction/recovery.ts';
import { findSetAside } from '../../src/platform/damage.ts';
import { describeError } from '../../src/platform/errors.ts';
import { setDamagedViewAside } from '../../src/sandbox/views/damaged-view.ts';
import { viewFolderOf } from '../../src/sandbox/views/layer.ts';
import { markerFile, writeMarker } from '../../src/sandbox/views/view-lock.ts';
import { cleanUp } from '../../src/workspace/clean-up/clean-up.ts';
import { DAY_MS } from '../../src/workspace/clean-up/item.ts';
import { draftWarnings } from '../../src/workspace/review.ts';
import { inject } from '../support/disk-faults.ts';
import { draftOver, editDraft, pendingPaths } from '../support/drafts.ts';
import { makeFolder, readText, snapshot, writeFiles } from '../support/folders.ts';
import { CLONE_HOST, findPairs, openBench } from '../support/sandbox.ts';

const rewrite = (file: string, change: (text: string) => string) =>
  fs.writeFileSync(file, change(fs.readFileSync(file, 'utf8')));

/** What a clean-up with no room to spare removes, long after all history has run out. */
async function removedLater(stateFolder: string) {
  const { removed } = await cleanUp({ stateFolder, capBytes: 0, now: Date.now() + 90 * DAY_MS });
  return removed.map(({ kind }) => kind).filter((kind) => !['clone', 'home'].includes(kind));
}

describe("a draft's log", () => {
  it.each<[string, (text: string) => string, string[]]>([
    ['a record', (text) => text.replace('[["b"', '[[b"'), ['a', 'c']],
    ['its header', (text) => text.replace('"format":1', '"format":0'), ['a', 'b', 'c']],
    ['its end, as zeros', (text) => text.slice(0, -50).padEnd(text.length, '\0'), ['a', 'b']],
    ['all of it, as zeros', (text) => '\0'.repeat(text.length), []],
    ['all of it', () => '', []],
  ])('that has lost %s is reported once, and goes on', async (_, damage, left) => {
    const { state, project, draft } = draftOver();
    for (const name of ['a', 'b', 'c']) await editDraft(draft, { [name]: name });
    const file = logFileIn(draft.folder);
    rewrite(file, damage);
    const bytes = fs.readFileSync(file);
    const reopen = () => new Draft(project, draft.id);

    // Neither of these may use up the one report.
    expect(await removedLater(state)).toEqual([]);
    expect(listDrafts(project).problems[0].message).toContain(`--draft ${draft.id}`);
    expect(() => reopen().changes).toThrow(`It is kept as ${file}.damaged-`);

    await editDraft(reopen(), { d: 'd' });
    expect(pendingPaths(reopen())).toEqual([...left, 'd']);
    expect(draftWarnings({ draft: reopen() })).toEqual([expect.stringContaining('may lack')]);
    await discardChanges(reopen());
    expect(await removedLater(state)).toEqual([]);
    expect(findSetAside(file).map((kept) => fs.readFileSync(kept))).toEqual([bytes]);
  });

  it('is not offered for removal without a word on the work that it still holds', async () => {
    const { state, project, draft } = draftOver();
    await editDraft(draft, { a: 'a' });
    fs.appendFileSync(logFileIn(draft.folder), 'junk\n');
    expect(() => new Draft(project, draft.id).changes).toThrow('is damaged');
    const { problems } = await cleanUp({ stateFolder: state, capBytes: 0, now: Date.now() });
    expect(problems).toEqual([
      expect.stringContaining(`${draft.folder}, which is the whole draft`),
    ]);
  });

  it('is reported again for new damage, and loses nothing of a Hamster that had it open', async () => {
    const { project, draft } = draftOver();
    const changes = () => new Draft(project, draft.id).changes;
    for (const name of ['a', 'b']) {
      fs.appendFileSync(logFileIn(draft.folder), 'junk\n');
      expect(changes).toThrow('is damaged');
      await editDraft(draft, { [name]: name });
    }
    expect([...changes().keys()]).toEqual(['a', 'b']);
  });
});

describe('an interrupted apply', () => {
  /** The disk dies between the two files. */
  async function interrupt() {
    const made = draftOver({ a: 'old a', 'src/b': 'old b' });
    await editDraft(made.draft, { a: 'new a', 'src/b': 'new b' });
    const stop = inject({ kind: 'EIO', at: /^renameSync .*src.b$/ });
    await applyDraft(made.draft)
      .catch(() => {})
      .finally(stop);
    expect([readText(made.root, 'a'), readText(made.root, 'src/b')]).toEqual(['new a', 'old b']);
    return { ...made, file: journalFile(made.project) };
  }

  it('whose journal is damaged leaves the project alone, and can be finished', async () => {
    const { root, state, project, draft, file } = await interrupt();
    rewrite(file, (text) => text.slice(0, -20));
    const [before, bytes] = [snapshot(root), fs.readFileSync(file)];

    const told = await recoverProject(project).catch(describeError);
    expect(snapshot(root)).toEqual(before);
    expect(readText(root, /Found: (\S+) \(was a\)/.exec(told)[1])).toBe('old a');

    await applyDraft(draft);
    expect([readText(root, 'a'), readText(root, 'src/b')]).toEqual(['new a', 'new b']);
    expect(await removedLater(state)).toEqual([]);
    const [kept] = findSetAside(file);
    expect(fs.readFileSync(kept)).toEqual(bytes);
    expect(await recoverProject(project)).toEqual([expect.stringContaining(`remove ${kept}`)]);
    fs.rmSync(kept);
    expect(await recoverProject(project)).toEqual([]);
  });

  it('whose draft is gone is not rolled back', async () => {
    const { root, project, draft } = await interrupt();
    fs.rmSync(draft.folder, { recursive: true });
    await expect(recoverProject(project)).rejects.toThrow('the draft that it names is gone');
    expect(readText(root, 'a')).toBe('new a');
  });

  it("whose draft's log is damaged is rolled back at once", async () => {
    const { root, project, draft } = await interrupt();
    fs.appendFileSync(logFileIn(draft.folder), 'junk\n');
    expect((await recoverProject(project)).join()).toMatch(/is damaged.*rolled back/);
    expect(readText(root, 'a')).toBe('old a');
  });

  it('of a newer Hamster keeps its journal in place', async () => {
    const { project, file } = await interrupt();
    rewrite(file, (text) => text.replace('"format":1', '"format":2'));
    for (const _ of [1, 2]) await expect(recoverProject(project)).rejects.toThrow('has format 2');
  });
});

it('makes no draft current by a guess', () => {
  const { project, draft } = draftOver();
  writeFiles(project.folder, { 'current.json': '{"format":1,"dra' });
  expect(() => currentDraft(project)).toThrow('current.json.damaged-');
  expect(currentDraft(project)).toBeUndefined();
  makeCurrent(draft);
  expect(currentDraft(project).id).toBe(draft.id);
});

it('takes a damaged base from the project, and names the path whose content is lost', async () => {
  const { state, project, draft } = draftOver({ a: 'old' });
  await editDraft(draft, { a: 'new', b: 'lost' });
  const [base, content] = ['old', 'lost'].map((text) =>
    project.blobs.fileOf(hashOf(Buffer.from(text))),
  );
  for (const file of [base, content]) fs.writeFileSync(file, 'junk');

  const diffs = () => [...pendingDiffs(draft)].map(({ hunks }) => hunks[0].lines[0]);
  for (const _ of [1, 2]) expect(diffs).toThrow(/change to b .* kept as .*damaged-/);
  await discardChanges(draft, ['b']);
  expect(diffs()).toEqual(['-old']);
  await removedLater(state);
  expect(fs.readFileSync(findSetAside(content)[0], 'utf8')).toBe('junk');
});

describe('a view', () => {
  const pairs = findPairs().filter(({ runner }) => runner !== 'docker');

  it.each(pairs)('goes aside with its output: $name', async (pair) => {
    const { state, draft, sh, pending } = openBench(pair, makeFolder({ a: '1' }));
    await sh('mkdir node_modules && echo built > node_modules/x && echo 2 > a');
    writeFiles(viewFolderOf(draft), { 'layer.json': '{' });

    const told: string[] = [];
    setDamagedViewAside(draft, (text) => told.push(text));
    const [kept] = findSetAside(viewFolderOf(draft));
    expect(told).toEqual([expect.stringContaining(kept)]);
    expect([await sh('cat a'), pending()]).toEqual(['2\n', { a: 'modified' }]);
    await removedLater(state);
    expect(readText(kept, 'layer/node_modules/x')).toBe('built\n');
  });

  it.each(['marker', 'lease'])('keeps uncollected writes whose %s is damaged', async (which) => {
    const { state, draft, sh, another } = openBench(CLONE_HOST, makeFolder({ a: '1' }));
    const clone = join(draft.project.folder, 'clones/redirected-1');
    const marker = markerFile(viewFolderOf(draft));
    writeMarker(draft, { address: { kind: 'clone', slot: 'redirected-1', since: 0 } });
    writeFiles(clone, { 'tree/work': 'mine', 'lease.json': JSON.stringify({ format: 1, marker }) });
    fs.writeFileSync(which === 'marker' ? marker : join(clone, 'lease.json'), '{');

    if (which === 'marker') setDamagedViewAside(draft, () => {});
    else await expect(another().sh('true')).rejects.toThrow(`kept as ${clone}.damaged-`);
    expect(await sh('cat a')).toBe('1');
    await removedLater(state);
    expect(readText(findSetAside(clone)[0], 'tree/work')).toBe('mine');
  });
});
