/** Reads what commands did from a clone, by comparing it with its manifest. */

import type fs from 'node:fs';
import { statOf } from '../../../draft/disk.ts';
import { childPath } from '../../../draft/paths.ts';
import { signatureOf } from '../signature.ts';
import { nothingTouched, type Scope, type Touched, type ViewContext } from '../view.ts';
import { isGarbled, isHoldable, listFolder, listOwnFolder } from '../walk.ts';
import type { Copied, Manifest } from './manifest.ts';

export interface Comparison {
  tree: string;
  manifest: Manifest;
  /** The folders that are known to be as the manifest has them, but for their subfolders. */
  quiet: ReadonlySet<string>;
  only: Scope | undefined;
}

interface Scan extends ViewContext, Comparison {
  touched: Touched;
}

export function findTouched(context: ViewContext, comparison: Comparison): Touched {
  const touched = nothingTouched();
  scanFolder({ ...context, ...comparison, touched }, '');
  return touched;
}

function scanFolder(scan: Scan, folder: string): void {
  (scan.quiet.has(folder) ? passBy : lookInto)(scan, folder);
}

function passBy(scan: Scan, folder: string): void {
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
  const subfolders: string[] = [];
  for (const item of items) {
    const path = childPath(folder, item.name);
    if (layer.owns(path, item.isDirectory())) continue;
    if (isGarbled(`${tree}/${folder}`, item.name)) touched.garbled.push(path);
    else if (item.isDirectory()) subfolders.push(item.name);
    else if (!layer.placed.has(path)) checkFile(scan, path, item, files.get(item.name));
  }
  addRemoved(scan, folder, items);
  scanSubfolders(scan, folder, subfolders);
}

/** One that the project no longer has is about to go from the clone, so all of it is compared. */
function scanSubfolders(scan: Scan, folder: string, names: string[]): void {
  const { project, manifest, only } = scan;
  const originals = only && names.length > 0 ? listFolder(project.root, folder) : [];
  const staying = new Set(originals.filter((item) => item.isDirectory()).map(({ name }) => name));
  for (const name of names) {
    const path = childPath(folder, name);
    if (!only || only.has(path)) scanFolder(scan, path);
    else if (!staying.has(name) || !manifest.folders.has(path)) {
      scanFolder({ ...scan, only: undefined }, path);
    }
  }
}

/** What the manifest has in `folder` and `items` lack. Only such a file can count as deleted. */
function addRemoved(scan: Scan, folder: string, items: fs.Dirent[]): void {
  const { layer, manifest, touched } = scan;
  const isFolder = new Map(items.map((item) => [item.name, item.isDirectory()]));
  for (const name of manifest.filesIn(folder).keys()) {
    const path = childPath(folder, name);
    if (isFolder.get(name) !== false && !layer.covers(path)) touched.removed.push(path);
  }
  for (const name of manifest.folders.get(folder)?.folders ?? []) {
    const path = childPath(folder, name);
    if (isFolder.get(name) || layer.isOutput(path)) continue;
    touched.folders.set(path, undefined);
    addRemoved(scan, path, []);
  }
}

function checkFile(scan: Scan, path: string, item: fs.Dirent, copied: Copied | undefined): void {
  const stats = copied && statOf(`${scan.tree}/${path}`);
  const isChanged = copied ? !stats || signatureOf(stats) !== copied[1] : isHoldable(item);
  if (isChanged) scan.touched.written.push(path);
  if (item.isFIFO() || item.isSocket()) scan.touched.special.push(path);
}
