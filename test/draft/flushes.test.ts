import fs from 'node:fs';
import { afterEach, expect, test, vi } from 'vitest';
import { applyDraft } from '../../src/draft/apply.ts';
import { draftOver, editDraft } from '../support/drafts.ts';
import { readText } from '../support/folders.ts';

vi.mock('../../src/platform/writers.ts', async (original) => ({
  ...(await original()),
  waitForWriters: async () => {},
  refuseWriters: () => {},
}));

const platform = process.platform;
const pretend = (value: string) => Object.defineProperty(process, 'platform', { value });

afterEach(() => {
  pretend(platform);
  vi.restoreAllMocks();
});

/** What recording and applying so many new files, each in a folder of its own, asks of the disk. */
async function callsFor(count: number) {
  const { root, draft } = draftOver();
  const edits = Array.from({ length: count }, (_, number) => [`${number}/file`, `${number}`]);
  const calls: string[] = [];
  const [open, flush, link] = [fs.openSync, fs.fsyncSync, fs.linkSync];
  vi.spyOn(fs, 'openSync').mockImplementation((path, flags, mode) => {
    if (typeof flags === 'number' && flags & fs.constants.O_SYNC) calls.push('through');
    return open(path, flags, mode);
  });
  vi.spyOn(fs, 'fsyncSync').mockImplementation((it) => void (calls.push('flush') && flush(it)));
  vi.spyOn(fs, 'linkSync').mockImplementation(
    (...its) => void (calls.push('swap') && link(...its)),
  );
  await editDraft(draft, Object.fromEntries(edits));
  await applyDraft(draft);
  vi.restoreAllMocks();
  expect(readText(root, `${count - 1}/file`)).toBe(`${count - 1}`);
  return calls;
}

const countOf = (calls: string[], name: string) => calls.filter((it) => it === name).length;

test.skipIf(platform === 'win32')('on macOS, more files take no more flushes', async () => {
  pretend('darwin');
  const [few, many] = [await callsFor(2), await callsFor(200)];
  expect(countOf(many, 'flush')).toBe(countOf(few, 'flush'));
  // Each blob and each staged file reaches the drive, and a flush follows before any is swapped in.
  expect(countOf(many, 'through')).toBe(400);
  expect(many.slice(many.lastIndexOf('through'), many.indexOf('swap'))).toEqual([
    'through',
    'flush',
  ]);
});

test.runIf(platform === 'linux')(
  'on Linux, where a flush covers one file, each has its own',
  async () => {
    expect(countOf(await callsFor(20), 'flush')).toBeGreaterThanOrEqual(40);
  },
);
