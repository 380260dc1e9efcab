/** Makes links, also on Windows, where most users may make a junction but no symbolic link. */

import fs from 'node:fs';
import { dirname, resolve } from 'node:path';
import { HamsterError, hasCode } from './errors.ts';

/** It keeps the system's code, for callers that can do without the link or move it instead. */
class LinkRefused extends HamsterError {
  readonly code = 'EPERM';

  constructor(target: string, place: string, cause: unknown) {
    super(`Windows did not allow a link from ${place} to ${target}.`, {
      hint: 'Turn on Developer Mode in the Windows settings, use an NTFS drive, and try again.',
      cause,
    });
  }
}

/**
 * Makes at `file` a link that will finally stand at `place`. A junction holds only an absolute
 * path, so a relative `target` is taken from `place`. Windows must be told whether the link leads
 * to a folder: `model` is what it asks, for a caller whose target is not there yet.
 */
export function makeLink(
  target: string,
  file: string,
  place: string = file,
  model: string = resolve(dirname(place), target),
): void {
  if (process.platform !== 'win32') {
    fs.symlinkSync(target, file);
    return;
  }

  let refusal: unknown;
  const made = (text: string, type: fs.symlink.Type): boolean => {
    try {
      fs.symlinkSync(text, file, type);
      // Some systems report success and make nothing.
      return fs.lstatSync(file, { throwIfNoEntry: false }) !== undefined;
    } catch (error) {
      // EISDIR is Node's name for the answer of a drive that has no links.
      if (!hasCode(error, 'EPERM', 'EISDIR', 'EINVAL', 'ENOTSUP', 'ENOSYS')) throw error;
      refusal = error;
      return false;
    }
  };
  // A symbolic link comes first, since only it keeps a relative target as it is.
  const isMade = leadsToFile(model)
    ? made(target, 'file')
    : made(target, 'dir') || made(resolve(dirname(place), target), 'junction');
  if (!isMade) throw new LinkRefused(target, place, refusal);
}

/** A link that leads nowhere counts as a link to a folder, which anyone can make. */
function leadsToFile(path: string): boolean {
  try {
    return !fs.statSync(path).isDirectory();
  } catch {
    return false;
  }
}
