import fs from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { CodeCache } from '../../src/cli/launch/code-cache.ts';
import { makeFolder } from '../support/folders.ts';

/** One start of Hamster, with a single chunk. */
function start(folder: string, source: string) {
  const cache = new CodeCache(folder);
  const value = cache.compile('chunk', source, 'chunk.cjs').runInThisContext();
  cache.save();
  return { value, hasMissed: cache.hasMissed };
}

it('serves the next start from what the last one compiled', () => {
  const folder = makeFolder();
  expect(start(folder, '(() => 1)()')).toEqual({ value: 1, hasMissed: true });
  expect(start(folder, '(() => 1)()')).toEqual({ value: 1, hasMissed: false });
});

it('never runs the code of another source, even of the same length', () => {
  const folder = makeFolder();
  start(folder, '(() => 2)()');
  expect(start(folder, '(() => 3)()')).toEqual({ value: 3, hasMissed: true });
});

it.each([
  ['emptied', () => Buffer.alloc(0)],
  ['cut short', (stored: Buffer) => stored.subarray(0, -8)],
  ['overwritten', (stored: Buffer) => stored.fill(0xff, 100, 120)],
])('replaces a file that was %s', (_, damage) => {
  const folder = makeFolder();
  start(folder, '(() => 4)()');
  const file = join(folder, ...fs.readdirSync(folder), 'chunk');
  fs.writeFileSync(file, damage(fs.readFileSync(file)));
  expect(start(folder, '(() => 4)()')).toEqual({ value: 4, hasMissed: true });
  expect(start(folder, '(() => 4)()').hasMissed).toBe(false);
});

it('starts all the same where nothing can be stored', () => {
  const folder = join(makeFolder({ compiled: 'a file' }), 'compiled');
  expect(start(folder, '(() => 5)()').value).toBe(5);
});
