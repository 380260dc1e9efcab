/**
 * What a ship must remember besides its commits. It does not record which tasks have landed. The
 * branch says that, so no crash can come between a commit and the record of it.
 */

import fs from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Brief } from '../../briefs/brief.ts';
import type { Project } from '../../draft/project.ts';
import { RecordLog } from '../../platform/record-log.ts';
import { waveReviewSchema } from '../code-review/finding.ts';

const commitId = z.string().regex(/^[0-9a-f]{40,64}$/);
const draftId = z.string().regex(/^[0-9a-f]+$/);

const headerSchema = z.object({
  format: z.literal(1),
  branch: z.string(),
  /** Where the branch began. Unknown for one that was begun elsewhere. */
  base: commitId.optional(),
});

const recordSchema = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('wave'),
    number: z.int(),
    tasks: z.array(z.string()),
    /** The commit that all of the wave's forks start from. */
    base: commitId,
  }),
  z.object({ type: z.literal('wave-end') }),
  /** A draft of the frozen project. */
  z.object({ type: z.literal('fork'), owner: z.string(), draft: draftId }),
  /**
   * The `TaskDraft` that holds a task's work. A record without `draft` means that the task has
   * landed. Stored journals call it `shelf`.
   */
  z.object({ type: z.literal('shelf'), task: z.string(), draft: draftId.optional() }),
  /**
   * A task's part, counted from 0, is being built. Earlier records of it and of later parts no
   * longer count.
   */
  z.object({ type: z.literal('building'), task: z.string(), place: z.int().nonnegative() }),
  z.object({
    type: z.literal('built'),
    task: z.string(),
    /** The hash of what the worker was asked for. */
    request: z.string(),
    /** The operation in the history of the task's draft that holds this part. */
    state: z.int(),
    resolutions: z.array(z.string()),
  }),
  waveReviewSchema.extend({ type: z.literal('review'), commit: commitId }),
  z.object({ type: z.literal('note'), text: z.string() }),
  z.object({ type: z.literal('end'), isComplete: z.boolean() }),
]);

const LOSS =
  'What has landed is on the branch, and unfinished work is in `hamster drafts`. ' +
  'A resume may build or review some of it again.';

type ShipJournalHeader = z.infer<typeof headerSchema>;
type ShipJournalRecord = z.infer<typeof recordSchema>;
export type RecordOf<Type> = Extract<ShipJournalRecord, { type: Type }>;

/** Holds the lock, the journal and the scratch files of one brief's ship. */
export function shipFolder(project: Project, { slug }: Pick<Brief, 'slug'>): string {
  return join(project.folder, 'ships', slug);
}

function fileIn(folder: string): string {
  return join(folder, 'journal.jsonl');
}

/** Only the holder of the ship's lock writes to it. */
export class ShipJournal {
  private readonly log: RecordLog<ShipJournalHeader, ShipJournalRecord>;
  private readonly records: ShipJournalRecord[];

  static find(folder: string): ShipJournal | undefined {
    return fs.existsSync(fileIn(folder)) ? new ShipJournal(folder) : undefined;
  }

  static create(folder: string, header: Omit<ShipJournalHeader, 'format'>): ShipJournal {
    RecordLog.create(fileIn(folder), { format: 1, ...header });
    return new ShipJournal(folder);
  }

  private constructor(folder: string) {
    this.log = new RecordLog(fileIn(folder), {
      header: headerSchema,
      record: recordSchema,
      loss: LOSS,
    });
    this.records = this.log.readNew();
  }

  get header(): ShipJournalHeader {
    return this.log.header;
  }

  add(record: ShipJournalRecord): void {
    this.log.append(record);
    this.records.push(...this.log.readNew());
  }

  all<Type extends ShipJournalRecord['type']>(...types: Type[]): RecordOf<Type>[] {
    return this.records.filter((record): record is RecordOf<Type> =>
      types.includes(record.type as Type),
    );
  }

  /** The wave that an earlier run began and did not see to its end. */
  get openWave(): RecordOf<'wave'> | undefined {
    const last = this.all('wave', 'wave-end').at(-1);
    return last?.type === 'wave' ? last : undefined;
  }

  get isComplete(): boolean {
    const last = this.records.at(-1);
    return last?.type === 'end' && last.isComplete;
  }
}
