/**
 * Reads paths outside the project, where any of them may be missing, unreadable or a loop of links.
 */

import fs from 'node:fs';
import { dirname, join, parse, resolve, sep } from 'node:path';
import { hasCode } from '../../platform/errors.ts';

const MOST_LINKS = 40;

/**
 * Gives undefined for any file system error. If this user cannot reach a path, neither can their
 * commands.
 */
function ifAllowed<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === undefined) throw error;
    return undefined;
  }
}

export function statIfAllowed(path: string): fs.Stats | undefined {
  return fs.existsSync(path) ? ifAllowed(() => fs.statSync(path)) : undefined;
}

export function listIfAllowed(folder: string): fs.Dirent[] {
  if (!fs.existsSync(folder)) return [];
  return ifAllowed(() => fs.readdirSync(folder, { withFileTypes: true })) ?? [];
}

export function realPathOf(path: string): string | undefined {
  return fs.existsSync(path) ? ifAllowed(() => fs.realpathSync.native(path)) : undefined;
}

/** The error codes for a path that is missing, or that this user may not read. */
export const UNREACHABLE = [
  'ENOENT',
  'ENOTDIR',
  'EISDIR',
  'ELOOP',
  'ENAMETOOLONG',
  'EACCES',
  'EPERM',
];

/** Undefined for a file that this user cannot read, since none of their commands can read it either. */
export function readIfAllowed(file: string): string | undefined {
  try {
    return fs.readFileSync(file, 'utf8');
  } catch (error) {
    if (hasCode(error, ...UNREACHABLE)) return undefined;
    throw error;
  }
}

/** The folders that contain `path`, nearest first. */
export function foldersAbove(path: string): string[] {
  const folders: string[] = [];
  for (let inner = path; dirname(inner) !== inner; inner = dirname(inner))
    folders.push(dirname(inner));
  return folders;
}

/** The path of each link that is followed while `path` is resolved. */
export function linksOnTheWay(path: string): string[] {
  return realPathOf(path) === path ? [] : followLinks(path, () => true).links;
}

/** The target of the link at `path`, or undefined if it is not a link. */
export function targetOf(path: string): string | undefined {
  return ifAllowed(() =>
    fs.lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()
      ? fs.readlinkSync(path)
      : undefined,
  );
}

/** Resolves `path`, but follows only the links for which `isFollowed` holds. */
export function followLinks(
  path: string,
  isFollowed: (link: string) => boolean,
): { end: string; links: string[] } {
  const links: string[] = [];
  let end = parse(path).root;
  const names = path.slice(end.length).split(sep);
  for (let name = names.shift(); name !== undefined; name = names.shift()) {
    const next = join(end, name);
    const target = isFollowed(next) && targetOf(next);
    if (!target || links.length >= MOST_LINKS) {
      end = next;
      continue;
    }
    links.push(next);
    const { root } = parse(target);
    if (root) end = resolve(root);
    names.unshift(...target.slice(root.length).split(sep));
  }
  return { end, links };
}
