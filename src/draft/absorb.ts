import { withoutKeys } from '../platform/api-keys.ts';
import type { Blobs } from './blobs.ts';
import type { Draft, Updates } from './draft.ts';
import {
  type Base,
  type Change,
  type Entry,
  erasedAfter,
  type FileChange,
  fileChangeOf,
  sameContent,
  UNKNOWN,
} from './entry.ts';
import type { Activity } from './history.ts';
import { mergeEntries } from './merge/entries.ts';
import { isDraftPath } from './paths.ts';
import { keepUnknownEdits } from './seen-files.ts';

/** One path that a command changed in a view. */
export interface ViewWrite {
  path: string;
  /** What the view showed there, or unknown if that version is gone. */
  shown: Base;
  now: Entry;
  /** What the model takes the file to hold, if it has read it. */
  lastRead?: Entry | undefined;
  /** Whether it throws away work that the user has not committed. */
  erases?: boolean;
  /** Set if it was made before whatever has happened to the path in the draft since. */
  isLate?: boolean;
}

export interface Absorbed {
  changed: string[];
  /** The paths that now hold more than the command wrote: edits that its author had not seen. */
  merged: string[];
  /** Those where it wrote over such edits, so that apply will find a conflict. */
  overwritten: string[];
}

/** Makes what a command wrote pending. */
export async function absorbWrites(
  draft: Draft,
  activity: Activity,
  command: string,
  writes: readonly ViewWrite[],
): Promise<Absorbed> {
  const merged: string[] = [];
  const overwritten: string[] = [];
  const changed = await draft.update(activity, (changes) => {
    const { blobs } = draft.project;
    const written = new Set(writes.map(({ now }) => (now.kind === 'file' ? now.hash : undefined)));
    const updates: Updates = new Map();
    for (const write of writes.filter(({ path }) => isDraftPath(path))) {
      const { path, shown, now, erases = false } = write;
      // A file that was moved took the user's edits along.
      const wasMoved = now.kind === 'absent' && shown.kind === 'file' && written.has(shown.hash);
      const belief = wasMoved ? undefined : write.lastRead;
      const { clashes, ...change } = changeFor(
        blobs,
        fileChangeOf(changes.get(path)),
        write,
        belief,
      );
      if (clashes) overwritten.push(path);
      else if (!sameContent(change.current, now)) merged.push(path);
      const erased = erasedAfter(changes.get(path), { from: shown, to: now, erases });
      updates.set(path, { ...change, command: withoutKeys(command), erased });
    }
    return updates;
  });
  return { changed, merged, overwritten };
}

function changeFor(
  blobs: Blobs,
  pending: FileChange | undefined,
  { shown, now, isLate }: ViewWrite,
  belief: Entry | undefined,
): Change & { clashes: boolean } {
  const hasBelief = belief && shown.kind !== 'unknown';
  const current = hasBelief ? keepUnknownEdits(blobs, { belief, shown, now }) : now;
  // It wrote over an edit of the user's, so this must be a conflict at apply.
  if (!current) return { base: pending || !belief ? UNKNOWN : belief, current: now, clashes: true };
  if (!pending) return { base: shown, current, clashes: shown.kind === 'unknown' };

  // The draft may have moved while the command ran, so the command's work is merged into it.
  const { entry } = mergeEntries(blobs, { base: shown, mine: pending.current, draft: current });
  // In the project, too, the later edit would have replaced it.
  if (!entry && isLate) return { ...pending, clashes: false };
  return { base: entry ? pending.base : UNKNOWN, current: entry ?? current, clashes: !entry };
}
