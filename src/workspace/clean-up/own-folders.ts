/** Listing, measuring and removing parts of Hamster's state. No link is ever followed. */

import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { statOf } from '../../draft/disk.ts';
import { listFolder } from '../../draft/files/walk.ts';
import { makePrivateFolder } from '../../platform/durable-file.ts';
import { type Release, tryLock } from '../../platform/lock.ts';
import { removeTree } from '../../platform/remove-tree.ts';

const BLOCK_BYTES = 512;

export function isFolder(path: string): boolean {
  return statOf(path)?.isDirectory() === true;
}

/** The paths in a folder. One that cannot be listed is an error: it must not pass for empty. */
export function pathsIn(folder: string): string[] {
  return isFolder(folder) ? fs.readdirSync(folder).map((name) => join(folder, name)) : [];
}

export function foldersIn(folder: string): string[] {
  return pathsIn(folder).filter(isFolder);
}

export function modifiedAt(path: string): number {
  return statOf(path)?.mtimeMs ?? 0;
}

/** The disk space under `path`. Sizes in `known` are taken as they are. */
export function diskUsage(path: string, known?: ReadonlyMap<string, number>): number {
  const measured = known?.get(path);
  if (measured !== undefined) return measured;
  const stats = statOf(path);
  if (!stats) return 0;
  // A command may have left a folder that can be listed but not entered.
  const canEnter = stats.isDirectory() && fs.existsSync(`${path}/.`);
  return (canEnter ? listFolder(path, '') : []).reduce(
    (sum, { name }) => sum + diskUsage(join(path, name), known),
    stats.blocks * BLOCK_BYTES,
  );
}

export function trashOf(projectFolder: string): string {
  return join(projectFolder, 'trash');
}

export interface RemovalGuard {
  locks?: string[];
  /** Asked once all the locks are held. */
  isUnused(): boolean;
}

/**
 * Removes a folder unless it is in use. It leaves its place in one rename, so a kill cannot leave
 * half a draft or clone to be taken for a whole one. The next clean-up empties the trash.
 */
export function removeFolder(folder: string, projectFolder: string, guard: RemovalGuard): boolean {
  const trashed = join(trashOf(projectFolder), randomUUID());
  const held: Release[] = [];
  try {
    for (const lock of guard.locks ?? []) {
      const release = tryLock(lock);
      if (!release) return false;
      held.push(release);
    }
    if (!guard.isUnused()) return false;
    makePrivateFolder(trashOf(projectFolder));
    fs.renameSync(folder, trashed);
  } finally {
    for (const release of held) release();
  }
  removeTree(trashed);
  return true;
}
