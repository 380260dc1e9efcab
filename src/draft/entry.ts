/** The data of a draft: what one path holds, and a pending change to it. */

import * as z from 'zod';

const fileSchema = z.object({
  kind: z.literal('file'),
  hash: z.string().regex(/^[0-9a-f]{64}$/),
  /** Permission bits only. */
  mode: z.int().min(0).max(0o777),
});
const symlinkSchema = z.object({ kind: z.literal('symlink'), target: z.string() });
/** A folder's permission bits, and its sticky bit. */
export const FOLDER_BITS = 0o1777;

const folderSchema = z.object({
  kind: z.literal('folder'),
  mode: z.int().min(0).max(FOLDER_BITS),
  /** All that changes is that the last of its files goes, and it stays. */
  isEmptied: z.literal(true).optional(),
});
const absentSchema = z.object({ kind: z.literal('absent') });
const unknownSchema = z.object({ kind: z.literal('unknown') });

export const entrySchema = z.discriminatedUnion('kind', [fileSchema, symlinkSchema, absentSchema]);

/** The file or link at one path. Where there is a folder, it is `absent`. */
export type Entry = z.infer<typeof entrySchema>;
export type FileEntry = z.infer<typeof fileSchema>;

/** What a change was made from. `unknown` means that it cannot be merged: it is a conflict. */
export type Base = Entry | z.infer<typeof unknownSchema>;

export const baseSchema = z.union([entrySchema, unknownSchema]);

/**
 * A folder comes with the first of its files and goes with the last. A change names one only if it
 * is empty or has an unusual mode.
 */
export type FolderEntry = z.infer<typeof folderSchema>;

export const changeSchema = z.object({
  base: z.union([entrySchema, folderSchema, unknownSchema]),
  current: z.union([entrySchema, folderSchema]),
  /** The last command that wrote this path, if any did. */
  command: z.string().optional(),
  /**
   * Whether a change erased uncommitted work here that its author had not read. If so, this names
   * the last version that had the work, since restoring that, as `git stash pop` does, clears the
   * flag.
   */
  erased: z.union([z.literal(false), z.string()]).optional(),
});

export type Change = z.infer<typeof changeSchema>;

/** Keyed by path: relative to the project's root, with forward slashes. */
export type Changes = ReadonlyMap<string, Change>;

/** A change to a file or a link. */
export type FileChange = Change & { base: Base; current: Entry };
export type FileChanges = ReadonlyMap<string, FileChange>;

export type ChangeKind = 'added' | 'modified' | 'deleted';

export const ABSENT: Entry = { kind: 'absent' };
export const UNKNOWN: Base = { kind: 'unknown' };

/** Whether two entries hold the same bytes or link to the same place, whatever their modes. */
export function sameContent(a: Change['base'], b: Change['base']): boolean {
  if (a.kind === 'file' && b.kind === 'file') return a.hash === b.hash;
  if (a.kind === 'symlink' && b.kind === 'symlink') return a.target === b.target;
  if (a.kind === 'folder' && b.kind === 'folder') return a.isEmptied === b.isEmptied;
  return a.kind === 'absent' && b.kind === 'absent';
}

export function sameEntry(a: Change['base'], b: Change['base']): boolean {
  return sameContent(a, b) && (!('mode' in a && 'mode' in b) || a.mode === b.mode);
}

/** One side of a change, with a folder taken for no file. */
export function withoutFolder<T extends Base>(side: T | FolderEntry): T | Entry {
  return side.kind === 'folder' ? ABSENT : (side as T);
}

/** What a folder becomes that goes from one mode to another. */
export function folderAfter(before: number | null | undefined, mode: number): FolderEntry {
  return { kind: 'folder', mode, ...(before === mode && { isEmptied: true }) };
}

export function hasFolder({ base, current }: Change): boolean {
  return base.kind === 'folder' || current.kind === 'folder';
}

/** What a change does to a file or a link, if anything. */
export function fileChangeOf(change: Change | undefined): FileChange | undefined {
  if (!change || !hasFolder(change)) return change as FileChange | undefined;
  const [base, current] = [withoutFolder(change.base), withoutFolder(change.current)];
  return sameEntry(base, current) ? undefined : { ...change, base, current };
}

/** The changes to files and links. */
export function fileChangesOf(changes: Changes): FileChanges {
  const files = new Map<string, FileChange>();
  for (const [path, change] of changes) {
    const file = fileChangeOf(change);
    if (file) files.set(path, file);
  }
  return files;
}

export function kindOf({ base, current }: Change): ChangeKind {
  if (current.kind === 'absent') return 'deleted';
  return base.kind === 'absent' ? 'added' : 'modified';
}

export function sameChange(a: Change | undefined, b: Change | undefined): boolean {
  if (!a || !b) return a === b;
  const bothUnknown = a.base.kind === 'unknown' && b.base.kind === 'unknown';
  return (bothUnknown || sameEntry(a.base, b.base)) && sameEntry(a.current, b.current);
}

/** What `erased` becomes when the path goes from one version to the next. */
export function erasedAfter(
  pending: Change | undefined,
  { from, to, erases }: { from: Base; to: Entry; erases: boolean },
): Change['erased'] {
  const nameOf = (entry: Base): string => (entry.kind === 'file' ? entry.hash : entry.kind);
  if (pending?.erased) return pending.erased === nameOf(to) ? false : pending.erased;
  if (erases) return nameOf(from);
  // If an earlier command's change was never examined, it stays undecided.
  return pending?.command === undefined ? false : pending.erased;
}
