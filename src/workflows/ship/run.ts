import type { Brief } from '../../briefs/brief.ts';
import type { Project } from '../../draft/project.ts';
import { HamsterError } from '../../platform/errors.ts';
import type { Setup } from '../../workspace/setup.ts';
import type { Crew } from './crew.ts';
import type { FailedCheck } from './events.ts';
import type { Branch } from './git/branch.ts';
import type { Committer } from './git/committer.ts';
import type { ShippedCommit } from './git/shipped-commits.ts';
import type { Sieve } from './git/sieve.ts';
import type { Journal } from './journal.ts';
import type { Reporter } from './reporter.ts';
import type { Secret } from './secret-values.ts';
import type { Trunk } from './trunk.ts';

/** What any draft of a ship is opened with. */
export interface Site {
  /** Its project is the frozen one. */
  setup: Setup;
  /** The user's project, which has the plan and keeps the work that has not landed. */
  planned: Project;
  journal: Journal;
  reporter: Reporter;
  signal: AbortSignal;
}

/** Is given a commit, which no ref names, of a task's work so far. It replaces any earlier one. */
export type TakeUnlanded = (task: string, commit: string) => Promise<void>;

/** Everything that one run of a ship works with. */
export interface Run extends Site {
  /** With the tasks that earlier runs landed marked done. */
  brief: Brief;
  briefing: string;
  crew: Crew;
  branch: Branch;
  committer: Committer;
  /** All of this brief's on the branch, the oldest first. */
  commits: ShippedCommit[];
  sieve: Sieve;
  trunk: Trunk;
  secrets: Secret[];
  takeUnlanded: TakeUnlanded | undefined;
}

/** Ends one piece of work, and leaves the run to go on. Any other error ends the run. */
export class Blocked extends HamsterError {}

export class BlockedByChecks extends Blocked {
  readonly failedChecks: FailedCheck[];

  constructor(message: string, failedChecks: FailedCheck[]) {
    super(message);
    this.failedChecks = failedChecks;
  }
}

/** Tells the user now, and again in the report. */
export function note({ journal, reporter }: Site, text: string): void {
  if (!journal.all('note').some((known) => known.text === text))
    journal.add({ type: 'note', text });
  reporter.notice(text);
}
