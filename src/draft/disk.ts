import { isUtf8 } from 'node:buffer';
import fs from 'node:fs';
import { join } from 'node:path';
import { HamsterError, hasCode, unlessMissing } from '../platform/errors.ts';
import { formatSize } from '../platform/wording.ts';
import { type Blobs, hashOf } from './blobs.ts';
import { ABSENT, type Base, type Entry, UNKNOWN } from './entry.ts';
import { childPath } from './paths.ts';

export const MAX_FILE_BYTES = 100 * 1024 * 1024;

/** A draft cannot hold this file, so it can neither merge with it nor bring it back. */
export class UnholdableError extends HamsterError {}

export class FileTooLargeError extends UnholdableError {
  constructor(file: string, size: number) {
    const limit = formatSize(MAX_FILE_BYTES);
    super(`${file} is ${formatSize(size)}, and a draft holds files of up to ${limit}.`, {
      hint: 'Work on that file outside Hamster.',
    });
  }
}

export function statOf(file: string): fs.Stats | undefined {
  return unlessMissing(() => fs.lstatSync(file, { throwIfNoEntry: false }));
}

/** Whether a plain `mkdir` would give group and others these rights. Windows has no such modes. */
export function isUsualFolderMode(mode: number): boolean {
  return process.platform === 'win32' || (mode & 0o1077) === (~process.umask() & 0o077);
}

/** What `file` holds now, with its bytes stored. Links are not followed. */
export function captureEntry(blobs: Blobs, file: string): Entry {
  return toEntry(file, (content) => blobs.put(content));
}

/** The same, for a comparison: nothing is stored. */
export function inspectEntry(file: string): Entry {
  return toEntry(file, hashOf);
}

function toEntry(file: string, digest: (content: Buffer) => string): Entry {
  const stats = statOf(file);
  if (stats?.isSymbolicLink()) return { kind: 'symlink', target: readTarget(file) };
  if (!stats?.isFile()) return ABSENT;
  if (stats.size > MAX_FILE_BYTES) throw new FileTooLargeError(file, stats.size);

  const content = unlessMissing(() => fs.readFileSync(file));
  return content ? { kind: 'file', hash: digest(content), mode: stats.mode & 0o777 } : ABSENT;
}

function readTarget(link: string): string {
  const target = fs.readlinkSync(link, 'buffer');
  if (isUtf8(target)) return target.toString();
  throw new UnholdableError(`${link} links to a name that is not UTF-8.`);
}

/** The result of `read`, or unknown for a file that is closed to this user or cannot be held. */
export function unlessUnreadable(read: () => Entry): Base {
  try {
    return read();
  } catch (error) {
    if (error instanceof UnholdableError || hasCode(error, 'EACCES', 'EPERM')) return UNKNOWN;
    throw error;
  }
}

/** Everything but folders under `folder`, as paths relative to `root`. Links are not followed. */
export function* filesUnder(root: string, folder: string): Generator<string> {
  for (const item of fs.readdirSync(join(root, folder), { withFileTypes: true })) {
    const path = childPath(folder, item.name);
    if (item.isDirectory()) yield* filesUnder(root, path);
    else yield path;
  }
}
