/** Finds the programs that the user has installed. The project never supplies one by way of PATH. */

import fs from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, isAbsolute, join, sep } from 'node:path';
import { pathInside } from '../../draft/paths.ts';
import { HamsterError } from '../../platform/errors.ts';

const ENDING = process.platform === 'win32' ? '.exe' : '';

export interface ServerPackage {
  folder: string;
  /** Empty for the project's own. */
  installs: string[];
}

export function findInstalled(name: string, projectRoot: string): string | undefined {
  // `go install` puts programs in the latter, which is often not on PATH.
  return [...(process.env.PATH ?? '').split(delimiter), join(homedir(), 'go', 'bin')]
    .filter(isAbsolute)
    .filter((folder) => pathInside(projectRoot, folder) === undefined)
    .map((folder) => join(folder, name + ENDING))
    .find(fs.existsSync);
}

export function requireInstalled(name: string, projectRoot: string, install: string): string {
  const program = findInstalled(name, projectRoot);
  if (program) return program;
  throw new HamsterError(`${name} is not installed.`, { hint: `To get it: ${install}` });
}

/** What a program needs to run: itself, or the `node_modules` that holds it and its packages. */
export function installOf(program: string): string {
  const names = fs.realpathSync.native(program).split(sep);
  const packages = names.indexOf('node_modules');
  return (packages === -1 ? names : names.slice(0, packages + 1)).join(sep);
}
