/** What the user has rejected and said so far. Everything that is not rejected is taken. */

import type { FileDiff } from '../../draft/diff/file-diff.ts';
import type { Hunk } from '../../draft/diff/hunks.ts';
import { sameEntry } from '../../draft/entry.ts';
import { count } from '../../platform/wording.ts';

/** By path, the indexes of the rejected hunks. A file with no hunks has the one index 0. */
export type Rejections = ReadonlyMap<string, ReadonlySet<number>>;

/** Rejections, with the files that their indexes are of. */
export interface Picked {
  files: readonly FileDiff[];
  rejections: Rejections;
}

export interface ReviewComment {
  path: string;
  /** As it was when the comment was written. */
  hunk: Hunk | undefined;
  text: string;
}

export type FileDecision = 'taken' | 'partly' | 'rejected';

/** Half of a new file, a deletion or a link is nothing that a project could hold. */
export function hasSeparateHunks({ before, after, hunks }: FileDiff): boolean {
  return before.kind === 'file' && after.kind === 'file' && hunks.length > 1;
}

export function partsOf({ hunks }: FileDiff): number[] {
  return hunks.length > 0 ? [...hunks.keys()] : [0];
}

export function decisionOn(file: FileDiff, rejections: Rejections): FileDecision {
  const rejected = rejections.get(file.path)?.size ?? 0;
  if (rejected === 0) return 'taken';
  return rejected < file.hunks.length ? 'partly' : 'rejected';
}

export function toggleHunk(rejections: Rejections, file: FileDiff, hunk: number): Rejections {
  if (!hasSeparateHunks(file)) return toggleFile(rejections, file);
  const rejected = new Set(rejections.get(file.path));
  if (!rejected.delete(hunk)) rejected.add(hunk);
  return withRejected(rejections, file, rejected);
}

export function toggleFile(rejections: Rejections, file: FileDiff): Rejections {
  const isRejected = decisionOn(file, rejections) === 'rejected';
  return withRejected(rejections, file, new Set(isRejected ? [] : partsOf(file)));
}

/** Rejects everything, so that a few can be picked; or takes everything again. */
export function toggleAll(rejections: Rejections, files: readonly FileDiff[]): Rejections {
  if (files.every((file) => decisionOn(file, rejections) === 'rejected')) return new Map();
  return new Map(files.map((file) => [file.path, new Set(partsOf(file))]));
}

function withRejected(rejections: Rejections, { path }: FileDiff, hunks: Set<number>): Rejections {
  const next = new Map(rejections).set(path, hunks);
  if (hunks.size === 0) next.delete(path);
  return next;
}

/** Keeps rejections when the draft changes: a rejected file stays so, and a hunk where it is the same. */
export function carryOver(
  rejections: Rejections,
  oldFiles: readonly FileDiff[],
  newFiles: readonly FileDiff[],
): Rejections {
  const oldByPath = new Map(oldFiles.map((file) => [file.path, file]));
  const kept = new Map<string, ReadonlySet<number>>();
  for (const file of newFiles) {
    const [old, rejected] = [oldByPath.get(file.path), rejections.get(file.path)];
    if (!old || !rejected) continue;
    const isWhole = decisionOn(old, rejections) === 'rejected' || !hasSeparateHunks(file);
    const oldHunks = [...rejected].map((index) => old.hunks[index]);
    const hunks = partsOf(file).filter(
      (index) => isWhole || oldHunks.some((hunk) => isSameHunk(hunk, file.hunks[index])),
    );
    if (hunks.length > 0) kept.set(file.path, new Set(hunks));
  }
  return kept;
}

/** The same from one review to the next, where a file that the model has reworked is a new offer. */
export function stillRejected({ files, rejections }: Picked, now: readonly FileDiff[]): Rejections {
  const entries = new Map(now.map(({ path, after }) => [path, after]));
  const standing = files.filter((file) => {
    const entry = entries.get(file.path);
    return entry && (decisionOn(file, rejections) === 'partly' || sameEntry(entry, file.after));
  });
  return carryOver(rejections, standing, now);
}

export function isSameHunk(a: Hunk | undefined, b: Hunk | undefined): boolean {
  if (!a || !b || a === b) return a === b;
  const isSamePlace = a.oldStart === b.oldStart || a.newStart === b.newStart;
  return isSamePlace && a.lines.join('\n') === b.lines.join('\n');
}

export function commentOn(
  comments: readonly ReviewComment[],
  { path, hunks }: FileDiff,
  hunk: number,
): ReviewComment | undefined {
  return comments.find((comment) => comment.path === path && isSameHunk(comment.hunk, hunks[hunk]));
}

/** `2 files and 1 hunk`, or nothing. */
export function describeRejected(files: readonly FileDiff[], rejections: Rejections): string {
  let [whole, hunks] = [0, 0];
  for (const file of files) {
    if (decisionOn(file, rejections) === 'rejected') whole += 1;
    else hunks += rejections.get(file.path)?.size ?? 0;
  }
  const parts = [whole > 0 && count(whole, 'file'), hunks > 0 && count(hunks, 'hunk')];
  return parts.filter(Boolean).join(' and ');
}
