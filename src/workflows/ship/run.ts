/** What the steps of a ship share once its branch is open. */

import type { Brief } from '../../briefs/brief.ts';
import { HamsterError } from '../../platform/errors.ts';
import type { ShipAgents } from './agents.ts';
import type { ShipBranch } from './branch.ts';
import type { BranchDraft } from './branch-draft.ts';
import type { CommitFilter } from './commit-filter.ts';
import type { ShippedCommit } from './commit-messages.ts';
import type { Committer } from './committer.ts';
import type { ShipContext } from './context.ts';
import type { FailedCheck } from './events.ts';
import type { VariableSecret } from './leaks.ts';

/**
 * Receives a commit of a task's work so far, which no ref names. It replaces any earlier one of
 * that task.
 */
export type TakeUnlanded = (task: string, commit: string) => Promise<void>;

export interface ShipRun extends ShipContext {
  /** The brief, with the tasks that earlier runs landed marked done. */
  brief: Brief;
  briefing: string;
  agents: ShipAgents;
  branch: ShipBranch;
  committer: Committer;
  /** All of this brief's commits on the branch, the oldest first. */
  commits: ShippedCommit[];
  commitFilter: CommitFilter;
  branchDraft: BranchDraft;
  secrets: VariableSecret[];
  takeUnlanded: TakeUnlanded | undefined;
}

/** Ends one task or one pass over a wave, and the run goes on. Any other error ends the run. */
export class BlockedError extends HamsterError {}

export class BlockedByChecksError extends BlockedError {
  readonly failedChecks: FailedCheck[];

  constructor(message: string, failedChecks: FailedCheck[]) {
    super(message);
    this.failedChecks = failedChecks;
  }
}
