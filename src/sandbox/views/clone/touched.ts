/** Reads what commands did from a clone, by comparing it with its manifest. */

import type fs from 'node:fs';
import { statOf } from '../../../draft/disk.ts';
import { childPath } from '../../../draft/paths.ts';
import { signatureOf } from '../signature.ts';
import { nothingTouched, type Touched, type ViewContext } from '../view.ts';
import { isGarbled, isHoldable, listOwnFolder } from '../walk.ts';
import type { Copied, Manifest } from './manifest.ts';

export interface Comparison {
  tree: string;
  manifest: Manifest;
  /** The folders that are known to be as the manifest has them, but for their subfolders. */
  quiet: ReadonlySet<string>;
}

interface Scan extends ViewContext, Comparison {
  touched: Touched;
  seen: Set<Copied>;
  passedBy: Set<string>;
}

export function findTouched(context: ViewContext, comparison: Comparison): Touched {
  const { manifest } = comparison;
  const touched = nothingTouched();
  const scan: Scan = { ...context, ...comparison, touched, seen: new Set(), passedBy: new Set() };
  scanFolder(scan, '');
  for (const folder of [...manifest.folders.keys()].filter((path) => !scan.passedBy.has(path))) {
    if (!touched.folders.has(folder)) touched.folders.set(folder, undefined);
    for (const [name, copied] of manifest.filesIn(folder)) {
      if (scan.seen.has(copied)) continue;
      const path = childPath(folder, name);
      if (!context.layer.covers(path)) touched.removed.push(path);
    }
  }
  return touched;
}

function scanFolder(scan: Scan, folder: string): void {
  (scan.quiet.has(folder) ? passBy : lookInto)(scan, folder);
}

function passBy(scan: Scan, folder: string): void {
  scan.passedBy.add(folder);
  for (const name of scan.manifest.folders.get(folder)?.folders ?? []) {
    const path = childPath(folder, name);
    if (!scan.layer.owns(path, true)) scanFolder(scan, path);
  }
}

function lookInto(scan: Scan, folder: string): void {
  const { tree, layer, manifest, touched } = scan;
  touched.folders.set(folder, statOf(`${tree}/${folder}`)?.mode);
  const items = listOwnFolder(tree, folder);
  const files = manifest.filesIn(folder);
  for (const item of items) {
    const path = childPath(folder, item.name);
    if (layer.owns(path, item.isDirectory())) continue;
    if (isGarbled(`${tree}/${folder}`, item.name)) touched.garbled.push(path);
    else if (item.isDirectory()) scanFolder(scan, path);
    else if (!layer.placed.has(path)) checkFile(scan, path, item, files.get(item.name));
  }
}

function checkFile(scan: Scan, path: string, item: fs.Dirent, copied: Copied | undefined): void {
  const stats = copied && statOf(`${scan.tree}/${path}`);
  if (copied && stats) scan.seen.add(copied);
  const isChanged = copied ? stats && signatureOf(stats) !== copied[1] : isHoldable(item);
  if (isChanged) scan.touched.written.push(path);
  if (item.isFIFO() || item.isSocket()) scan.touched.special.push(path);
}
