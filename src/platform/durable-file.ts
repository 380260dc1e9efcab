import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { dirname } from 'node:path';
import { unlessMissing } from './errors.ts';
import { onceFree } from './in-use.ts';

/**
 * On macOS, Node's flush empties the drive's whole cache, which is slow. So many files are written
 * straight through to the drive, and one flush then covers them all, with their names.
 */
function oneFlushCoversDisk(): boolean {
  return process.platform === 'darwin';
}

/** Creates a file whose bytes are on the disk when this returns. Fails if it exists. */
export function createFile(file: string, content: Buffer | string, mode: number): void {
  writeNew(file, content, mode, 'flushed');
}

/** The same for one of many files, which is safe only after `endBatch`. */
export function createInBatch(file: string, content: Buffer, mode: number): void {
  writeNew(file, content, mode, oneFlushCoversDisk() ? 'through' : 'flushed');
}

export function endBatch(folders: Iterable<string>): void {
  if (oneFlushCoversDisk()) flushFolders(folders);
}

/** The same for a file that may never have to be safe. It is, after `flushFiles`. */
export function createUnflushed(file: string, content: Buffer, mode: number): void {
  writeNew(file, content, mode, oneFlushCoversDisk() ? 'through' : 'cached');
}

/** Flushes files of `createUnflushed`, and the folders that name them. Missing ones are passed by. */
export function flushFiles(files: Iterable<string>, folders: Iterable<string>): void {
  for (const file of oneFlushCoversDisk() ? [] : files) unlessMissing(() => flush(file, 'r+'));
  flushFolders(folders);
}

function writeNew(
  file: string,
  content: Buffer | string,
  mode: number,
  how: 'flushed' | 'through' | 'cached',
): void {
  const { O_WRONLY, O_CREAT, O_EXCL, O_SYNC } = fs.constants;
  const flags = how === 'through' ? O_WRONLY | O_CREAT | O_EXCL | O_SYNC : 'wx';
  const descriptor = fs.openSync(file, flags, mode);
  try {
    fs.writeFileSync(descriptor, content);
    if (how === 'flushed') fs.fsyncSync(descriptor);
  } catch (error) {
    // A call on a descriptor names no file.
    throw Object.assign(error as Error, { path: file });
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Writes one of Hamster's own files. After a crash it holds the old content or the new. */
export function replaceFile(file: string, content: Buffer | string, mode = 0o600): void {
  const folder = dirname(file);
  const temporary = `${file}.${randomUUID()}.tmp`;
  makePrivateFolder(folder);
  try {
    createFile(temporary, content, mode);
    onceFree(() => fs.renameSync(temporary, file));
  } catch (error) {
    fs.rmSync(temporary, { force: true });
    throw error;
  }
  flushFolder(folder);
}

export function makePrivateFolder(folder: string): void {
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
}

/** Makes a folder's renames and new names survive a power cut. Windows has no such call. */
export function flushFolder(folder: string): void {
  if (process.platform !== 'win32') flush(folder, 'r');
}

/** The same for many folders. Missing ones are passed by. */
export function flushFolders(folders: Iterable<string>): void {
  const disks = new Set<number>();
  for (const folder of new Set(folders)) {
    unlessMissing(() => {
      const disk = oneFlushCoversDisk() ? fs.statSync(folder).dev : undefined;
      if (disk !== undefined && disks.has(disk)) return;
      flushFolder(folder);
      if (disk !== undefined) disks.add(disk);
    });
  }
}

function flush(path: string, flags: string): void {
  const descriptor = fs.openSync(path, flags);
  try {
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}
