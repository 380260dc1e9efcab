/** Finds the system's own programs. */

import fs from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { HamsterError } from '../platform/errors.ts';

export const SYSTEM_PATH = '/usr/bin:/bin:/usr/sbin:/sbin';

/** A program's full path. A relative entry of PATH would let the project supply it. */
export function findProgram(name: string): string | undefined {
  return `${process.env.PATH}${delimiter}${SYSTEM_PATH}`
    .split(delimiter)
    .filter(isAbsolute)
    .map((folder) => join(folder, name))
    .find(fs.existsSync);
}

export function requireProgram(name: string): string {
  const program = findProgram(name);
  if (!program) throw new HamsterError(`${name} is not installed.`);
  return program;
}
