/**
 * Keeps the promise that damaged state is reported and set aside, never read as empty. Setting it
 * aside fails the operation that found it, once, so only a caller that shows its errors may do it.
 */

import fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { HamsterError, unlessMissing } from './errors.ts';

const MARK = '.damaged-';

/** Stored state that cannot be understood, and is still in its place. */
export class DamagedStateError extends HamsterError {
  constructor(place: string, problem: string) {
    super(`${place} is damaged: ${problem}.`, {
      hint: 'Hamster left the file as it is. Repair it, or move it away to go on without it.',
    });
  }
}

/** Damage that is now out of the way: the same operation works when it is tried again. */
export class SetAsideError extends HamsterError {
  /** What the user is now without. */
  readonly loss: string;

  constructor(damage: DamagedStateError, kept: string, loss: string) {
    super(`${damage.message} It is kept as ${kept}.`, {
      hint: `${loss} Try again to go on.`,
      cause: damage,
    });
    this.loss = loss;
  }
}

/** Runs `read`. If that finds damage, moves the file or folder at `path` aside. */
export function settingAside<T>(path: string, loss: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof DamagedStateError)) throw error;
    throw new SetAsideError(error, moveAside(path), loss);
  }
}

/** Returns where it now lies, even if another Hamster has just moved it. */
export function moveAside(path: string): string {
  const kept = nameAside(path);
  unlessMissing(() => fs.renameSync(path, kept));
  return fs.existsSync(kept) ? kept : (findSetAside(path).at(-1) ?? kept);
}

/** A free name beside `path`, such as `log.jsonl.damaged-20260131T093000.000Z`. */
export function nameAside(path: string): string {
  for (let time = Date.now(); ; time++) {
    const name = path + MARK + new Date(time).toISOString().replace(/[-:]/g, '');
    if (!fs.existsSync(name)) return name;
  }
}

export function isSetAside(path: string): boolean {
  return /\.damaged-[\dT.]+Z$/.test(path);
}

/** All that has been set aside from `path`, the oldest first. */
export function findSetAside(path: string): string[] {
  const folder = dirname(path);
  return (unlessMissing(() => fs.readdirSync(folder)) ?? [])
    .filter((name) => name.startsWith(basename(path) + MARK) && isSetAside(name))
    .sort()
    .map((name) => join(folder, name));
}
