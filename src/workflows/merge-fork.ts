/**
 * Brings a fork's changes back to the state that it was forked from, which may have changed in the
 * meantime. Attempts and the tasks of a ship both come back through `mergeFork`.
 */

import { diffChange, diffEntries, type FileDiff } from '../draft/diff/file-diff.ts';
import type { Draft, Updates } from '../draft/draft.ts';
import {
  type Change,
  type Changes,
  type Entry,
  type FileChange,
  type FileChanges,
  fileChangesOf,
  hasFolder,
  sameChange,
  sameEntry,
  withoutFolder,
} from '../draft/entry.ts';
import { mergeEntries } from '../draft/merge/entries.ts';
import { parentsOf } from '../draft/paths.ts';
import type { Project } from '../draft/project.ts';

export interface MergedFork {
  /** What the merge changes in the target. Each base is the target's version of that path. */
  work: FileChanges;
  /** Paths where both sides changed the same lines. `work` holds both, between conflict markers. */
  marked: string[];
  /** Conflicts that markers cannot show: a binary file, a deletion against an edit, a file against a folder. */
  clashes: string[];
}

/**
 * Merges three ways, and changes no draft. The bases of `work` are what the fork began with, and
 * `target` is the pending changes that it is merged into. The caller decides what a conflict means.
 */
export function mergeFork(project: Project, work: FileChanges, target: FileChanges): MergedFork {
  const merged = new Map<string, FileChange>();
  const marked: string[] = [];
  const clashes: string[] = [];
  for (const [path, { base, current }] of work) {
    const sides = { base, mine: entryIn(project, target, path), draft: current };
    const clean = mergeEntries(project.blobs, sides).entry;
    const entry = clean ?? mergeEntries(project.blobs, sides, 'both').entry;
    if (!clean) (entry ? marked : clashes).push(path);
    if (entry && !sameEntry(entry, sides.mine)) {
      merged.set(path, { base: sides.mine, current: entry });
    }
  }
  clashes.push(...filesInPlaceOfFolders(new Map([...target, ...merged])));
  return { work: merged, marked, clashes };
}

/** What the project would hold at `path` with `changes` applied. */
export function entryIn(project: Project, changes: FileChanges, path: string): Entry {
  return changes.get(path)?.current ?? project.capture(path);
}

function filesInPlaceOfFolders(changes: FileChanges): Set<string> {
  const files = new Set(
    [...changes].flatMap(([path, { current }]) => (current.kind === 'absent' ? [] : [path])),
  );
  return new Set([...files].flatMap(parentsOf).filter((parent) => files.has(parent)));
}

/**
 * The updates that give `draft` what its fork has changed since it held `start`. Edits that another
 * process has made to `draft` since then are merged in. Where they conflict, the fork's version wins.
 */
export function updatesFromFork(draft: Draft, start: Changes, fork: Draft): Updates {
  const updates = new Map<string, Change | undefined>();
  const changedInBoth = new Map<string, FileChange>();
  for (const path of pathsChangedSince(start, fork)) {
    const [then, now, forked] = [start, draft.changes, fork.changes].map((all) => all.get(path));
    updates.set(path, forked);
    if (!now || !forked || sameChange(then, now) || hasFolder(now) || hasFolder(forked)) continue;
    const base = withoutFolder(then?.current ?? now.base);
    changedInBoth.set(path, { ...forked, base, current: withoutFolder(forked.current) });
  }

  const target = fileChangesOf(draft.changes);
  const { work, marked, clashes } = mergeFork(draft.project, changedInBoth, target);
  for (const [path, forked] of changedInBoth) {
    const now = target.get(path);
    if (!now || marked.includes(path) || clashes.includes(path)) continue;
    updates.set(path, { ...forked, base: now.base, current: (work.get(path) ?? now).current });
  }
  return updates;
}

/** What `draft` has changed since it held `start`, in path order. */
export function diffsSince(start: Changes, draft: Draft): FileDiff[] {
  return pathsChangedSince(start, draft).map((path) => {
    const [before, after] = [start.get(path), draft.changes.get(path)];
    if (!before && after) return diffChange(draft, path, after);
    const from: Entry = withoutFolder(before?.current ?? draft.entry(path));
    return diffEntries(draft.project.blobs, path, from, draft.entry(path));
  });
}

function pathsChangedSince(start: Changes, { changes }: Draft): string[] {
  const paths = new Set([...start.keys(), ...changes.keys()]);
  return [...paths].filter((path) => !sameChange(start.get(path), changes.get(path))).sort();
}
