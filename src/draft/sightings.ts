import * as z from 'zod';
import { HamsterError } from '../platform/errors.ts';
import { followMoves, learnLines } from './belief.ts';
import type { Draft } from './draft.ts';
import { type Entry, entrySchema, sameContent } from './entry.ts';
import type { Move } from './history.ts';

export const sightingSchema = z.object({
  path: z.string(),
  entry: entrySchema,
  /** The draft's revision at the time. */
  revision: z.int(),
  /** The line ranges, ends included, that the model has not been shown exactly. */
  unseen: z.array(z.tuple([z.int(), z.int()])),
  /** What it takes the file to hold, if it knows those lines from an older version. */
  belief: entrySchema.optional(),
});

/** The version of one path that the model last saw. */
export type Sighting = z.infer<typeof sightingSchema>;

export interface Reading {
  lineCount: number;
  /** The lines shown exactly. Absent if the text was masked, shortened or lossily decoded. */
  shown?: [start: number, end: number] | undefined;
}

const LAST_LINE = Number.MAX_SAFE_INTEGER;
const EVERY_LINE: [number, number] = [1, LAST_LINE];

/** Keeps the rule that the base of a change is what the agent saw. */
export class Sightings {
  private readonly draft: Draft;
  private readonly save: (sighting: Sighting) => void;
  private readonly known = new Map<string, Sighting>();
  /** Reads whose results the model has yet to get. A write in the same reply knew nothing of them. */
  private readonly undelivered = new Map<string, Sighting>();

  constructor(draft: Draft, stored: Sighting[] = [], save: (item: Sighting) => void = () => {}) {
    this.draft = draft;
    this.save = save;
    for (const sighting of stored) this.known.set(sighting.path, sighting);
  }

  noteRead(path: string, entry: Entry, { lineCount, shown }: Reading): void {
    const earlier = this.undelivered.get(path) ?? this.known.get(path);
    const ranges = earlier && sameContent(earlier.entry, entry) ? earlier.unseen : [EVERY_LINE];
    const before = ranges.flatMap((range) => subtract(range, [lineCount + 1, LAST_LINE]));
    const unseen = shown ? before.flatMap((range) => subtract(range, shown)) : before;

    const { history, project } = this.draft;
    const old = earlier && shown && unseen.length > 0 ? this.beliefFrom(earlier) : undefined;
    const isOutdated = old?.kind === 'file' && entry.kind === 'file' && !sameContent(old, entry);
    const belief = isOutdated && shown ? learnLines(project.blobs, old, entry, shown) : undefined;
    this.undelivered.set(path, { path, entry, revision: history.revision, unseen, belief });
  }

  /** Called when the results of a reply's calls go to the model. */
  deliver(): void {
    for (const sighting of this.undelivered.values()) this.remember(sighting);
    this.undelivered.clear();
  }

  /** The model wrote `entry` whole, so it knows every line. */
  noteWritten(path: string, entry: Entry): void {
    this.undelivered.delete(path);
    this.remember({ path, entry, revision: this.draft.history.revision, unseen: [] });
  }

  /** A patch leaves the model knowing the result only if it knew all of what it patched. */
  notePatched(path: string, before: Entry, after: Entry): void {
    const sighting = this.known.get(path);
    const knewAll = sighting?.unseen.length === 0 && sameContent(sighting.entry, before);
    if (knewAll) this.noteWritten(path, after);
  }

  /** The model has lost the text of all other files. What it read stays the base of its changes. */
  forgetLinesExcept(paths: ReadonlySet<string>): void {
    for (const sighting of this.known.values()) {
      const { path, entry, unseen } = sighting;
      const isForgotten = unseen.some(([, end]) => end === LAST_LINE);
      if (entry.kind !== 'file' || isForgotten || paths.has(path)) continue;
      this.remember({ ...sighting, unseen: [EVERY_LINE] });
    }
  }

  /** What the model takes `path` to hold; undefined if it never read it. */
  lastRead(path: string): Entry | undefined {
    const sighting = this.known.get(path);
    return sighting && this.beliefFrom(sighting);
  }

  hasReadAll(path: string): boolean {
    return this.known.get(path)?.unseen.length === 0;
  }

  /** The version that deleting `path` deletes, so that a save since then is a conflict. */
  baseForDeletion(path: string, now: Entry): Entry {
    const belief = this.lastRead(path);
    if (belief?.kind !== 'file' || sameContent(belief, now)) return now;
    if (!this.draft.changes.has(path)) return belief;
    throw new HamsterError(`${path} has edits that you have not seen, so it was not deleted.`, {
      hint: 'Read all of it first.',
    });
  }

  /** The version that a whole new content for `path` replaces. Refuses if the model has not seen it. */
  baseForOverwrite(path: string, now: Entry): Entry {
    const sighting = this.known.get(path);
    const seen = sighting?.unseen.length === 0 ? sighting : undefined;
    if (seen && sameContent(seen.entry, now)) return now;

    // The user has saved or deleted the file since the read. Apply will merge with that.
    const isUntouched = seen && !this.draft.changes.has(path) && this.movesSince(seen).length === 0;
    if (isUntouched && seen.entry.kind === 'file' && this.isStored(seen.entry)) return seen.entry;
    if (now.kind === 'absent') return now;

    throw new HamsterError(`${path} ${whyUnseen(sighting, now)}, so it was not overwritten.`, {
      hint: 'Read all of it first, or change it with edit_file_patch.',
    });
  }

  private beliefFrom(sighting: Sighting): Entry | undefined {
    const start = sighting.belief ?? sighting.entry;
    const moves = this.movesSince(sighting);
    const versions = [start, ...moves.flatMap(({ from, to }) => [from, to])];
    if (versions.some((entry) => entry.kind === 'file' && !this.isStored(entry))) return undefined;
    return followMoves(this.draft.project.blobs, start, moves);
  }

  private movesSince({ path, revision }: Sighting): Move[] {
    return this.draft.history.movesSince(path, revision);
  }

  /** Clean-up removes old blobs, and a read that old must be repeated. */
  private isStored({ hash }: { hash: string }): boolean {
    return this.draft.project.blobs.has(hash);
  }

  private remember(sighting: Sighting): void {
    this.draft.project.blobs.flush();
    this.save(sighting);
    this.known.set(sighting.path, sighting);
  }
}

function whyUnseen(sighting: Sighting | undefined, now: Entry): string {
  if (!sighting || sighting.entry.kind === 'absent') return 'exists and you have not read it';
  if (!sameContent(sighting.entry, now)) return 'has changed since you read it';
  return 'has lines that you have not been shown exactly';
}

function subtract(
  [start, end]: [number, number],
  [from, to]: [number, number],
): [number, number][] {
  const parts: [number, number][] = [
    [start, Math.min(end, from - 1)],
    [Math.max(start, to + 1), end],
  ];
  return parts.filter(([first, last]) => first <= last);
}
