import { expect, test } from 'vitest';
import { findMoveTargets } from '../../src/sandbox/views/moved-files.ts';

const NOTES = 'milk\neggs\nflour\nsugar\n';

function trace(removed: Record<string, string>, candidates: Record<string, string>) {
  const versions = (files: Record<string, string>) =>
    Object.entries(files).map(([path, text]) => ({
      path,
      size: text.length,
      read: () => Buffer.from(text),
      mustBeExact: path.startsWith('node_modules/'),
    }));
  const found = findMoveTargets(versions(removed), versions(candidates));
  return found.map((places) => places.map(({ path }) => path));
}

test.each([
  ['the same bytes over a likeness', { x: NOTES, 'out/notes.txt': `${NOTES}tea` }, ['x']],
  ['other line endings', { x: NOTES.replaceAll('\n', '\r\n') }, ['x']],
  ['a packed copy', { 'notes.txt.gz': '\0' }, ['notes.txt.gz']],
  ['no bundle', { bundle: NOTES + 'x'.repeat(5000) }, []],
  ['no file that shares one line', { x: 'milk\ntea\n' }, []],
  ['no name that a build uses often', { 'a/notes.txt': 'a', 'b/notes.txt': 'b' }, []],
  ['no likeness in a dependency', { 'node_modules/notes.txt': `${NOTES}tea` }, []],
  ['the same bytes in a dependency', { 'node_modules/x': NOTES }, ['node_modules/x']],
])('finds %s', (_name, candidates, expected) => {
  expect(trace({ 'notes.txt': NOTES }, candidates)).toEqual([expected]);
});

test('tells files apart by the lines that they do not share', () => {
  const removed = { a: `${NOTES}apples\n`, b: `${NOTES}pears\n` };
  expect(trace(removed, { x: `${NOTES}pears\ntea\n` })).toEqual([[], ['x']]);
});
