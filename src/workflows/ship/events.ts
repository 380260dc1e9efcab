/**
 * All that a front end learns of a ship. Events are plain JSON that is stored and printed, so their
 * fields must not change.
 */

import type { CurrentVerdict, FailedResult } from '../../checks/verdict.ts';
import type { Usage } from '../../model/model.ts';
import type { Finding } from '../code-review/finding.ts';

export interface TaskName {
  id: string;
  title: string;
}

export interface WaveOutline {
  number: number;
  tasks: TaskName[];
}

/** A `queued` task is built, and waits for its turn to land. */
export type TaskState = 'waiting' | 'working' | 'queued' | 'landing' | 'done' | 'blocked';

/** What a worker or the ship is doing: a few words, or a tool call. */
export type ShipStep = string | { name: string; subject: string };

/** A failed check and the end of its output, with secrets masked. */
export type FailedCheck = Pick<FailedResult, 'check' | 'output'>;

export interface BlockedTask extends TaskName {
  reason: string;
  /** Given if checks blocked it. */
  failedChecks?: FailedCheck[] | undefined;
  /** The draft of the user's project that holds what was built, if anything was. */
  draft?: string | undefined;
}

export interface WaveReview {
  wave: number;
  /** `small` means that the wave needed no reviewer. */
  status: 'reviewed' | 'not-reviewed' | 'small';
  reason?: string | undefined;
  /** What the last review found, and so what is still open. */
  findings: Finding[];
}

export interface ShipReport {
  /** `failed` means that the final validation failed, and `blocked` that some task was blocked. */
  outcome: 'shipped' | 'blocked' | 'failed' | 'interrupted';
  brief: { slug: string; title: string; path: string };
  branch: string;
  /** The last commit. */
  tip: string;
  /** The ref that holds the commits for as long as the branch is checked out. */
  heldAt: string | undefined;
  done: TaskName[];
  blocked: BlockedTask[];
  /** What an interruption left to do. */
  unfinished: TaskName[];
  commits: { id: string; subject: string }[];
  /** Where a task contradicted the brief or its spec, and how its worker settled that. */
  resolutions: { task: string; text: string }[];
  reviews: WaveReview[];
  /** Conflicts that were resolved, files that were left out, tests that were weakened. */
  notes: string[];
  /** The checks on the branch as git holds it. Undefined if none ran. */
  validation: CurrentVerdict | undefined;
  /** The usage of this run, without that of earlier ones. */
  usage: Usage;
}

/**
 * A step or a usage without a `task` belongs to the run itself, as in a review or the final
 * validation.
 */
export type UntimedShipEvent =
  | { type: 'start'; brief: string; branch: string; waves: WaveOutline[]; done: TaskName[] }
  | { type: 'wave'; number: number }
  | ({ type: 'task'; task: string; state: TaskState } & Partial<
      Pick<BlockedTask, 'reason' | 'failedChecks'>
    >)
  | { type: 'step'; task?: string | undefined; step: ShipStep | undefined }
  | { type: 'usage'; task?: string | undefined; usage: Usage }
  | { type: 'commit'; id: string; subject: string }
  | ({ type: 'review' } & WaveReview)
  | { type: 'notice'; text: string }
  | { type: 'report'; report: ShipReport };

/** `time` is in milliseconds since 1970. */
export type ShipEvent = UntimedShipEvent & { time: number };
