import type { Blobs } from '../blobs.ts';
import { type Base, type Entry, type FileEntry, sameContent, sameEntry } from '../entry.ts';
import { hasLines } from '../text.ts';
import type { ConflictCause, Resolution } from './conflict.ts';
import { joinRegions, mergeRegions, overlapsOf, type Region } from './lines.ts';

export interface MergeInput {
  base: Base;
  /** The side that must never be overwritten: the user's. */
  mine: Entry;
  draft: Entry;
}

export type EntryMerge = { entry: Entry; clash?: never } | { entry?: never; clash: ConflictCause };

/** Merges one path three ways. A `resolution` settles only what does not merge by itself. */
export function mergeEntries(blobs: Blobs, input: MergeInput, resolution?: Resolution): EntryMerge {
  const { base, mine, draft } = input;
  if (sameEntry(mine, draft) || sameEntry(base, draft)) return { entry: mine };
  if (sameEntry(base, mine)) return { entry: draft };

  const merged =
    mine.kind === 'file' && draft.kind === 'file'
      ? mergeFiles(blobs, { base, mine, draft }, resolution)
      : { clash: wholeClash(input) };
  return merged.clash && resolution && resolution !== 'both'
    ? { entry: input[resolution] }
    : merged;
}

/** The line-by-line merge of a path, unless a side has no lines. */
export function mergeText(blobs: Blobs, input: MergeInput): Region[] | undefined {
  if (input.mine.kind !== 'file' || input.draft.kind !== 'file') return undefined;
  const sides = {
    base: input.base.kind === 'file' ? blobs.read(input.base.hash) : Buffer.alloc(0),
    mine: blobs.read(input.mine.hash),
    draft: blobs.read(input.draft.hash),
  };
  return Object.values(sides).every(hasLines) ? mergeRegions(sides) : undefined;
}

/** Each permission bit that the draft flipped is set its way; the rest stay the user's. */
export function mergeModes(base: number, mine: number, draft: number): number {
  const flipped = base ^ draft;
  return (mine & ~flipped) | (draft & flipped);
}

function mergeFiles(
  blobs: Blobs,
  input: { base: Base; mine: FileEntry; draft: FileEntry },
  resolution: Resolution | undefined,
): EntryMerge {
  const { base, mine, draft } = input;
  const mode = base.kind === 'file' ? mergeModes(base.mode, mine.mode, draft.mode) : mine.mode;
  const file = (hash: string): EntryMerge => ({ entry: { kind: 'file', hash, mode } });

  if (sameContent(mine, draft) || sameContent(base, draft)) return file(mine.hash);
  if (sameContent(base, mine)) return file(draft.hash);

  const canMerge = base.kind !== 'unknown' || resolution === 'both';
  const regions = canMerge ? mergeText(blobs, input) : undefined;
  if (!regions) return { clash: wholeClash(input) };

  const lines = overlapsOf(regions).map((overlap) => overlap.range);
  if (lines.length > 0 && !resolution) return { clash: { reason: 'lines', lines } };
  return file(blobs.put(joinRegions(regions, resolution ?? 'mine')));
}

function wholeClash({ base, mine, draft }: MergeInput): ConflictCause {
  if (base.kind === 'unknown') return { reason: 'unknown-base' };
  if (mine.kind === 'absent') return { reason: 'deleted-by-you' };
  if (draft.kind === 'absent') return { reason: 'changed-by-you' };
  return { reason: 'whole-file' };
}
