/** Runs the project's checks on what an apply would write. */

import { runChecks } from '../agent/checked-turn.ts';
import type { FrontEnd } from '../agent/events.ts';
import type { Session } from '../agent/session.ts';
import type { Selection } from '../checks/candidate.ts';
import type { CurrentVerdict } from '../checks/verdict.ts';
import type { AppliedDraft } from '../workspace/workspace.ts';
import { type ApplyRequest, applyPending } from './apply.ts';
import type { Dialogue } from './dialogue.ts';
import { type Paths, resolvePaths } from './paths.ts';

/** Where checks run, and who gets their events and questions. They need no model. */
export interface Checker {
  session: Pick<Session, 'workspace' | 'mode'>;
  frontEnd: FrontEnd;
}

export interface PendingCheck {
  paths?: Paths | undefined;
  /** For paths that the user has taken in part. */
  parts?: Selection['parts'];
  /** By default, the generous `checks.timeout`. */
  seconds?: number | undefined;
  /** A user's own request is consent. Otherwise each check passes the gate, like any command. */
  isAskedFor?: boolean;
  /** Comes before each check, and so never in a project that has none. */
  prepare?(): Promise<void>;
  signal: AbortSignal;
}

/** Emits the verdict and returns it. Undefined if there are no checks; rejects if cancelled. */
export async function checkPending(
  checker: Checker,
  { paths: given, parts, seconds, ...options }: PendingCheck,
): Promise<CurrentVerdict | undefined> {
  const { workspace } = checker.session;
  const paths = await resolvePaths(workspace, given);
  // An apply takes the ignored files that are named, so the checks must see them too.
  const picked = paths && (await workspace.readPicked(paths));
  return runChecks(checker, {
    ...options,
    selection: { paths, parts, picked },
    seconds: seconds ?? workspace.setup.settings.checks.timeout,
  });
}

export interface CheckedApply
  extends Pick<ApplyRequest, 'onApplied'>,
    Pick<PendingCheck, 'prepare'> {
  runsChecks: boolean;
  allowOldFailures?: boolean | undefined;
}

/** An apply that an outside agent asks for. It stops where `hamster run --apply` does. */
export async function checkThenApply(
  checker: Checker,
  { runsChecks, allowOldFailures, prepare, onApplied }: CheckedApply,
  dialogue: Dialogue,
): Promise<AppliedDraft> {
  const { workspace } = checker.session;
  const { signal } = dialogue;
  await workspace.sandbox.settle();
  const isDue = runsChecks && workspace.draft.changes.size > 0;
  const wasChecked = isDue && (await checkPending(checker, { signal, prepare })) !== undefined;
  signal.throwIfAborted();
  const approver = { is: 'nobody' as const, wasChecked, allowOldFailures };
  return applyPending(workspace, { approver, installs: 'name', onApplied }, dialogue);
}
