import { stripVTControlCharacters } from 'node:util';
import chalk from 'chalk';
import fc from 'fast-check';
import stringWidth from 'string-width';
import { beforeEach, expect, test } from 'vitest';
import { Blobs } from '../../../src/draft/blobs.ts';
import { diffEntries } from '../../../src/draft/diff/file-diff.ts';
import { type DiffSize, renderDiff } from '../../../src/ui/diff.ts';
import { makeFolder, numberedLines } from '../../support/folders.ts';

const blobs = new Blobs(makeFolder());

function render(before: string | Buffer, after: string | Buffer, size: DiffSize = { columns: 60 }) {
  const file = (content: string | Buffer) =>
    ({ kind: 'file', hash: blobs.put(Buffer.from(content)), mode: 0o644 }) as const;
  return renderDiff(diffEntries(blobs, 'a.txt', file(before), file(after)), size);
}

const markedIn = (line = '') =>
  line
    .split('\x1b[7m')
    .slice(1)
    .map((part) => stripVTControlCharacters(part.split('\x1b[27m')[0]));

beforeEach(() => {
  chalk.level = 0;
});

test('without colour, numbers and signs tell the whole change', () => {
  const lines = render(numberedLines(12), numberedLines(12, { 1: 'first\nsecond', 12: 'last' }));
  expect(lines).toEqual([
    ' 1 - line 1',
    ' 1 + first',
    ' 2 + second',
    ' 3   line 2',
    ' 4   line 3',
    ' 5   line 4',
    ' ⋮',
    '10   line 9',
    '11   line 10',
    '12   line 11',
    '12 - line 12',
    '13 + last',
  ]);
});

test('the changed words are marked, unless the line is rewritten', () => {
  chalk.level = 1;
  const [removed, added] = render('const größe = Math.round(x);\n', 'let größe = Math.floor(x);\n');
  expect(markedIn(removed)).toEqual(['const', 'round']);
  expect(markedIn(added)).toEqual(['let', 'floor']);
  expect(render('one two three\n', 'return total;\n').flatMap((line) => markedIn(line))).toEqual(
    [],
  );
});

test('a line is compared with the one that it became, past a new line', () => {
  chalk.level = 1;
  const lines = render('return share;\n', 'const rest = 1;\nreturn share + rest;\n');
  expect(lines.map((line) => markedIn(line))).toEqual([[], [], [' + rest']]);
});

test('escape sequences show as text', () => {
  expect(render('', '\x1b[2J\x9b\u202eab\rc\n')).toEqual(['1 + ^[[2J<U+009B><U+202E>ab^Mc']);
});

test('line endings and tabs are spelled out only where they are the change', () => {
  expect(render('a\r\n\tb\r\n', 'a\r\n\tc\r\n')).toEqual(['1   a', '2 -     b', '2 +     c']);
  expect(render('a\n\tb\n', 'a\r\n    b\n')).toEqual(['1 - a', '2 - ^Ib', '1 + a^M', '2 +     b']);
  expect(render('a\n', 'a')).toEqual(['1 - a', '1 + a', '  \\ No newline at end of file']);
});

test('a file with no lines to show is described', () => {
  expect(render('', Buffer.from([0, 1]))).toEqual(['(binary)']);
});

test('maxLines counts the line that says how many more there are', () => {
  const lines = render('', numberedLines(2000), { columns: 60, maxLines: 3 });
  expect(lines).toEqual(['   1 + line 1', '   2 + line 2', '… 1,998 more lines']);
});

test('a long line is wrapped within the columns, and none of it is hidden', () => {
  const unit = fc.constantFrom('a', ' ', '猫', 'e\u0301', '👩‍🚀', '❤️');
  const text = fc.string({ unit, maxLength: 80, size: 'max' });
  fc.assert(
    fc.property(text, fc.integer({ min: 10, max: 40 }), (line, columns) => {
      const rows = render('', `${line}\n`, { columns });
      expect(Math.max(...rows.map((row) => stringWidth(row)))).toBeLessThanOrEqual(columns);
      expect(rows.map((row) => row.slice(4)).join('')).toBe(line);
    }),
    { seed: 1, numRuns: 60 },
  );
});
