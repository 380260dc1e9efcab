/** Brings what an attempt did back to the draft that it was forked from. */

import type { FileDiff } from '../../draft/diff/file-diff.ts';
import { diffChange, diffEntries } from '../../draft/diff/file-diff.ts';
import type { Draft, Updates } from '../../draft/draft.ts';
import type { Change, Changes, Entry } from '../../draft/entry.ts';
import { hasFolder, sameChange, withoutFolder } from '../../draft/entry.ts';
import type { Activity } from '../../draft/history.ts';
import { startActivity } from '../../draft/history.ts';
import { mergeEntries } from '../../draft/merge/entries.ts';

/** What `fork` has changed since it held `start`, in path order. */
export function diffsSince(start: Changes, fork: Draft): FileDiff[] {
  return changedPaths(start, fork).map((path) => {
    const [before, after] = [start.get(path), fork.changes.get(path)];
    if (!before && after) return diffChange(fork, path, after);
    const from: Entry = withoutFolder(before?.current ?? fork.entry(path));
    return diffEntries(fork.project.blobs, path, from, fork.entry(path));
  });
}

/** Makes an attempt's changes one operation of `draft`. The caller holds the draft's lock. */
export function land(draft: Draft, start: Changes, fork: Draft, activity: Activity): void {
  draft.record(activity, updatesFor(draft, start, fork));
}

/**
 * Lands an attempt and undoes it at once, so that `history` can restore it and `undo` passes it by.
 * Returns its number in the history, unless it changed nothing. The caller holds the lock.
 */
export function shelve(
  draft: Draft,
  start: Changes,
  fork: Draft,
  label: string,
): number | undefined {
  const updates = updatesFor(draft, start, fork);
  const back: Updates = new Map([...updates.keys()].map((path) => [path, draft.changes.get(path)]));
  if (draft.record(startActivity('turn', label), updates).length === 0) return undefined;
  const number = draft.history.operations.length;
  draft.record(startActivity('undo', `${label.split(':')[0]}, not picked`), back, { moved: 1 });
  return number;
}

function changedPaths(start: Changes, { changes }: Draft): string[] {
  const paths = new Set([...start.keys(), ...changes.keys()]);
  return [...paths].filter((path) => !sameChange(start.get(path), changes.get(path))).sort();
}

/** Another process may have edited the draft while the attempts ran. That edit is merged in. */
function updatesFor(draft: Draft, start: Changes, fork: Draft): Updates {
  const updateOf = (path: string): Change | undefined => {
    const [then, now, theirs] = [start, draft.changes, fork.changes].map((all) => all.get(path));
    if (!now || !theirs || sameChange(then, now)) return theirs;
    if (hasFolder(now) || hasFolder(theirs)) return theirs;
    const input = {
      base: withoutFolder(then?.current ?? now.base),
      mine: withoutFolder(now.current),
      draft: withoutFolder(theirs.current),
    };
    const { entry } = mergeEntries(draft.project.blobs, input);
    return entry ? { ...theirs, base: now.base, current: entry } : theirs;
  };
  return new Map(changedPaths(start, fork).map((path) => [path, updateOf(path)]));
}
