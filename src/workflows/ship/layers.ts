/**
 * Arithmetic on states of the frozen project. A state is what a draft would hold: changes whose
 * base is the frozen file. Work is changes too, but its base is whatever state it was done on.
 */

import type { FileDiff } from '../../draft/diff/file-diff.ts';
import { diffEntries } from '../../draft/diff/file-diff.ts';
import type { Draft, Updates } from '../../draft/draft.ts';
import type { Changes, Entry, FileChange, FileChanges } from '../../draft/entry.ts';
import { ABSENT, fileChangesOf, sameEntry } from '../../draft/entry.ts';
import { startActivity } from '../../draft/history.ts';
import { mergeEntries } from '../../draft/merge/entries.ts';
import { parentsOf } from '../../draft/paths.ts';
import type { Project } from '../../draft/project.ts';

export type State = FileChanges;
export type Work = FileChanges;

function entryIn(project: Project, state: State, path: string): Entry {
  return state.get(path)?.current ?? project.capture(path);
}

/** `state` with the results of `work`, whatever it held at those paths. */
export function withWork(project: Project, state: State, work: Work): State {
  const result = new Map(state);
  for (const [path, { current }] of work) {
    const base = state.get(path)?.base ?? project.capture(path);
    if (sameEntry(base, current)) result.delete(path);
    else result.set(path, { base, current });
  }
  return result;
}

/** The work that leads from one state to another, in path order. A commit cannot hold a folder. */
export function workBetween(project: Project, earlier: Changes, later: Changes): Work {
  const [from, to] = [fileChangesOf(earlier), fileChangesOf(later)];
  const work = new Map<string, FileChange>();
  for (const path of [...new Set([...from.keys(), ...to.keys()])].sort()) {
    const [base, current] = [entryIn(project, from, path), entryIn(project, to, path)];
    if (!sameEntry(base, current)) work.set(path, { base, current });
  }
  return work;
}

export interface Rebased {
  work: Work;
  /** These now hold both versions, between conflict markers. */
  marked: string[];
  /** These cannot hold both: a binary file, a deletion against an edit, a file against a folder. */
  clashes: string[];
}

/** Merges `work` into a state that has moved on since it began. */
export function rebase(project: Project, work: Work, onto: State): Rebased {
  const merged = new Map<string, FileChange>();
  const rebased: Rebased = { work: merged, marked: [], clashes: [] };
  for (const [path, { base, current }] of work) {
    const sides = { base, mine: entryIn(project, onto, path), draft: current };
    const clean = mergeEntries(project.blobs, sides).entry;
    const entry = clean ?? mergeEntries(project.blobs, sides, 'both').entry;
    if (!clean) (entry ? rebased.marked : rebased.clashes).push(path);
    if (entry && !sameEntry(entry, sides.mine))
      merged.set(path, { base: sides.mine, current: entry });
  }

  const files = new Set(
    [...new Map([...onto, ...merged])].flatMap(([path, { current }]) =>
      current.kind === 'absent' ? [] : [path],
    ),
  );
  const inTheWay = [...files].flatMap(parentsOf).filter((parent) => files.has(parent));
  rebased.clashes.push(...new Set(inTheWay));
  return rebased;
}

export function partOf(work: Work, isTaken: (path: string) => boolean): Work {
  return new Map([...work].filter(([path]) => isTaken(path)));
}

export function diffsOf({ blobs }: Project, work: Work): FileDiff[] {
  return [...work].map(([path, { base, current }]) =>
    diffEntries(blobs, path, base.kind === 'unknown' ? ABSENT : base, current),
  );
}

/** Makes `changes` all that is pending in `draft`, as one operation of its history. */
export async function setChanges(draft: Draft, changes: Changes, label: string): Promise<void> {
  await draft.update(startActivity('restore', label), (pending) => {
    const dropped: Updates = new Map([...pending.keys()].map((path) => [path, undefined]));
    return new Map([...dropped, ...changes]);
  });
}
