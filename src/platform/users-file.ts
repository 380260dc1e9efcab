/** How one file that the user also edits, such as a task or their settings, is changed. */

import fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { createFile, flushFolder } from './durable-file.ts';
import { hasCode } from './errors.ts';
import { carryMetadata, describeLosses } from './file-metadata.ts';
import { onceFree } from './in-use.ts';
import { refuseWriters } from './writers.ts';

/**
 * Changes `file` as it is now, so that a reader sees the old content or the new. It throws if a
 * program has the file open for writing. Returns notes on what the new file could not keep.
 * `name` is what the user calls the file.
 */
export function rewriteUsersFile(
  name: string,
  file: string,
  change: (content: Buffer) => Buffer,
): string[] {
  for (;;) {
    const lost = tryRewrite(name, file, change);
    if (lost) return describeLosses([[name, lost]]);
  }
}

/** The names are fixed, so that whoever comes next can clear away what a killed writer left. */
function temporariesOf(file: string): [staged: string, displaced: string] {
  const hidden = join(dirname(file), `.${basename(file)}`);
  return [`${hidden}.tmp`, `${hidden}.old.tmp`];
}

export function clearTemporaries(file: string): void {
  for (const own of temporariesOf(file)) fs.rmSync(own, { force: true });
}

/** Undefined when an editor, which takes no lock, has saved the file meanwhile. */
function tryRewrite(
  name: string,
  file: string,
  change: (content: Buffer) => Buffer,
): string[] | undefined {
  const [staged, displaced] = temporariesOf(file);
  const isUnchanged = (old: string): boolean => {
    // Writers come first: one that has closed the file by now has left its bytes to be compared.
    refuseWriters(new Map([[name, old]]));
    return fs.readFileSync(old).equals(before);
  };

  clearTemporaries(file);
  refuseWriters(new Map([[name, file]]));
  const before = fs.readFileSync(file);
  const after = change(before);
  if (after.equals(before)) return [];

  try {
    createFile(staged, after, 0o600);
    const lost = carryMetadata(file, staged, fs.statSync(file).mode & 0o777);
    const isLinked = tryLink(file, displaced);
    if (!isUnchanged(file)) return undefined;
    onceFree(() => fs.renameSync(staged, file));

    // A program may have opened the old file just before the rename. It then gets its file back.
    let isKept = false;
    try {
      isKept = !isLinked || isUnchanged(displaced);
    } finally {
      if (!isKept) onceFree(() => fs.renameSync(displaced, file));
    }
    flushFolder(dirname(file));
    return isKept ? lost : undefined;
  } finally {
    clearTemporaries(file);
  }
}

/** Some disks have no hard links, and Linux refuses one to a file that the user may not write. */
function tryLink(file: string, link: string): boolean {
  try {
    fs.linkSync(file, link);
    return true;
  } catch (error) {
    if (!hasCode(error, 'EPERM', 'ENOTSUP', 'ENOSYS', 'EISDIR', 'EMLINK')) throw error;
    return false;
  }
}
