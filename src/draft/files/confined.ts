/**
 * Safe access to a path in a folder that commands can write. A command may have put a link where a
 * folder was, and following it would take Hamster, which runs in no jail, into the real project.
 */

import fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { hasCode } from '../../platform/errors.ts';
import { onceFree } from '../../platform/in-use.ts';
import { removeTree } from '../../platform/remove-tree.ts';
import { statOf } from '../disk.ts';
import { parentsOf } from '../paths.ts';
import { MAX_TEXT_BYTES } from '../text.ts';

const isLinux = process.platform === 'linux';
const O_PATH = 0o10000000;

/** Runs `work` on the file at `path`, unless one of its parents is not a real folder. */
export function reach<T>(root: string, path: string, work: (file: string) => T): T | undefined {
  return descend(root, path, false, (file) => (isSpelledSo(file) ? work(file) : undefined));
}

/** Runs `work` on the folder at `path`, unless it or one of its parents is not a real folder. */
export function reachFolder<T>(
  root: string,
  path: string,
  work: (folder: string) => T,
): T | undefined {
  return descend(root, `${path}/.`, false, work);
}

/**
 * Runs `work` on the file at `path`, first making each parent a real folder that can be written.
 */
export function makeWay(root: string, path: string, work: (file: string) => void): void {
  descend(root, path, true, work);
}

export function statIn(root: string, path: string): fs.Stats | undefined {
  return reach(root, path, statOf);
}

/** The text of a plain file, unless it is too large to be a record or a manifest. */
export function readIn(root: string, path: string): string | undefined {
  return reach(root, path, (file) => {
    const stats = statOf(file);
    const isReadable = stats?.isFile() && stats.size <= MAX_TEXT_BYTES && stats.mode & 0o400;
    return isReadable ? new TextDecoder().decode(fs.readFileSync(file)) : undefined;
  });
}

export function makeFolderIn(root: string, path: string): void {
  makeWay(root, path, makeFolder);
}

export function removeIn(root: string, path: string): void {
  if (statIn(root, path)) makeWay(root, path, removeTree);
}

/**
 * Removes the folders above `path` that are empty, nearest first, up to one that `isKept`. Returns
 * the one that the system would not let go, if any.
 */
export function removeEmptyParents(
  root: string,
  path: string,
  isKept: (folder: string) => boolean = () => false,
): string | undefined {
  for (const parent of parentsOf(path).reverse()) {
    if (isKept(parent)) break;
    try {
      reach(root, parent, (folder) => fs.rmdirSync(folder));
    } catch (error) {
      if (hasCode(error, 'ENOTEMPTY', 'EEXIST', 'ENOTDIR')) break;
      if (hasCode(error, 'EACCES', 'EPERM', 'EBUSY')) return parent;
      if (!hasCode(error, 'ENOENT')) throw error;
    }
  }
  return undefined;
}

/** Moves what `from` has at `path`, if anything, over whatever `to` has there. */
export function moveBetween(from: string, to: string, path: string): void {
  const stats = statIn(from, path);
  if (!stats) return;
  makeWay(from, path, (source) => {
    // A folder that changes parents must itself be writable.
    if (stats.isDirectory()) makeFolder(source);
    makeWay(to, path, (target) => {
      removeTree(target);
      onceFree(() => fs.renameSync(source, target));
    });
  });
}

function descend<T>(
  root: string,
  path: string,
  makesParents: boolean,
  work: (file: string) => T,
): T | undefined {
  const descriptors: number[] = [];
  try {
    let file = root;
    for (const [depth, name] of path.split('/').entries()) {
      // A command may have closed a folder to its own user.
      if (depth > 0 && (makesParents || isClosed(file))) makeFolder(file);
      const folder = depth > 0 ? enter(file, descriptors) : root;
      if (folder === undefined) return undefined;
      file = join(folder, name);
    }
    return work(file);
  } finally {
    for (const descriptor of descriptors) fs.closeSync(descriptor);
  }
}

/** On Linux the folder is held open, so that a running job cannot swap it after the check. */
function enter(folder: string, descriptors: number[]): string | undefined {
  if (!isLinux) return statOf(folder)?.isDirectory() ? folder : undefined;
  try {
    const descriptor = fs.openSync(
      folder,
      O_PATH | fs.constants.O_DIRECTORY | fs.constants.O_NOFOLLOW,
    );
    descriptors.push(descriptor);
    return `/proc/self/fd/${descriptor}`;
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR', 'ELOOP')) return undefined;
    throw error;
  }
}

function isClosed(folder: string): boolean {
  const stats = statOf(folder);
  return stats?.isDirectory() === true && (stats.mode & 0o100) === 0;
}

function makeFolder(folder: string): void {
  const stats = statOf(folder);
  if (!stats?.isDirectory()) {
    if (stats) fs.unlinkSync(folder);
    fs.mkdirSync(folder, { recursive: true });
  } else if ((stats.mode & 0o700) !== 0o700 && process.platform !== 'win32') {
    fs.chmodSync(folder, stats.mode | 0o700);
  }
}

/** Where the disk ignores case, `readme` must not pass for the `README` that replaced it. */
function isSpelledSo(file: string): boolean {
  if (isLinux || !statOf(file)) return true;
  const name = basename(file).normalize();
  return fs.readdirSync(dirname(file)).some((listed) => listed.normalize() === name);
}
