/** The few ways in which a transaction touches the project's disk. None of them overwrites. */

import fs from 'node:fs';
import { dirname } from 'node:path';
import { createInBatch } from '../../platform/durable-file.ts';
import { hasCode } from '../../platform/errors.ts';
import { carryMetadata, copyOwner, metadataOf } from '../../platform/file-metadata.ts';
import { onceFree } from '../../platform/in-use.ts';
import { makeLink } from '../../platform/links.ts';
import type { Blobs } from '../blobs.ts';
import { filesUnder, inspectEntry, statOf, unlessUnreadable } from '../disk.ts';
import { type Entry, sameContent, sameEntry } from '../entry.ts';

function createEntry(blobs: Blobs, file: string, place: string, entry: Entry): void {
  if (entry.kind === 'symlink') makeLink(entry.target, file, place);
  if (entry.kind !== 'file') return;
  createInBatch(file, blobs.read(entry.hash), entry.mode);
  // The umask has narrowed the mode in the line above.
  fs.chmodSync(file, entry.mode);
}

/**
 * Makes the file that is to take the place of `old`, with as much of that one's metadata as it
 * can have. Returns what the swap will lose. The caller ends the batch before the swap.
 */
export function stageEntry(
  blobs: Blobs,
  { old, staged, target }: { old: string | undefined; staged: string; target: string },
  entry: Entry,
): string[] {
  const stats = old === undefined ? undefined : statOf(old);
  if (old && stats?.isFile() && entry.kind === 'file') {
    // It stays private until it has the old file's group and ACL, which its mode presumes.
    createInBatch(staged, blobs.read(entry.hash), 0o600);
    return carryMetadata(old, staged, entry.mode);
  }
  const lost = old && stats ? metadataOf(old) : [];
  if (entry.kind === 'absent') return lost;
  createEntry(blobs, staged, target, entry);
  if (stats) return [...lost, ...copyOwner(stats, staged)];
  takeFoldersOwner(staged);
  return lost;
}

/** What is new belongs to the owner of its folder, even if root applies it. */
function takeFoldersOwner(file: string): void {
  copyOwner(fs.lstatSync(dirname(file)), file);
}

/** With no `mode`, it gets the usual one. A folder that is there already is left as it is. */
export function createFolder(folder: string, mode: number | undefined): void {
  if (!fs.mkdirSync(folder, { recursive: true, mode })) return;
  takeFoldersOwner(folder);
  if (mode !== undefined) setFolderMode(folder, mode);
}

/** A draft does not hold set-id bits, so the folder keeps its own. */
export function setFolderMode(folder: string, mode: number): void {
  fs.chmodSync(folder, (fs.lstatSync(folder).mode & 0o6000) | mode);
}

/** Whether `file` holds `entry`. A folder with no files in it counts as absent. */
export function holds(file: string, entry: Entry, same = sameEntry): boolean {
  const stats = statOf(file);
  if (!stats) return entry.kind === 'absent';
  if (entry.kind === 'absent') return stats.isDirectory() && !!filesUnder(file, '').next().done;
  const found = unlessUnreadable(() => inspectEntry(file));
  return same(found, entry);
}

export function holdsContent(file: string, entry: Entry): boolean {
  return holds(file, entry, sameContent);
}

/**
 * Moves `from` to `to`, unless something is there. A rename would replace a file saved a moment
 * ago, whereas making a link fails.
 */
export function moveIfFree(from: string, to: string): boolean {
  try {
    if (fs.lstatSync(from).isSymbolicLink()) makeLink(fs.readlinkSync(from), to);
    else fs.linkSync(from, to);
  } catch (error) {
    if (statOf(to)) return false;
    // Folders cannot be linked, and neither can anything on some disks.
    if (!hasCode(error, 'EPERM', 'ENOTSUP', 'ENOSYS', 'EISDIR')) throw error;
    onceFree(() => fs.renameSync(from, to));
    return true;
  }
  onceFree(() => fs.unlinkSync(from));
  return true;
}

export function removeIfEmpty(folder: string): void {
  try {
    fs.rmdirSync(folder);
  } catch (error) {
    const staying = ['ENOTEMPTY', 'EEXIST', 'ENOENT', 'ENOTDIR', 'EBUSY', 'EACCES', 'EPERM'];
    if (!hasCode(error, ...staying)) throw error;
  }
}
