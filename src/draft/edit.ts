import { HamsterError } from '../platform/errors.ts';
import { FileTooLargeError, MAX_FILE_BYTES } from './disk.ts';
import type { Draft } from './draft.ts';
import { type Change, type Entry, erasedAfter } from './entry.ts';
import type { Activity } from './history.ts';
import { parentsOf } from './paths.ts';
import { kindAt } from './tree.ts';

/** One edit: the version that it was made from, and the result. */
export interface Edit {
  from: Entry;
  to: Entry;
  /** Set when its author has not read what it removes. */
  isBlind?: boolean;
}

/** Edits one path. `plan` runs under the draft's lock, on what the path holds at that moment. */
export async function editPath<T extends Edit>(
  draft: Draft,
  activity: Activity,
  path: string,
  plan: (now: Entry) => T,
): Promise<T> {
  return draft.locked(() => {
    const now = draft.entry(path);
    if (now.kind === 'absent') checkRoomFor(draft, path);
    const edit = plan(now);
    // Once a path is pending its base stays.
    const pending = draft.changes.get(path);
    const change: Change = { base: edit.from, ...pending, current: edit.to };
    if (edit.isBlind) change.erased = erasedAfter(pending, { ...edit, erases: true });
    draft.record(activity, new Map([[path, change]]));
    return edit;
  });
}

/** A file entry for `content` with the mode of the file that it replaces. */
export function fileEntry(draft: Draft, content: Buffer, like: Entry, executable?: boolean): Entry {
  if (content.length > MAX_FILE_BYTES) throw new FileTooLargeError('The new file', content.length);
  let mode = like.kind === 'file' ? like.mode : 0o666 & ~process.umask();
  if (executable === false) mode &= ~0o111;
  // Whoever may read the file may run it.
  if (executable === true) mode |= (mode & 0o444) >> 2;
  return { kind: 'file', hash: draft.project.blobs.put(content), mode };
}

function checkRoomFor(draft: Draft, path: string): void {
  const kind = kindAt(draft, path);
  if (kind === 'folder') throw new HamsterError(`${path || '.'} is a folder, not a file.`);
  if (kind === 'special') throw new HamsterError(`${path} is not a regular file.`);

  const inTheWay = parentsOf(path).find(
    (parent) => !['folder', 'absent'].includes(kindAt(draft, parent)),
  );
  if (inTheWay) {
    throw new HamsterError(`${path} needs ${inTheWay} to be a folder, and it is a file.`, {
      hint: `Delete ${inTheWay} first, or choose another path.`,
    });
  }
}
