import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { statOf } from '../../../draft/disk.ts';
import { requireProgram } from '../../programs.ts';
import { makeWay } from '../confined.ts';
import { walk } from '../walk.ts';

/** Marks paths as removed in an overlay's layer. The mark is a device, which Node cannot make. */
export function makeWhiteouts(root: string, paths: readonly string[]): void {
  const [first, ...others] = paths;
  if (first === undefined) return;
  makeWay(root, first, () => {});
  execFileSync(requireProgram('mknod'), [join(root, first), 'c', '0', '0']);
  for (const path of others) makeWay(root, path, (file) => fs.linkSync(join(root, first), file));
}

/** An overlay shows a folder with the mode that it has in the topmost layer. */
export function copyFolderModes(
  projectRoot: string,
  root: string,
  isOwn: (folder: string) => boolean = () => false,
): void {
  const copyMode = (folder: string): void => {
    const stats = statOf(join(projectRoot, folder));
    if (stats?.isDirectory()) fs.chmodSync(join(root, folder), stats.mode | 0o700);
  };
  copyMode('');
  walk(root, '', (path, item) => {
    if (!item.isDirectory() || isOwn(path)) return false;
    copyMode(path);
    return true;
  });
}
