/** Stops a command before it fills the user's disk, and gives back the space that it took. */

import { join } from 'node:path';
import { statOf } from '../draft/disk.ts';
import { removeIn } from '../draft/files/confined.ts';
import { walk } from '../draft/files/walk.ts';
import { freeBytes } from '../platform/disk-space.ts';
import { formatSize, listSome } from '../platform/wording.ts';

/** No disk is written faster than this, so the reserve cannot be used up between two polls. */
const FASTEST_BYTES_PER_MS = 5_000_000;
const POLL_MS = { least: 2, most: 500 };
/** A command that has written less than this is not what fills a disk. */
const LEAST_BYTES = 8 * 1024 * 1024;

/**
 * A folder that commands can write. Its new files are listed under `own`, and removed through
 * `shown`.
 */
export interface WritableFolder {
  own: string;
  shown: string;
}

interface WrittenFile {
  shown: string;
  path: string;
  size: number;
}

export class DiskGuard {
  private readonly folder: string;
  private readonly atStart: number;
  private readonly reserve: number;

  /** On a disk that is low already, a command may still have half of what is left. */
  constructor(folder: string, reserveBytes: number) {
    this.folder = folder;
    this.atStart = freeBytes(folder);
    this.reserve = Math.min(reserveBytes, this.atStart / 2, this.atStart - LEAST_BYTES);
  }

  /** How much may still be written. */
  get room(): number {
    return this.reserve > 0 ? freeBytes(this.folder) - this.reserve : Infinity;
  }

  /** Calls `onLow` when free space falls to the reserve. Returns a function that ends the watch. */
  watch(onLow: () => void): () => void {
    let timer: NodeJS.Timeout | undefined;
    const look = (): void => {
      const { room } = this;
      const wait = Math.min(Math.max(room / FASTEST_BYTES_PER_MS, POLL_MS.least), POLL_MS.most);
      if (room < 0) onLow();
      else timer = setTimeout(look, wait).unref();
    };
    look();
    return () => clearTimeout(timer);
  }

  /** Removes the largest files written since `since`, until most of the space is back. */
  freeSpace(
    places: readonly WritableFolder[],
    since: number,
  ): { note: string; removed: WrittenFile[] } {
    const left = freeBytes(this.folder);
    const files = places.flatMap(({ own, shown }) => {
      const found: WrittenFile[] = [];
      walk(own, '', (path, item) => {
        const stats = item.isFile() ? statOf(join(own, path)) : undefined;
        const isNew = stats && Math.min(stats.mtimeMs, stats.ctimeMs) >= since;
        if (isNew) found.push({ shown, path, size: stats.blocks * 512 });
        return true;
      });
      return found;
    });
    files.sort((a, b) => b.size - a.size);
    const taken = this.atStart - left;
    const written = files.reduce((sum, { size }) => sum + size, 0);
    const removed: WrittenFile[] = [];
    // If the new files are under half of the space that was lost, another program is filling the
    // disk, and nothing is removed.
    for (let toFree = written * 2 >= taken ? written * 0.9 : 0; toFree > 0; ) {
      const file = files[removed.length];
      if (!file) break;
      removeIn(file.shown, file.path);
      removed.push(file);
      toFree -= file.size;
    }
    const cause = `Stopped before the disk was full: ${formatSize(taken)} went while it ran, which left ${formatSize(left)}.`;
    const names = removed.map(({ path, size }) => `${path} (${formatSize(size)})`);
    const removal =
      removed.length > 0 ? `, and its largest files removed: ${listSome(names, 3)}` : '';
    const note = `${cause} Its changes were dropped${removal}. The setting minFreeMb says how much must stay free.`;
    return { note, removed };
  }
}
