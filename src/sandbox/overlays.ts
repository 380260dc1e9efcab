/** The folders of an overlay, and the command that mounts them. */

import fs from 'node:fs';
import { join } from 'node:path';
import { removeTree } from '../platform/remove-tree.ts';
import { quoteWord } from './runners/shell.ts';

export interface Overlay {
  /** Holds `upper`, which the caller may fill beforehand, and the mount point `merged`. */
  folder: string;
  /** Topmost first. */
  lower: string[];
}

export function mergedFolderOf({ folder }: Pick<Overlay, 'folder'>): string {
  return join(folder, 'merged');
}

/**
 * Makes the overlays' folders, and returns the shell command that mounts them. One `mount` takes
 * them all from a table, since starting that program costs more than several mounts.
 */
export function layOutMounts(overlays: readonly Overlay[]): string {
  const start = overlays[0]?.folder;
  if (start === undefined) return ':';
  fs.mkdirSync(start, { recursive: true });

  let links = 0;
  // Mount options cannot hold a path with a comma or a colon, so each is named through a link.
  const linkTo = (target: string): string => {
    const link = `link-${links++}`;
    fs.rmSync(join(start, link), { force: true });
    fs.symlinkSync(target, join(start, link));
    return link;
  };
  const lines = overlays.map(({ folder, lower }) => {
    makeFolders(folder);
    const own = linkTo(folder);
    const layers = `lowerdir=${lower.map(linkTo).join(':')},upperdir=${own}/upper`;
    return `overlay ${own}/merged overlay userxattr,volatile,${layers},workdir=${own}/work\n`;
  });
  fs.writeFileSync(join(start, 'table'), lines.join(''));
  return `(cd ${quoteWord(start)} && exec mount -n -c --all --fstab table)`;
}

function makeFolders(folder: string): void {
  // A volatile mount skips all syncs, and leaves its work folder unfit for another.
  removeTree(join(folder, 'work'));
  for (const name of ['upper', 'work', 'merged']) {
    fs.mkdirSync(join(folder, name), { recursive: true });
  }
}
