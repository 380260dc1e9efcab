/**
 * What killed processes and earlier releases left behind, and the work folders outside the state. A
 * work folder is measured and removed with the link that stands for it in the state.
 */

import fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { compiledCodeFolder } from '../../config/folders.ts';
import { deadMirrors } from '../../lsp/mirror-folders.ts';
import { unlessMissing } from '../../platform/errors.ts';
import { isAlive } from '../../platform/process-identity.ts';
import { removeTree } from '../../platform/remove-tree.ts';
import { runningFolder } from '../../platform/running.ts';
import {
  findWorkRoots,
  innerRoot,
  workFolderOf,
  workFoldersIn,
} from '../../platform/work-folders.ts';
import { DAY_MS, DEAD, HISTORY_MS, type StoredItem } from './item.ts';
import { diskUsage, foldersIn, isFolder, modifiedAt, pathsIn, trashOf } from './own-folders.ts';

/** A file on its way into place, a lock that was being prepared, and a probe's folder. */
const TEMPORARY = [
  /\.[0-9a-f-]{36}\.tmp$/,
  /(^|\.)lock\.\d+-\d+-[0-9a-f-]{36}$/,
  /^(jail|overlay|holder)-probe-\w{6}$/,
];

export function isTemporary(path: string): boolean {
  return TEMPORARY.some((pattern) => pattern.test(basename(path)));
}

/** The temporaries directly in `folders`. Each is used for moments, so one a day old is dead. */
export function findTemporaries(folders: string[], now: number): StoredItem[] {
  return folders
    .flatMap(pathsIn)
    .filter((path) => isTemporary(path) && now - modifiedAt(path) > DAY_MS)
    .map(leftover);
}

/** Each release of Hamster or Node adds its own. The next start compiles again what it needs. */
export function findOldCompiledCode(stateFolder: string, now: number): StoredItem[] {
  return foldersIn(compiledCodeFolder(stateFolder))
    .flatMap(pathsIn)
    .filter((file) => now - modifiedAt(file) > HISTORY_MS)
    .map(leftover);
}

export function findProcessLeftovers(projectFolder: string): StoredItem[] {
  const notes = pathsIn(runningFolder(projectFolder)).filter((note) => !isAlive(basename(note)));
  const mirrors = isFolder(join(projectFolder, 'mirrors')) ? deadMirrors(projectFolder) : [];
  return [...notes, ...mirrors, ...pathsIn(trashOf(projectFolder))].map(leftover);
}

export function leftover(path: string): StoredItem {
  const remove = (): boolean => {
    removeTree(path);
    return true;
  };
  return { kind: 'temporary', path, retention: DEAD, remove };
}

/** The state's links to work folders, each with its target. What cannot be listed throws. */
function findWorkLinks(state: string): Map<string, string> {
  // A link is followed here, since to miss what lies behind it would make that look unused.
  const list = (folder: string): string[] =>
    (unlessMissing(() => fs.readdirSync(folder)) ?? []).map((name) => join(folder, name));
  const paths = list(join(state, 'projects')).flatMap((project) => [
    ...list(project),
    ...list(join(project, 'clones')),
    ...list(join(project, 'drafts')).flatMap(list).filter(isView).flatMap(list),
  ]);
  return new Map(
    paths.flatMap((link) => {
      const target = workFolderOf(state, link);
      return target ? [[link, target]] : [];
    }),
  );
}

/** One that was set aside as damaged counts too. */
function isView(path: string): boolean {
  return basename(path).startsWith('view');
}

/** The work folders whose link has gone, with a draft or a clone that was removed. */
export function findUnlinkedWork(state: string, now: number): StoredItem[] {
  const workRoots = findWorkRoots(state);
  // A link is made before its folder, so the folders are listed first. The links are read twice,
  // since one that is being renamed can be missed once.
  const folders = workRoots.flatMap(workFoldersIn);
  if (folders.length === 0) return [];
  const linked = new Set([...findWorkLinks(state).values(), ...findWorkLinks(state).values()]);
  return [
    ...folders.filter((folder) => !linked.has(folder)).map(leftover),
    ...findTemporaries(workRoots, now),
  ];
}

/** Sizes for `diskUsage`, by which each work folder counts once, at its link. */
export function measureWork(state: string): Map<string, number> {
  const sizes = new Map(
    [...findWorkLinks(state)].map(([link, target]) => [link, diskUsage(target)]),
  );
  return sizes.set(innerRoot(state), 0);
}

/** The disk space that the state takes, with the work folders that lie outside it. */
export function measureState(state: string): number {
  const outside = findWorkRoots(state).filter((holder) => holder !== innerRoot(state));
  return [state, ...outside].reduce((sum, folder) => sum + diskUsage(folder), 0);
}

/** A project's clones, each by its name in the state. */
export function clonesOf(projectFolder: string): string[] {
  const [state, clones] = [dirname(dirname(projectFolder)), join(projectFolder, 'clones')];
  return [...foldersIn(clones), ...pathsIn(clones).filter((link) => workFolderOf(state, link))];
}

/** Where a folder of a project's state really is. */
export function placeOf(projectFolder: string, path: string): string {
  return workFolderOf(dirname(dirname(projectFolder)), path) ?? path;
}
