/** Merges the lines of a file three ways, with the same results as `git merge-file`. */

import { diff3Merge } from 'node-diff3';
import { joinLines, splitLines } from '../text.ts';
import { findChangedLines } from './changed-lines.ts';
import type { LineRange, Resolution } from './conflict.ts';

export interface Sides<T> {
  base: T;
  mine: T;
  draft: T;
}

export interface Overlap extends Sides<string[]> {
  /** Where it lies in the user's file. */
  range: LineRange;
}

/** Lines that merged, or a place where the sides overlap. */
export type Region = string[] | Overlap;

/** Undefined if a side is too tangled to compare with the base. */
export function mergeRegions(sides: Sides<Buffer>): Region[] | undefined {
  const base = splitLines(sides.base);
  const mine = align(base, splitLines(sides.mine));
  const draft = align(base, splitLines(sides.draft));
  if (!mine || !draft) return undefined;
  const toText = (lines: (number | string)[]): string[] =>
    lines.map((line) => (typeof line === 'string' ? line : (base[line] ?? '')));

  return diff3Merge(mine, [...base.keys()], draft).map(({ ok, conflict }) => {
    if (!conflict) return toText(ok);
    const [ours, theirs] = [toText(conflict.a), toText(conflict.b)];
    if (ours.join('') === theirs.join('')) return ours;
    const start = conflict.aIndex + 1;
    const range = { start, end: start + Math.max(ours.length - 1, 0) };
    return { base: toText(conflict.o), mine: ours, draft: theirs, range };
  });
}

export function overlapsOf(regions: Region[]): Overlap[] {
  return regions.filter((region): region is Overlap => !Array.isArray(region));
}

export function joinRegions(regions: Region[], resolution: Resolution): Buffer {
  const settle = (overlap: Overlap): string[] =>
    resolution === 'both' ? markBothSides(overlap) : overlap[resolution];
  return joinLines(regions.flatMap((region) => (Array.isArray(region) ? region : settle(region))));
}

function markBothSides({ mine, draft }: Overlap): string[] {
  const ending = (mine[0] ?? draft[0])?.endsWith('\r\n') ? '\r\n' : '\n';
  const lines = ['<<<<<<< mine', ...mine, '=======', ...draft, '>>>>>>> draft'];
  return lines.map((line) => (line.endsWith('\n') ? line : line + ending));
}

/**
 * Pairs each line of `side` with the index of the base line that it keeps; a new line stays text.
 *
 * Among equal lines a change can be placed in several ways, and a plain diff may report one
 * replaced line as an insertion here and a deletion far below. If the other side's deletion landed
 * on the same line, the two would merge into one and the file would gain a line. So changes are
 * slid to where git puts them: together, and opposite the lines that they replace.
 *
 * Undefined if the two are too tangled to compare in reasonable time.
 */
export function align(
  base: readonly string[],
  side: readonly string[],
): (number | string)[] | undefined {
  const changed = findChangedLines(base, side);
  if (!changed) return undefined;
  const { removed, added } = changed;
  slideRuns(base, removed, placesOf(added));
  slideRuns(side, added, placesOf(removed));

  let kept = -1;
  return side.map((line, index) => {
    if (added[index]) return line;
    kept = removed.indexOf(0, kept + 1);
    return kept;
  });
}

/** Where a file has changed lines, each place counted by the unchanged lines above it. */
function placesOf(changed: Uint8Array): Set<number> {
  const places = new Set<number>();
  let unchanged = 0;
  for (const isChanged of changed) {
    if (isChanged) places.add(unchanged);
    else unchanged += 1;
  }
  return places;
}

function slideRuns(lines: readonly string[], changed: Uint8Array, opposite: Set<number>): void {
  const run = new ChangedRun(lines, changed);
  while (run.next()) settle(run, opposite);
}

/**
 * Leaves a run at the lowest place that faces a change in the other file, else as low as it goes.
 */
function settle(run: ChangedRun, opposite: Set<number>): void {
  let size: number;
  let facing: number | undefined;
  // A run that meets another takes it in, and may then slide further.
  do {
    size = run.size;
    while (run.slideUp());
    facing = undefined;
    do {
      if (opposite.has(run.place)) facing = run.place;
    } while (run.slideDown());
  } while (run.size !== size);
  while (facing !== undefined && run.place > facing) run.slideUp();
}

/** A cursor over a file's runs of changed lines. */
class ChangedRun {
  /** The number of unchanged lines above it. */
  place = 0;
  private start = 0;
  private end = 0;
  private readonly lines: readonly string[];
  private readonly changed: Uint8Array;

  constructor(lines: readonly string[], changed: Uint8Array) {
    this.lines = lines;
    this.changed = changed;
  }

  get size(): number {
    return this.end - this.start;
  }

  next(): boolean {
    this.start = this.changed.indexOf(1, this.end);
    if (this.start === -1) return false;
    this.place += this.start - this.end;
    this.end = this.start;
    this.takeInNeighbours();
    return true;
  }

  slideUp(): boolean {
    if (this.lines[this.start - 1] !== this.lines[this.end - 1]) return false;
    this.changed[--this.start] = 1;
    this.changed[--this.end] = 0;
    this.place -= 1;
    this.takeInNeighbours();
    return true;
  }

  slideDown(): boolean {
    if (this.lines[this.start] !== this.lines[this.end]) return false;
    this.changed[this.start++] = 0;
    this.changed[this.end++] = 1;
    this.place += 1;
    this.takeInNeighbours();
    return true;
  }

  private takeInNeighbours(): void {
    while (this.changed[this.start - 1]) this.start -= 1;
    while (this.changed[this.end]) this.end += 1;
  }
}
