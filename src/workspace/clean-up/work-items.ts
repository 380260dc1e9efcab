/** Work folders count and go with the link that stands for them in the state. */

import fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { unlessMissing } from '../../platform/errors.ts';
import {
  findHolders,
  innerHolder,
  workFolderOf,
  workFoldersIn,
} from '../../platform/work-folders.ts';
import type { Item } from './item.ts';
import { findTemporaries, leftover } from './leftovers.ts';
import { diskUsage, foldersIn, pathsIn } from './own-folders.ts';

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
export function findUnlinkedWork(state: string, now: number): Item[] {
  const holders = findHolders(state);
  // A link is made before its folder, so the folders are listed first. The links are read twice,
  // since one that is being renamed can be missed once.
  const folders = holders.flatMap(workFoldersIn);
  if (folders.length === 0) return [];
  const linked = new Set([...findWorkLinks(state).values(), ...findWorkLinks(state).values()]);
  return [
    ...folders.filter((folder) => !linked.has(folder)).map(leftover),
    ...findTemporaries(holders, now),
  ];
}

/** Sizes for `diskUsage`, by which each work folder counts once, at its link. */
export function measureWork(state: string): Map<string, number> {
  const sizes = new Map(
    [...findWorkLinks(state)].map(([link, target]) => [link, diskUsage(target)]),
  );
  return sizes.set(innerHolder(state), 0);
}

/** The disk space that the state takes, with the work folders that lie outside it. */
export function measureState(state: string): number {
  const outside = findHolders(state).filter((holder) => holder !== innerHolder(state));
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
