/**
 * Folders at a plain path, for what commands see by its real path: a clone, their home and `TMPDIR`.
 * A space there breaks make and a venv's `activate`, and a long path leaves no room for a socket.
 *
 * The state keeps a link where such a folder would lie, so every record and reader finds it as
 * before. It is on the state's disk, since files move between the two by renaming and the disk
 * guard watches that disk. Its link is made first, so a work folder with no link is garbage.
 */

import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { makePrivateFolder } from './durable-file.ts';
import { hasCode, isInUse, isUnwritable, unlessMissing } from './errors.ts';
import { makeLink } from './links.ts';
import { withLock } from './lock.ts';
import { removeTree } from './remove-tree.ts';

const NAME = /^[0-9a-f]{8}$/;
const isWindows = process.platform === 'win32';

/** Open to every user and kept over a restart. No jail shows either. */
const SHARED = process.platform === 'darwin' ? '/Users/Shared' : '/var/tmp';

export interface WorkFolderNeeds {
  state: string;
  /** Nothing may be written there. */
  projectRoot: string;
  /** The most bytes that the folder's path may have. */
  maxBytes?: number;
}

export function isPlainPath(path: string, maxBytes = Infinity): boolean {
  return !/\s/.test(path) && Buffer.byteLength(path) <= maxBytes;
}

/** Where a link leads, if that is a work folder's place that only this user can have filled. */
function followWorkLink(link: string): string | undefined {
  if (!lstatOf(link)?.isSymbolicLink()) return undefined;
  const target = unlessMissing(() => resolve(dirname(link), fs.readlinkSync(link)));
  return target && NAME.test(basename(target)) && isPrivate(dirname(target)) ? target : undefined;
}

/** The same, but only for this state's own: a copy of the state has links to the original's. */
export function workFolderOf(state: string, link: string): string | undefined {
  const target = followWorkLink(link);
  return target && isRootOf(state, dirname(target)) ? target : undefined;
}

/** Makes `link` lead to a new work folder, unless it is taken. False if there is no place for one. */
export function addWorkFolder(link: string, needs: WorkFolderNeeds): boolean {
  try {
    if (!lstatOf(link)) {
      const workRoot = chooseRoot(dirname(link), needs);
      if (!workRoot) return false;
      makeLink(join(workRoot, randomName()), link);
    }
  } catch (error) {
    if (isUnwritable(error)) return false;
    if (!hasCode(error, 'EEXIST')) throw error;
  }
  return true;
}

/**
 * Turns `folder` into a link to a work folder with the same files, and gives that one's path. After
 * a kill the files are at one of the two, and the next call finishes the move.
 */
export function moveToWorkFolder(
  folder: string,
  needs: WorkFolderNeeds,
): Promise<string | undefined> {
  return withLock(`${folder}.lock`, { subject: folder }, () => {
    while (!workFolderOf(needs.state, folder)) if (!tryMove(folder, needs)) return undefined;
    return workFolderOf(needs.state, folder);
  });
}

/** False if the folder has to stay where it is. */
function tryMove(folder: string, needs: WorkFolderNeeds): boolean {
  const next = `${folder}.next`;
  if (!workFolderOf(needs.state, next)) fs.rmSync(next, { force: true });
  const target = addWorkFolder(next, needs) && workFolderOf(needs.state, next);
  if (!target || !vacate(folder, target)) return false;
  makePrivateFolder(target);
  try {
    fs.renameSync(next, folder);
  } catch (error) {
    // A Hamster that is starting makes the folder again, with no lock.
    if (!lstatOf(folder)?.isDirectory()) throw error;
  }
  return true;
}

function vacate(folder: string, target: string): boolean {
  try {
    if (!lstatOf(folder)?.isDirectory()) fs.rmSync(folder, { force: true });
    else if (!lstatOf(target)) fs.renameSync(folder, target);
    else if (fs.readdirSync(folder).length === 0) fs.rmdirSync(folder);
    // Since a kill half way, another runner has filled the folder again. Both sets of files stay.
    else fs.renameSync(folder, join(target, `kept-${randomName()}`));
    return true;
  } catch (error) {
    if (isUnwritable(error) || isInUse(error)) return false;
    throw error;
  }
}

