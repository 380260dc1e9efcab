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

/** Is given a commit, which no ref names, of a task's work so far. It replaces any earlier one. */
export type TakeUnlanded = (task: string, commit: string) => Promise<void>;

/** Everything that one run of a ship works with. */
export interface ShipRun extends ShipContext {
  /** With the tasks that earlier runs landed marked done. */
  brief: Brief;
  briefing: string;
  agents: ShipAgents;
  branch: ShipBranch;
  committer: Committer;
  /** All of this brief's on the branch, the oldest first. */
  commits: ShippedCommit[];
  commitFilter: CommitFilter;
  branchDraft: BranchDraft;
  secrets: VariableSecret[];
  takeUnlanded: TakeUnlanded | undefined;
}

/** Ends one piece of work, and leaves the run to go on. Any other error ends the run. */
export class BlockedError extends HamsterError {}

export class BlockedByChecksError extends BlockedError {
  readonly failedChecks: FailedCheck[];

  constructor(message: string, failedChecks: FailedCheck[]) {
    super(message);
    this.failedChecks = failedChecks;
  }
}
