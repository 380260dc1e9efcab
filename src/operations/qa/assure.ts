/** A QA run from start to end, for any front end. */

import { refuseCheck } from '../../agent/check-permission.ts';
import type { Agent } from '../../agent/checked-turn.ts';
import { printableLine } from '../../platform/printable.ts';
import type { SubjectChoice } from '../../workflows/code-review/subject.ts';
import type { Fixing } from '../../workflows/qa/fix-loop.ts';
import { failuresOf, fixFailures } from '../../workflows/qa/fix-loop.ts';
import type { QaMode } from '../../workflows/qa/modes.ts';
import type { QaReport } from '../../workflows/qa/report.ts';
import type { QaRequest } from '../../workflows/qa/run-qa.ts';
import { runQa } from '../../workflows/qa/run-qa.ts';
import type { QaTarget } from '../../workflows/qa/target.ts';
import { findTarget } from '../../workflows/qa/target.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { checkCanEdit } from '../code-review/review-code.ts';
import { describeFixing, describeQa } from '../reports/qa.ts';

export interface QaOptions extends SubjectChoice {
  mode: QaMode | undefined;
  /** Who fixes the failures, in the same workspace. With none, they are only reported. */
  fixer: Agent | undefined;
  signal: AbortSignal;
  /** Takes the reports. */
  say(text: string): void;
  notify(text: string): void;
  /** Undefined clears it. */
  progress(text: string | undefined): void;
}

export interface Assured {
  target: QaTarget;
  /** After the fixes, if there were any. */
  report: QaReport;
  fixing: Fixing | undefined;
}

export async function assure(workspace: Workspace, options: QaOptions): Promise<Assured> {
  const { fixer, signal, say, notify, progress } = options;
  if (fixer) checkCanEdit(fixer.session.mode);
  const request: QaRequest = {
    signal,
    notify,
    // Typing this command is the consent.
    refuse: async () => undefined,
    onStart: (line, isBaseline) =>
      progress(`Checking${isBaseline ? ' without the changes' : ''}: ${printableLine(line)}`),
  };
  let target = await findTarget(workspace, options.mode, options);
  const run = (more?: Partial<QaRequest>): Promise<QaReport> =>
    runQa(workspace, target, { ...request, ...more }).finally(() => progress(undefined));
  const first = await run();
  say(describeQa(first, target.subject));
  if (!fixer || failuresOf(first).length === 0) return { target, report: first, fixing: undefined };

  const { session, frontEnd } = fixer;
  // The first fix gives the draft changes, which must not take the branch's place as the subject.
  const choice = { base: options.base, branch: target.subject?.kind === 'branch' };
  const { report, fixing } = await fixFailures(first, {
    session,
    signal,
    onRound: (round, most) =>
      notify(`Sending the failures to the model (round ${round} of ${most}).`),
    async runAgain() {
      if (choice.branch || workspace.draft.changes.size > 0) {
        target = await findTarget(workspace, target.mode, choice);
      }
      // That consent did not cover code that the model has written since.
      const refuse: QaRequest['refuse'] = (line) =>
        refuseCheck(session, frontEnd.ask, line, signal);
      return run({ refuse, earlier: first.changed });
    },
  });
  if (fixing.paths.length > 0) say(describeQa(report, target.subject));
  say(describeFixing(fixing, workspace.draft.id));
  return { target, report, fixing };
}
