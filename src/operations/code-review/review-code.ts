/** A code review from start to end, for any front end. */

import type { Agent } from '../../agent/checked-turn.ts';
import type { FrontEnd } from '../../agent/events.ts';
import { addUsage, chargingModel } from '../../agent/usage.ts';
import type { FileDiff } from '../../draft/diff/file-diff.ts';
import { HamsterError } from '../../platform/errors.ts';
import { printableLine } from '../../platform/printable.ts';
import { count } from '../../platform/wording.ts';
import type { TrackedFinding } from '../../workflows/code-review/decisions.ts';
import { trackFindings } from '../../workflows/code-review/decisions.ts';
import { isCritical } from '../../workflows/code-review/finding.ts';
import type { ReviewOutcome } from '../../workflows/code-review/review-changes.ts';
import { reviewChanges } from '../../workflows/code-review/review-changes.ts';
import type { Subject, SubjectChoice } from '../../workflows/code-review/subject.ts';
import { findSubject } from '../../workflows/code-review/subject.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { Dialogue } from '../dialogue.ts';
import { describeToolCall } from '../reports/agent.ts';
import { describeCodeReview, describeResolutions, placeOf } from '../reports/code-review.ts';
import type { Fixes } from './triage.ts';
import { decideOn, fixFindings } from './triage.ts';

export interface CodeReviewOptions extends SubjectChoice {
  /** Fixes every open critical finding, with no question. */
  fix?: boolean | undefined;
  /** Says nothing and asks nothing: the caller prints the result. */
  json?: boolean | undefined;
  /** Fixes run commands, which a review alone never does. */
  beforeFixing?(): Promise<void>;
}

export interface CodeReview {
  subject: Subject;
  outcome: ReviewOutcome;
  findings: TrackedFinding[];
  /** Undefined if none was attempted. */
  fixes: Fixes | undefined;
}

type Look = (diffs: readonly FileDiff[]) => Promise<ReviewOutcome>;

export async function reviewCode(
  agent: Agent,
  dialogue: Dialogue,
  options: CodeReviewOptions,
): Promise<CodeReview> {
  const { workspace, mode } = agent.session;
  const { setup, draft } = workspace;
  const { signal } = dialogue;
  if (options.fix) checkCanEdit(mode);
  const subject = await findSubject(workspace, options);
  const { diffs, intent, title } = subject;
  const text = `Reviewing ${printableLine(title)}: ${count(diffs.length, 'file')}`;
  if (diffs.length > 0) agent.frontEnd.emit({ type: 'progress', text });

  const frontEnd = quietly(agent.frontEnd, text);
  const context = intent.join('\n');
  const request = { setup, model: chargingModel(agent.session), draft, context, frontEnd, signal };
  const look: Look = (some) =>
    reviewChanges({ ...request, diffs: some }).finally(() =>
      agent.frontEnd.emit({ type: 'progress' }),
    );
  const outcome = await look(diffs);
  const findings = await trackFindings(workspace, diffs, outcome.findings);
  const review: CodeReview = { subject, outcome, findings, fixes: undefined };
  if (!options.json) dialogue.say(describeCodeReview(review));

  const open = findings.filter(isOpen);
  const isAsking = !options.fix && !options.json;
  const chosen = isAsking ? await decideOn(open, agent, dialogue) : options.fix ? open : [];
  if (chosen.length > 0) {
    await options.beforeFixing?.();
    review.fixes = await fixFindings(chosen, agent, signal);
    outcome.usage = addUsage(outcome.usage, review.fixes.usage);
    review.fixes.problem ??= await lookAgain(review, workspace, options, look);
  }
  if (!options.json && open.length > 0) dialogue.say(describeResolutions(review));
  return review;
}

/**
 * That a turn changed the draft does not show that it cured anything, so the files of the fixed
 * findings are reviewed once more. Reopens those that still stand, and returns what is wrong.
 */
async function lookAgain(
  { subject, outcome, findings }: CodeReview,
  workspace: Workspace,
  choice: SubjectChoice,
  look: Look,
): Promise<string | undefined> {
  const fixed = findings.filter(({ resolution }) => resolution === 'fixed');
  const branch = subject.kind === 'branch';
  // A fix may have taken the whole of a draft back.
  if (fixed.length === 0 || (!branch && workspace.draft.changes.size === 0)) return undefined;
  const paths = fixed.map(({ path }) => path);
  const { diffs } = await findSubject(workspace, { ...choice, branch, paths });
  const second = await look(diffs);
  outcome.usage = addUsage(outcome.usage, second.usage);
  if (second.status !== 'reviewed') return `The fixes were not reviewed. ${second.reason}`;

  const unfixed = findings.filter((finding) => !fixed.includes(finding)).map(({ id }) => id);
  const left = (await trackFindings(workspace, diffs, second.findings)).filter(
    (finding) => isOpen(finding) && !unfixed.includes(finding.id),
  );
  for (const finding of fixed) {
    const isLeft = left.some(
      ({ path, category }) => path === finding.path && category === finding.category,
    );
    if (isLeft) finding.resolution = 'open';
  }
  if (left.length === 0) return undefined;
  const lines = left.map((finding) => `  ${placeOf(finding)}  ${printableLine(finding.problem)}`);
  return ['After the fixes, a second review finds:', ...lines].join('\n');
}

/** Whether nothing that the review knows of stands in the way of a merge. */
export function isClear({ outcome, findings, fixes }: CodeReview): boolean {
  return outcome.status === 'reviewed' && !findings.some(isOpen) && !fixes?.problem;
}

export function checkCanEdit(mode: Agent['session']['mode']): void {
  if (mode !== 'plan') return;
  throw new HamsterError('Plan mode allows no edits, so nothing can be fixed.', {
    hint: 'Change the mode, or leave out --fix.',
  });
}

function isOpen(finding: TrackedFinding): boolean {
  return isCritical(finding) && finding.resolution === 'open';
}

/** The reviewer's replies are data for the report, so only its progress is shown. */
function quietly(frontEnd: FrontEnd, title: string): FrontEnd {
  return {
    ask: frontEnd.ask,
    emit(event) {
      if (event.type === 'notice' || event.type === 'retry') frontEnd.emit(event);
      if (event.type !== 'tool_start') return;
      frontEnd.emit({ type: 'progress', text: `${title} (${describeToolCall(event)})` });
    },
  };
}
