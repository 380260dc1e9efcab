/** Reads what commands did from an overlay's upper folder, at the cost of what changed. */

import type fs from 'node:fs';
import { statOf } from '../../../draft/disk.ts';
import { childPath } from '../../../draft/paths.ts';
import { hasChangedSince } from '../signature.ts';
import { nothingTouched, type Touched, type ViewContext } from '../view.ts';
import { isGarbled, isHoldable, listFolder, listOwnFolder } from '../walk.ts';

export interface Mounted {
  upper: string;
  merged: string;
  since: number;
}

export function findTouched(context: ViewContext, mounted: Mounted): Touched {
  const touched = nothingTouched();
  scanFolder({ ...context, ...mounted, touched }, '', true);
  return touched;
}

interface Scan extends ViewContext, Mounted {
  touched: Touched;
}

function scanFolder(scan: Scan, folder: string, isInProject: boolean): void {
  const { project, upper, merged, touched } = scan;
  // One that lies over a folder which the user has just removed is no command's new one.
  if (isInProject || !isMerged(scan, folder))
    touched.folders.set(folder, statOf(`${upper}/${folder}`)?.mode);
  const written = new Map(listOwnFolder(upper, folder).map((item) => [item.name, item]));
  const originals = isInProject ? listFolder(project.root, folder) : [];
  // A folder that was removed and made again has no mark that Node can read. Its listing tells.
  const shown = new Set(listOwnFolder(merged, folder).map((item) => item.name));
  const mayHideAll = isInProject && !isMerged(scan, folder);
  for (const original of originals) {
    const item = written.get(original.name);
    const isThere = item ? isSameSort(item, original) : !mayHideAll || shown.has(original.name);
    if (!isThere) addRemoved(scan, folder, original, item !== undefined);
  }
  const folders = new Set(originals.filter((item) => item.isDirectory()).map(({ name }) => name));
  for (const item of written.values()) addWritten(scan, folder, item, folders.has(item.name));
}

/**
 * Whether a folder provably still lies over one of the project's, whose inode number it then shows.
 * Its listing may be of a folder that the user has since replaced, so it proves no removal.
 */
function isMerged({ project, upper, merged }: Scan, folder: string): boolean {
  const [own, shown] = [upper, merged].map((root) => statOf(`${root}/${folder}`));
  const original = statOf(`${project.root}/${folder}`) ?? statOf(project.root);
  return original?.dev === own?.dev && shown?.ino !== own?.ino;
}

function addWritten(scan: Scan, folder: string, item: fs.Dirent, isProjectFolder: boolean): void {
  const { layer, upper, touched } = scan;
  const path = childPath(folder, item.name);
  if (layer.owns(path, item.isDirectory())) return;
  if (isGarbled(`${upper}/${folder}`, item.name)) touched.garbled.push(path);
  else if (item.isDirectory()) scanFolder(scan, path, isProjectFolder);
  else if (isHoldable(item) && !layer.placed.has(path)) touched.written.push(path);
  else if (item.isFIFO() || item.isSocket()) touched.special.push(path);
}

/**
 * The project is read now, not when the command ran, so a newer file may never have shown.
 * `wasNamed` says that the upper folder has a mark for this, or for a folder around it.
 */
function addRemoved(scan: Scan, folder: string, original: fs.Dirent, wasNamed: boolean): void {
  const { project, layer, since, touched } = scan;
  const path = childPath(folder, original.name);
  if (layer.output.has(path)) return;
  if (original.isDirectory()) {
    if (!hasChangedSince(project.root, path, since)) touched.folders.set(path, undefined);
    for (const inside of listFolder(project.root, path)) addRemoved(scan, path, inside, wasNamed);
  } else if (isHoldable(original) && !layer.placed.has(path)) {
    if (!hasChangedSince(project.root, path, since)) touched.removed.push(path);
    else if (wasNamed || (project.stat(path)?.ctimeMs ?? since) < since) touched.spared.push(path);
  }
}

/** False for the mark of a removal, and where a file and a folder have changed places. */
function isSameSort(item: fs.Dirent, original: fs.Dirent): boolean {
  return original.isDirectory() ? item.isDirectory() : isHoldable(item);
}
