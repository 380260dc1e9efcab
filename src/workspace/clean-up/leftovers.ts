/** What killed processes and earlier releases left behind. */

import { basename, join } from 'node:path';
import { compiledCodeFolder } from '../../config/folders.ts';
import { isAlive } from '../../platform/process-identity.ts';
import { removeTree } from '../../platform/remove-tree.ts';
import { runningFolder } from '../../platform/running.ts';
import { deadMirrors } from '../../sandbox/mirror/mirror.ts';
import { DAY_MS, DEAD, HISTORY_MS, type Item } from './item.ts';
import { foldersIn, isFolder, modifiedAt, pathsIn, trashOf } from './own-folders.ts';

/** A file on its way into place, a lock that was being prepared, and a probe's folder. */
const TEMPORARY = [
  /\.[0-9a-f-]{36}\.tmp$/,
  /(^|\.)lock\.\d+-\d+-[0-9a-f-]{36}$/,
  /^(jail|overlay|holder)-probe-\w{6}$/,
];

export function isTemporary(path: string): boolean {
  return TEMPORARY.some((pattern) => pattern.test(basename(path)));
}

/** Those directly in `folders`. None is in use for more than moments, so a day's age is proof. */
export function findTemporaries(folders: string[], now: number): Item[] {
  return folders
    .flatMap(pathsIn)
    .filter((path) => isTemporary(path) && now - modifiedAt(path) > DAY_MS)
    .map(leftover);
}

/** Each release of Hamster or Node adds its own. The next start compiles again what it needs. */
export function findOldCompiledCode(stateFolder: string, now: number): Item[] {
  return foldersIn(compiledCodeFolder(stateFolder))
    .flatMap(pathsIn)
    .filter((file) => now - modifiedAt(file) > HISTORY_MS)
    .map(leftover);
}

export function findProcessLeftovers(projectFolder: string): Item[] {
  const notes = pathsIn(runningFolder(projectFolder)).filter((note) => !isAlive(basename(note)));
  const mirrors = isFolder(join(projectFolder, 'mirrors')) ? deadMirrors(projectFolder) : [];
  return [...notes, ...mirrors, ...pathsIn(trashOf(projectFolder))].map(leftover);
}

export function leftover(path: string): Item {
  const remove = (): boolean => {
    removeTree(path);
    return true;
  };
  return { kind: 'temporary', path, standing: DEAD, remove };
}
