import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { applyDraft, findConflicts } from '../../src/draft/apply.ts';
import { fileChangesOf } from '../../src/draft/entry.ts';
import {
  makeFolder,
  makeRepo,
  numberedLines,
  readText,
  saveByRename,
  writeFiles,
} from '../support/folders.ts';
import { type Bench, eventually, findPairs, openBench } from '../support/sandbox.ts';

const ORIGINAL = numberedLines(20);
const SAVED = numberedLines(20, { 1: 'saved 1' });
const APPENDED = 'by the command\n';

const WAYS = {
  'in-place': (root: string, path: string) => writeFiles(root, { [path]: SAVED }),
  'by-rename': (root: string, path: string) => saveByRename(root, path, SAVED),
};

/** One file for each moment and way of saving, and each thing that the command does to it. */
const filesSaved = (moment: string, action: string) =>
  Object.keys(WAYS).map((way) => `${action}/${moment}.${way}`);
const ACTIONS = ['append', 'remove', 'leave'];
const ALL = ['before', 'during', 'after'].flatMap((moment) =>
  ACTIONS.flatMap((action) => filesSaved(moment, action)),
);

function save(root: string, moment: string) {
  for (const action of ACTIONS) {
    for (const [way, write] of Object.entries(WAYS)) write(root, `${action}/${moment}.${way}`);
  }
}

/** The job holds every file open, which keeps an overlay's old names alive. */
async function startJob({ start }: Bench) {
  const job = await start('echo ready; tail -f */* > /dev/null');
  await eventually(() => expect(job.readOutput()).toContain('ready'));
}

