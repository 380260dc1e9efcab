/**
 * Tells from a file's stats whether it has changed, allowing for the coarse clock of file times.
 */

import fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { statOf } from '../disk.ts';
import { parentsOf } from '../paths.ts';

/**
 * File times come from a coarse clock, so they may lag by this much, and two writes may share one.
 */
export const TICK_MS = process.platform === 'win32' ? 17 : 11;
/** The tick of disks that store whole seconds, FAT's being the longest. */
const SLOW_TICK_MS = 2000;
/** A write sets a file's time as it begins. This allows for a slow disk or a starved writer. */
const SLOWEST_BYTES_PER_MS = 10_000;

export type Signed = Pick<fs.Stats, 'ino' | 'size' | 'ctimeMs'>;

export function signatureOf({ ino, size, ctimeMs }: Signed): string {
  return `${ino}:${size}:${Math.round(ctimeMs * 1000)}`;
}

export function hasSlowTick({ ctimeMs }: Signed): boolean {
  return tickOf(ctimeMs) === SLOW_TICK_MS;
}

function tickOf(time: number): number {
  return time % 1000 === 0 ? SLOW_TICK_MS : TICK_MS;
}

/** Whether another write could still follow the one at `time` without moving the file's times. */
export function isRecent(time: number): boolean {
  return Math.abs(Date.now() - time) <= tickOf(time);
}

export async function waitOutTick(time: number): Promise<void> {
  while (isRecent(time)) await sleep(Math.max(1, time + tickOf(time) - Date.now()));
}

/**
 * The same for files under `root`, but sooner if `folder` is on their disk: once a write to it has
 * got a time from `mark` on, no later write can get an earlier one.
 */
export async function waitOutTickBeside(root: string, folder: string, mark: number): Promise<void> {
  const { dev } = fs.statSync(root);
  while (isRecent(mark)) {
    fs.utimesSync(folder, new Date(), new Date());
    const touched = fs.statSync(folder);
    if (touched.dev === dev && touched.ctimeMs >= mark) return;
    await sleep(1);
  }
}

/**
 * A time later than that of every write so far and, once its tick is out, earlier than any other.
 */
export function markTime(): number {
  // One more nine would round up to a whole number, and so pass for the time of a slow disk.
  return Date.now() + 0.999;
}

/** Whether a write may have happened at or after `mark`, or not have ended by then. */
export function isWrittenSince(stats: fs.Stats, mark: number): boolean {
  return writtenUntil(stats) + (hasSlowTick(stats) ? SLOW_TICK_MS : 0) >= mark;
}

/** Whether the write that set the file's time may still be under way. */
export function mayBeHalfWritten(stats: fs.Stats): boolean {
  const now = Date.now();
  return stats.ctimeMs <= now && now < writtenUntil(stats);
}

function writtenUntil(stats: fs.Stats): number {
  return stats.ctimeMs + (stats.isFile() ? stats.size / SLOWEST_BYTES_PER_MS : 0);
}

/** Moving a folder sets its ctime alone, and leaves the times of all that is in it as they were. */
export function isMovedSince(folder: fs.Stats, mark: number): boolean {
  return folder.ctimeMs >= mark && folder.ctimeMs !== folder.mtimeMs;
}

/** Whether `path` may hold something other than it did at `mark`. */
export function hasChangedSince(root: string, path: string, mark: number): boolean {
  const stats = statOf(join(root, path));
  if (!stats || isWrittenSince(stats, mark)) return true;
  return parentsOf(path).some((parent) => {
    const folder = statOf(join(root, parent));
    return !folder || isMovedSince(folder, mark);
  });
}
