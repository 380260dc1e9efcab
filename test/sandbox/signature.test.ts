import fs from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import {
  hasSlowTick,
  isWrittenSince,
  markTime,
  mayBeHalfWritten,
  waitOutTickBeside,
} from '../../src/draft/files/signature.ts';
import { makeFolder } from '../support/folders.ts';

afterEach(() => vi.restoreAllMocks());

const fileOf = (size: number, ctimeMs: number) =>
  ({ size, ctimeMs, isFile: () => true }) as fs.Stats;

test('a mark in the last millisecond of a second is not a whole second', () => {
  vi.spyOn(Date, 'now').mockReturnValue(1_800_000_000_999);
  expect(hasSlowTick({ ino: 0, size: 0, ctimeMs: markTime() })).toBe(false);
});

test('a write may go on for a tenth of a second for each megabyte', () => {
  const file = fileOf(2_000_000, 5001);
  expect([5200, 5202].map((mark) => isWrittenSince(file, mark))).toEqual([true, false]);
  const doubts = [4000, 5200, 5202].map((now) => {
    vi.spyOn(Date, 'now').mockReturnValue(now);
    return mayBeHalfWritten(file);
  });
  expect(doubts).toEqual([false, true, false]);
});

test('every save after the wait beside a project counts as later than the mark', async () => {
  const [root, folder] = [makeFolder(), makeFolder()];
  for (let round = 0; round < 50; round++) {
    const mark = markTime();
    await waitOutTickBeside(root, folder, mark);
    fs.writeFileSync(join(root, `${round}`), '');
    expect(fs.statSync(join(root, `${round}`)).ctimeMs).toBeGreaterThanOrEqual(mark);
  }
});

test("the wait does not trust another disk's clock", async () => {
  const [root, folder] = [makeFolder(), makeFolder()];
  const mark = markTime();
  vi.spyOn(fs, 'statSync').mockImplementation(
    (path) => ({ dev: path === root ? 1 : 2, ctimeMs: mark + 1 }) as fs.Stats,
  );
  await waitOutTickBeside(root, folder, mark);
  expect(Date.now() - mark).toBeGreaterThan(10);
});
