import * as z from 'zod';

const fileSchema = z.object({
  kind: z.literal('file'),
  hash: z.string().regex(/^[0-9a-f]{64}$/),
  /** Permission bits only. */
  mode: z.int().min(0).max(0o777),
});
const symlinkSchema = z.object({ kind: z.literal('symlink'), target: z.string() });
const absentSchema = z.object({ kind: z.literal('absent') });
const unknownSchema = z.object({ kind: z.literal('unknown') });

export const entrySchema = z.discriminatedUnion('kind', [fileSchema, symlinkSchema, absentSchema]);

/** What one path holds. Folders are implied by the paths in them, so a folder is `absent`. */
export type Entry = z.infer<typeof entrySchema>;
export type FileEntry = z.infer<typeof fileSchema>;

/** What a change was made from. `unknown` means that it cannot be merged: it is a conflict. */
export type Base = Entry | z.infer<typeof unknownSchema>;

export const changeSchema = z.object({
  base: z.union([entrySchema, unknownSchema]),
  current: entrySchema,
  /** The last command that wrote this path, if any did. */
  command: z.string().optional(),
  /**
   * Whether something erased uncommitted work here, unseen. If so, this names the version that last
   * had the work, since getting that back, as `git stash pop` does, ends the matter.
   */
  erased: z.union([z.literal(false), z.string()]).optional(),
});

export type Change = z.infer<typeof changeSchema>;

/** Keyed by path: relative to the project's root, with forward slashes. */
export type Changes = ReadonlyMap<string, Change>;

export type ChangeKind = 'added' | 'modified' | 'deleted';

export const ABSENT: Entry = { kind: 'absent' };
export const UNKNOWN: Base = { kind: 'unknown' };

/** Whether two entries hold the same bytes or link to the same place, whatever their modes. */
export function sameContent(a: Base, b: Base): boolean {
  if (a.kind === 'file' && b.kind === 'file') return a.hash === b.hash;
  if (a.kind === 'symlink' && b.kind === 'symlink') return a.target === b.target;
  return a.kind === 'absent' && b.kind === 'absent';
}

export function sameEntry(a: Base, b: Base): boolean {
  return sameContent(a, b) && (a.kind !== 'file' || b.kind !== 'file' || a.mode === b.mode);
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
  // What an earlier command did and nobody judged stays open.
  return pending?.command === undefined ? false : pending.erased;
}
