/** Lists and walks folders on the disk that may vanish or be unreadable. */

import fs from 'node:fs';
import { hasCode } from '../../platform/errors.ts';
import { childPath } from '../paths.ts';

/** A folder's items; none if it is gone or closed to this user. */
export function listFolder(root: string, folder: string): fs.Dirent[] {
  try {
    return fs.readdirSync(`${root}/${folder}`, { withFileTypes: true });
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR', 'ELOOP', 'EACCES', 'EPERM')) return [];
    throw error;
  }
}

export function isOpenFolder(root: string, folder: string): boolean {
  try {
    fs.accessSync(`${root}/${folder}`, fs.constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

/** The items of a folder of Hamster's own, which is opened if a command closed it. */
export function listOwnFolder(root: string, folder: string): fs.Dirent[] {
  const path = `${root}/${folder}`;
  try {
    fs.accessSync(path, fs.constants.R_OK | fs.constants.X_OK);
    return fs.readdirSync(path, { withFileTypes: true });
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR')) return [];
    if (!hasCode(error, 'EACCES')) throw error;
    fs.chmodSync(path, fs.lstatSync(path).mode | 0o700);
    return fs.readdirSync(path, { withFileTypes: true });
  }
}

/** Visits all under `folder`, without following links. `visit` says whether to enter a folder. */
export function walk(
  root: string,
  folder: string,
  visit: (path: string, item: fs.Dirent) => boolean,
): void {
  for (const item of listFolder(root, folder)) {
    const path = childPath(folder, item.name);
    if (visit(path, item) && item.isDirectory()) walk(root, path, visit);
  }
}

/** Whether a draft could hold this: a file or a link, not a socket, pipe or device. */
export function isHoldable(item: fs.Dirent | fs.Stats | undefined): boolean {
  return item !== undefined && (item.isFile() || item.isSymbolicLink());
}

/** Whether a listed name was not UTF-8, so that it no longer names its file. */
export function isGarbled(folder: string, name: string): boolean {
  return name.includes('\uFFFD') && !fs.lstatSync(`${folder}/${name}`, { throwIfNoEntry: false });
}