/** The folders that hold this state's work folders. */
export function findWorkRoots(state: string): string[] {
  const real = unlessMissing(() => fs.realpathSync.native(state));
  if (!real) return [];
  const prefix = prefixOf(real);
  const outside = placesFor(real).flatMap((place) =>
    namesIn(place)
      .filter((name) => name.startsWith(prefix))
      .map((name) => join(place, name)),
  );
  return [innerRoot(real), ...outside].filter((workRoot) => isRootOf(real, workRoot));
}

export function workFoldersIn(workRoot: string): string[] {
  return namesIn(workRoot)
    .filter((name) => NAME.test(name))
    .map((name) => join(workRoot, name));
}

function randomName(): string {
  return randomBytes(4).toString('hex');
}

export function innerRoot(state: string): string {
  return join(state, 'work');
}

/** An inode follows a rename of the state, and no other folder on the disk has it. */
function prefixOf(state: string): string {
  return `.hamster-${fs.statSync(state, { bigint: true }).ino.toString(36)}-`;
}

function isRootOf(state: string, workRoot: string): boolean {
  if (!isPrivate(workRoot)) return false;
  if (workRoot === innerRoot(fs.realpathSync.native(state))) return true;
  return basename(workRoot).startsWith(prefixOf(state)) && isOnDiskOf(state, workRoot);
}

/** Nearest to the state first. */
function placesFor(state: string): string[] {
  const above: string[] = [];
  for (let place = state; place !== dirname(place); place = dirname(place))
    above.push(dirname(place));
  if (isWindows) return above;
  // The owner of a folder could swap what is in it. Those near the root are the system's.
  const own = above.filter((place) => isOwn(lstatOf(place)) && place.split(sep).length > 2);
  const others = [homedir(), SHARED].flatMap(
    (place) => unlessMissing(() => fs.realpathSync.native(place)) ?? [],
  );
  return [...new Set([...own, ...others])];
}

function chooseRoot(
  near: string,
  { state, projectRoot, maxBytes }: WorkFolderNeeds,
): string | undefined {
  if (!isOnDiskOf(state, near)) return undefined;
  const real = fs.realpathSync.native(state);
  const fits = (workRoot: string): boolean =>
    isPlainPath(join(workRoot, randomName()), maxBytes) &&
    (workRoot === innerRoot(real) || !workRoot.startsWith(join(projectRoot, sep)));
  // Nobody can take a name beforehand that has a random part.
  const name = prefixOf(real) + randomBytes(2).toString('hex');
  const fresh = [innerRoot(real), ...placesFor(real).map((place) => join(place, name))];
  return findWorkRoots(real).find(fits) ?? fresh.filter(fits).find((it) => makeRoot(real, it));
}

/**
 * It is made in the state and renamed. That proves that renames between the two work, and on
 * Windows it keeps the state's access list where a new folder would get that of its place.
 */
function makeRoot(state: string, workRoot: string): boolean {
  const made = fs.mkdtempSync(join(state, 'holder-probe-'));
  try {
    fs.renameSync(made, workRoot);
  } catch {
    // The place is closed or on another disk, or another Hamster has just made the inner one.
    removeTree(made);
  }
  return isRootOf(state, workRoot);
}

function isPrivate(folder: string): boolean {
  const stats = lstatOf(folder);
  return !!stats?.isDirectory() && (isWindows || (isOwn(stats) && (stats.mode & 0o077) === 0));
}

function isOwn(stats: fs.Stats | undefined): boolean {
  return stats?.uid === process.getuid?.();
}

function isOnDiskOf(state: string, folder: string): boolean {
  return fs.statSync(state).dev === fs.statSync(folder).dev;
}

function lstatOf(path: string): fs.Stats | undefined {
  return unlessClosed(() => fs.lstatSync(path, { throwIfNoEntry: false }));
}

function namesIn(folder: string): string[] {
  return unlessClosed(() => fs.readdirSync(folder)) ?? [];
}

function unlessClosed<T>(read: () => T): T | undefined {
  try {
    return unlessMissing(read);
  } catch (error) {
    if (hasCode(error, 'EACCES', 'EPERM')) return undefined;
    throw error;
  }
}
