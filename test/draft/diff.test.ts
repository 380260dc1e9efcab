import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { applyDraft } from '../../src/draft/apply.ts';
import { diffChange } from '../../src/draft/diff/file-diff.ts';
import { toGitPatch } from '../../src/draft/diff/git-patch.ts';
import { type Hunk, hunksBetween, withHunks } from '../../src/draft/diff/hunks.ts';
import { fileEntry } from '../../src/draft/edit.ts';
import { splitLines } from '../../src/draft/text.ts';
import { bytes, draftIn, editDraft } from '../support/drafts.ts';
import { makeRepo, numberedLines, snapshot } from '../support/folders.ts';

it('gives a patch with which `git apply` does what apply does', async () => {
  const files = {
    'crlf.txt': 'a\r\nb\r\n',
    latin: bytes('caf\xe9\n1\n'),
    'no end': 'a',
    gone: 'x\n',
    'gone.bin': '\0x',
    'gone empty': '',
    'run.sh': 'x\n',
    image: '\0old',
    toLink: 'x\n',
    toFolder: 'x\n',
    rewritten: numberedLines(3000),
  };
  const { root, project, draft } = draftIn(makeRepo(files));
  await editDraft(draft, {
    'crlf.txt': 'a\r\nB\r\n',
    latin: bytes('caf\xe9\n2\n'),
    'no end': 'b',
    gone: null,
    'gone.bin': null,
    'gone empty': null,
    'run.sh': fileEntry(draft, bytes('x\n'), draft.entry('run.sh'), true),
    image: Buffer.concat([bytes('\0'), randomBytes(999)]),
    toLink: { kind: 'symlink', target: 'latin' },
    toFolder: null,
    'toFolder/a': 'a\n',
    rewritten: numberedLines(3000).toUpperCase().trimEnd(),
    empty: '',
    'odd "näme"\t.txt': 'x\n',
  });
  const patches = [...draft.changes].map(([path, change]) =>
    toGitPatch(project.blobs, diffChange(draft, path, change)),
  );

  const twin = makeRepo(files);
  execFileSync('git', ['apply', '--whitespace=nowarn'], {
    cwd: twin,
    input: Buffer.concat(patches),
  });
  await applyDraft(draft);
  const workingTree = (folder: string) =>
    Object.entries(snapshot(folder)).filter(([path]) => !path.startsWith('.git'));
  expect(workingTree(twin)).toEqual(workingTree(root));
});

/** Git takes a hunk with less context for one at the edge of the file. */
function expectFullContext({ oldStart, oldLines, lines }: Hunk, file: string[]) {
  const signed = lines.filter((line) => !line.startsWith('\\'));
  const old = signed.filter((line) => !line.startsWith('+')).map((line) => line.slice(1));
  const end = oldStart - 1 + oldLines;
  expect(old).toEqual(file.slice(oldStart - 1, end).map((line) => line.replace('\n', '')));
  const signs = signed.map((line) => line[0]).join('');
  expect(signs).toMatch(oldStart === 1 ? /^ {0,3}[+-]/ : /^ {3}[+-]/);
  expect(signs).toMatch(end === file.length ? /[+-] {0,3}$/ : /[+-] {3}$/);
}

it('gives hunks that add up to the new file, in any two parts', () => {
  const line = fc.constantFrom(
    'a\n',
    'b\r\n',
    '\n',
    '\xe9\n',
    'c\r',
    ...numberedLines(9).split(/(?<=\n)/),
  );
  const text = fc.array(line, { maxLength: 30, size: 'max' }).map((lines) => bytes(lines.join('')));
  const change = fc.tuple(text, text);
  let split = 0;
  fc.assert(
    fc.property(text, change, text, change, text, (head, first, kept, second, tail) => {
      const [before, after] = [0, 1].map((side) =>
        Buffer.concat([head, first[side], kept, second[side], tail]),
      );
      const hunks = hunksBetween(before, after);
      for (const hunk of hunks) expectFullContext(hunk, splitLines(before));
      expect(withHunks(before, after, hunks)).toEqual(after);
      const half = withHunks(before, after, hunks.slice(1));
      expect(withHunks(half, after, hunksBetween(half, after))).toEqual(after);
      if (hunks.length > 1) split += 1;
    }),
    { seed: 1, numRuns: 1000 },
  );
  expect(split, 'diffs with several hunks').toBeGreaterThan(100);
});