describe.each(findPairs())('$name', (pair) => {
  test('doubts a large file whose save may not have ended when the command began', async () => {
    const root = makeFolder({ small: '', 'data/large': '' });
    const bench = openBench(pair, root);
    await bench.sh('true');
    writeFiles(root, { small: SAVED });
    fs.truncateSync(join(root, 'data/large'), 60_000_000);
    await bench.sh('echo >> small; echo short > data/large');
    expect(findConflicts(bench.draft).map(({ path }) => path)).toEqual(['data/large']);
  });

  test.each(['without', 'with'])('never loses a save, %s a job running', async (job) => {
    const root = makeFolder(Object.fromEntries(ALL.map((path) => [path, ORIGINAL])));
    const bench = openBench(pair, root);
    await bench.sh('cat */* > /dev/null');
    if (job === 'with') await startJob(bench);

    save(root, 'before');
    const { output } = await bench.runAround(
      'cat */before.* | grep -c saved; cat */* > /dev/null',
      () => save(root, 'during'),
      `for f in append/*; do echo by the command >> $f; done; rm remove/*`,
    );
    expect(output).toBe('6\nwaiting\n');
    save(root, 'after');
    expect(await bench.sh('cat leave/* | grep -c saved')).toBe('6\n');
    await bench.sandbox.settle();

    const conflicts = findConflicts(bench.draft).map(({ path }) => path);
    expect(conflicts.filter((path) => /^leave|before|append.after/.test(path))).toEqual([]);
    const clean = [...fileChangesOf(bench.draft.changes).keys()].filter(
      (path) => !conflicts.includes(path),
    );
    await applyDraft(bench.draft, { paths: clean });

    for (const path of ALL) {
      if (filesSaved('before', 'remove').includes(path)) {
        expect(fs.existsSync(join(root, path)), path).toBe(false);
      } else {
        const isAppended = path.startsWith('append') && !conflicts.includes(path);
        expect(readText(root, path), path).toBe(isAppended ? SAVED + APPENDED : SAVED);
      }
    }
  });

  test('never records a file that the user made meanwhile as deleted', async () => {
    const root = makeFolder({ 'd/old': '1', 'e/old': '1' });
    const elsewhere = makeFolder({ 'moved/file': '2' });
    const { runAround, pending } = openBench(pair, root);
    const meanwhile = () => {
      writeFiles(root, { 'd/mine': '2', 'e/mine': '2', 'mine.txt': '2' });
      fs.renameSync(join(elsewhere, 'moved'), join(root, 'd/moved'));
    };
    await runAround('rm -r d; mkdir d', meanwhile, 'rm -rf e *.txt');
    expect(pending()).toEqual({ d: 'modified', 'd/old': 'deleted', 'e/old': 'deleted' });
  });

  test.runIf(pair.view === 'overlay')(
    'names each deletion that it drops, at any depth',
    async () => {
      const root = makeFolder({ 'd/old': '1', 'd/in/saved': '1', 'e/large': '' });
      const { runAround, pending } = openBench(pair, root);
      // A save of this size counts as under way for a minute.
      fs.truncateSync(join(root, 'e/large'), 600_000_000);
      const meanwhile = () => writeFiles(root, { 'd/in/saved': '2' });
      const { notes } = await runAround('rm -r e; mkdir e', meanwhile, 'rm -r d');
      expect(pending()).toEqual({ 'd/old': 'deleted' });
      expect(notes).toEqual([expect.stringMatching(/^Not deleted, .*: d\/in\/saved, e\/large\.$/)]);
    },
  );

  test('never records the files of a folder that the user swapped in as deleted', async () => {
    const root = makeFolder({ 'd/old': '1', 'other/kept': '2' });
    const { runAround, pending } = openBench(pair, root);
    const meanwhile = () => {
      fs.renameSync(join(root, 'd'), join(root, 'was'));
      fs.renameSync(join(root, 'other'), join(root, 'd'));
      writeFiles(root, { 'd/mine': '3' });
    };
    await runAround('touch d/new', meanwhile, 'true');
    expect(pending()).toEqual({ 'd/new': 'added' });
  });

  test('makes a conflict of a file that the user made or deleted while a command wrote it', async () => {
    const root = makeRepo({ deleted: '1' });
    const { runAround, draft } = openBench(pair, root);
    const meanwhile = () => {
      writeFiles(root, { made: 'mine' });
      fs.rmSync(join(root, 'deleted'));
    };
    await runAround('echo >> deleted; echo draft > made; touch new', meanwhile, 'true');
    expect(
      findConflicts(draft)
        .map(({ path }) => path)
        .sort(),
    ).toEqual(['deleted', 'made']);
  });

  test('merges a save with a file that a command wrote from what the model had read', async () => {
    const root = makeFolder({ a: ORIGINAL });
    const bench = openBench(pair, root, { lastRead: () => read });
    const read = bench.draft.project.capture('a');
    writeFiles(root, { a: SAVED });
    const { notes } = await bench.run(`cat > a <<END\n${ORIGINAL}${APPENDED}END`);
    expect(notes).toEqual(['Merged with edits that you have not seen, so read again: a.']);
    await applyDraft(bench.draft);
    expect(readText(root, 'a')).toBe(SAVED + APPENDED);
  });

  test('says so when a command writes over a save that the model has not read', async () => {
    const root = makeFolder({ a: ORIGINAL });
    const bench = openBench(pair, root, { lastRead: () => read });
    const read = bench.draft.project.capture('a');
    writeFiles(root, { a: SAVED });
    const { notes } = await bench.run('echo anew > a');
    expect(notes).toEqual([expect.stringMatching(/^Written over edits .* conflict: a\.$/)]);
  });

  test('keeps an edit that the draft got while a command changed the same file', async () => {
    const { runAround, edit, text } = openBench(pair, makeFolder({ a: ORIGINAL }));
    await runAround('echo by the command >> a', () => edit('a', SAVED), 'true');
    expect(text('a')).toBe(SAVED + APPENDED);
  });

  test('sees saves and writes of the same size that follow each other at once', async () => {
    const root = makeFolder({ a: '0', b: '0' });
    const { sh, text } = openBench(pair, root);
    for (const digit of '123') {
      writeFiles(root, { a: digit });
      await sh('cat a > b');
      expect(text('b')).toBe(digit);
    }
  });
});
