import { isAbsolute, relative, sep } from 'node:path';
import * as z from 'zod';

/** Characters that HFS+ leaves out of names, and the endings that Windows drops. */
const IGNORED_IN_NAMES = /[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]|[. ]*(:.*)?$/g;
const SEPARATOR = process.platform === 'win32' ? /[\\/]/ : '/';

/** Whether a path is under a `.git`, in any spelling that some file system takes for it. */
export function isGitPath(path: string): boolean {
  return path.split(SEPARATOR).some((name) => {
    const plain = name.replace(IGNORED_IN_NAMES, '').toLowerCase();
    return plain === '.git' || plain === 'git~1';
  });
}

/** Whether a draft may hold this path: inside the project, normalised, and not git's. */
export function isDraftPath(path: string): boolean {
  const isName = (name: string): boolean => !['', '.', '..'].includes(name);
  return !path.includes('\0') && path.split(SEPARATOR).every(isName) && !isGitPath(path);
}

export const pathSchema = z.string().refine(isDraftPath);

/** `a/b/c` gives `a` and `a/b`. */
export function parentsOf(path: string): string[] {
  const parents: string[] = [];
  for (let end = path.indexOf('/'); end !== -1; end = path.indexOf('/', end + 1)) {
    parents.push(path.slice(0, end));
  }
  return parents;
}

/** The root, then each folder down to `folder`. */
export function foldersDownTo(folder: string): string[] {
  return folder === '' ? [''] : ['', ...parentsOf(folder), folder];
}

/** `a/b/c` gives `a/b`, and a path in the root gives the empty one. */
export function folderOf(path: string): string {
  return path.slice(0, Math.max(path.lastIndexOf('/'), 0));
}

/** Whether `path` is `folder` or lies under it. The root is the empty path. */
export function isWithin(path: string, folder: string): boolean {
  return folder === '' || path === folder || path.startsWith(`${folder}/`);
}

export function childPath(folder: string, name: string): string {
  return folder === '' ? name : `${folder}/${name}`;
}

/** The form in which two paths are equal on a disk that ignores case. */
export function foldCase(path: string): string {
  return path.normalize('NFC').toLowerCase();
}

/** For paths of the disk: `path` relative to `folder`, or undefined if it lies outside. */
export function pathInside(folder: string, path: string): string | undefined {
  const inside = relative(folder, path);
  return inside.split(sep)[0] === '..' || isAbsolute(inside) ? undefined : inside;
}
