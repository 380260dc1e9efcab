/**
 * Tells a folder from another that has taken its path, and knows it again under a new path. Nothing
 * is written into the folder. An inode number alone proves little, since ext4 gives a freed one to
 * the next new folder, and a device number is left out, since it can change at a restart.
 */

import fs from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { hasCode } from './errors.ts';

const OVERLAYFS = 0x794c7630;

/** The times are in nanoseconds. Each is left out where it is unknown or cannot be relied on. */
export const identitySchema = z.object({
  inode: z.string(),
  born: z.string().optional(),
  /** When `.git` was made. A folder that is emptied and cloned into holds another project. */
  gitBorn: z.string().optional(),
  /** When git wrote its description, which it does once. This stands in for `gitBorn`. */
  gitDescribed: z.string().optional(),
});

export type FolderIdentity = z.infer<typeof identitySchema>;

/** Undefined if there is no folder at `root`. */
export function identifyFolder(root: string): FolderIdentity | undefined {
  const stats = statOf(root);
  if (!stats?.isDirectory()) return undefined;
  const identity: FolderIdentity = { inode: String(stats.ino) };
  const born = birthOf(root, stats);
  if (born) identity.born = String(born);

  const dotGit = join(root, '.git');
  const git = statOf(dotGit);
  if (!git?.isDirectory()) return identity;
  const [gitBorn, description] = [birthOf(dotGit, git), statOf(join(dotGit, 'description'))];
  if (gitBorn) identity.gitBorn = String(gitBorn);
  if (description) identity.gitDescribed = String(description.mtimeNs);
  return identity;
}

/** Whether nothing tells them apart. A folder that has gained or lost its repository is the same. */
export function isSameFolder(one: FolderIdentity, other: FolderIdentity): boolean {
  return one.inode === other.inode && !compareTimes(one, other).includes(false);
}

/** Whether they also agree in a time. An inode number alone is enough only at one path. */
export function isSurelySameFolder(one: FolderIdentity, other: FolderIdentity): boolean {
  return isSameFolder(one, other) && compareTimes(one, other).includes(true);
}

/** Whether the times of the folders agree, and those of their repositories, where both have one. */
function compareTimes(one: FolderIdentity, other: FolderIdentity): (boolean | undefined)[] {
  const agree = (time: keyof FolderIdentity): boolean | undefined =>
    one[time] && other[time] ? one[time] === other[time] : undefined;
  return [agree('born'), agree('gitBorn') ?? agree('gitDescribed')];
}

/** Whether `root` is still the real path of that folder, and not a link to it or another spelling. */
export function isFolderAt(root: string, identity: FolderIdentity): boolean {
  const found = identifyFolder(root);
  return !!found && isSameFolder(found, identity) && fs.realpathSync.native(root) === root;
}

/** In milliseconds. Undefined where the disk does not say. */
export function bornAt(root: string): number | undefined {
  const stats = statOf(root);
  const birth = stats && birthOf(root, stats);
  return birth ? Number(birth / 1000n) / 1000 : undefined;
}

function birthOf(folder: string, stats: fs.BigIntStats): bigint | undefined {
  const { birthtimeNs, ctimeNs, nlink } = stats;
  if (birthtimeNs <= 0n) return undefined;
  if (process.platform !== 'linux') {
    // A disk with no birth time may give the time of the last change instead.
    return birthtimeNs === ctimeNs ? undefined : birthtimeNs;
  }
  // So does Node where Linux lacks `statx`. It then has a birth time even for /proc, which has none.
  if (birthtimeNs === ctimeNs && statOf('/proc/self')?.birthtimeNs) return undefined;
  // A folder from a container's image is born again at the first write into it. From then on it is
  // merged from two layers, which overlayfs shows by a link count of one.
  return nlink === 1n && fs.statfsSync(folder).type === OVERLAYFS ? undefined : birthtimeNs;
}

/** The path of another project may lie on a disk that is closed to this user, or disconnected. */
function statOf(path: string): fs.BigIntStats | undefined {
  try {
    return fs.statSync(path, { bigint: true, throwIfNoEntry: false });
  } catch (error) {
    if (hasCode(error, 'ENOTDIR', 'EACCES', 'EPERM', 'ELOOP', 'ESTALE', 'ENOTCONN'))
      return undefined;
    throw error;
  }
}
