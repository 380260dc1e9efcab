/** A QA run from start to end, and its report. */

import { refuseCheck } from '../agent/check-permission.ts';
import type { Agent } from '../agent/checked-turn.ts';
import type { CheckResult } from '../checks/verdict.ts';
import { printableLine } from '../platform/printable.ts';
import { count, headline, listSome } from '../platform/wording.ts';
import { type FixSummary, failuresOf, fixFailures } from '../workflows/qa/fix-loop.ts';
import { ISSUE_CLASSES, type QaIssue } from '../workflows/qa/issues.ts';
import type { QaMode } from '../workflows/qa/modes.ts';
import { findTarget, type QaTarget } from '../workflows/qa/plan.ts';
import type { QaReport } from '../workflows/qa/report.ts';
import { type QaRequest, runQa } from '../workflows/qa/run-qa.ts';
import type { ChangeSubject, SubjectChoice } from '../workflows/subject.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { checkCanEdit, subjectJson } from './code-review.ts';
import { describeResult } from './reports/checks.ts';

export interface QaOptions extends SubjectChoice {
  mode: QaMode | undefined;
  /** Who fixes the failures, in the same workspace. With none, they are only reported. */
  fixer: Agent | undefined;
  /** Puts each check through a gate. Without it, the user's own request is the consent. */
  refuse?: QaRequest['refuse'];
  signal: AbortSignal;
  /** Takes the reports. */
  say(text: string): void;
  notify(text: string): void;
  /** Undefined clears it. */
  progress(text: string | undefined): void;
}

export interface QaRun {
  target: QaTarget;
  /** After the fixes, if there were any. */
  report: QaReport;
  fixing: FixSummary | undefined;
}

export async function performQa(workspace: Workspace, options: QaOptions): Promise<QaRun> {
  const { fixer, signal, say, notify, progress } = options;
  if (fixer) checkCanEdit(fixer.session.mode);
  const request: QaRequest = {
    signal,
    notify,
    refuse: options.refuse ?? (async () => undefined),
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
      // The user's consent did not cover code that the model has written since.
      const refuse: QaRequest['refuse'] = (line) =>
        refuseCheck(session, frontEnd.ask, line, signal);
      return run({ refuse, earlier: first.changed });
    },
  });
  if (fixing.paths.length > 0) say(describeQa(report, target.subject));
  say(describeFixing(fixing, workspace.draft.id));
  return { target, report, fixing };
}

const MOST_OF_A_CLASS = 15;

function describeQa(report: QaReport, subject: ChangeSubject | undefined): string {
  const { results, issues, notes } = report;
  const classes = ISSUE_CLASSES.map((name) =>
    describeClass(
      name,
      issues.filter((issue) => issue.class === name),
    ),
  );
  return [
    [titleOf(report, subject), ...results.flatMap(describeCheck)],
    ...classes,
    [...describeCoverage(report), ...notes, summaryOf(report)],
  ]
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n');
}

function describeFixing({ paths, weakened, stopped }: FixSummary, draft: string): string {
  return [
    paths.length > 0 && `The fixes to ${listSome(paths)} are in draft ${draft}.`,
    weakened.length > 0 &&
      `They delete or skip tests in ${listSome(weakened)}, so they prove nothing.`,
    stopped,
  ]
    .filter(Boolean)
    .join('\n');
}

export function qaJson({ target: { subject }, report, fixing }: QaRun, draft: string): object {
  return {
    ...report,
    subject: subject ? subjectJson(subject) : null,
    fix: fixing ? { draft, ...fixing } : null,
  };
}

function titleOf(
  { mode, changed, dependents }: QaReport,
  subject: ChangeSubject | undefined,
): string {
  const files = count(changed.length, 'changed file');
  if (!subject)
    return `QA ${mode} of the project${changed.length > 0 ? `, with the draft's ${files}` : ''}`;
  const reach = mode === 'regression' ? `, ${count(dependents.length, 'dependent')}` : '';
  return `QA ${mode} of ${printableLine(subject.title)}: ${files}${reach}`;
}

/** Named failures are listed under their classes, so a check shows its output only if it has none. */
function describeCheck(result: CheckResult): string[] {
  const [title = '', ...details] = describeResult(result);
  if (result.status !== 'failed') return [title, ...details];
  const failed = `  ✗ ${printableLine(result.check)}  (exit ${result.code})`;
  return result.failures.length > 0 ? [failed] : [failed, ...details];
}

function describeClass(name: string, issues: QaIssue[]): string[] {
  if (issues.length === 0) return [];
  const lines = issues
    .toSorted((a, b) => Number(b.isNew) - Number(a.isNew))
    .slice(0, MOST_OF_A_CLASS)
    .map(({ path, description, isNew }) => {
      const age = isNew === null ? '' : isNew ? 'new  ' : 'old  ';
      const place = path === null || description.includes(path) ? '' : `${path}: `;
      return `  ${age}${printableLine(place + headline(description, 200))}`;
    });
  const more = issues.length - lines.length;
  return [
    `${name} (${issues.length})`,
    ...lines,
    ...(more > 0 ? [`  and ${more} more, which --json lists`] : []),
  ];
}

function describeCoverage({ coverage }: QaReport): string[] {
  if (!coverage?.length) return [];
  const mean = Math.round(
    coverage.reduce((sum, { percent }) => sum + percent, 0) / coverage.length,
  );
  return [
    `Coverage: ${mean}% on average, over ${count(coverage.length, 'file or package', 'files or packages')}.`,
  ];
}

function summaryOf({ status, issues }: QaReport): string {
  const failures = issues.filter(({ check }) => check !== null);
  const old = failures.filter(({ isNew }) => isNew === false).length;
  const fresh = failures.length - old;
  const isCompared = failures.some(({ isNew }) => isNew !== null);
  const parts = [
    fresh > 0 && count(fresh, isCompared ? 'new failure' : 'failure'),
    old > 0 && count(old, 'old failure'),
    issues.length > failures.length && count(issues.length - failures.length, 'coverage gap'),
  ].filter(Boolean);
  const verdict = status === 'unverified' ? 'QA is unverified' : `QA ${status}`;
  return parts.length > 0 ? `${verdict}, with ${parts.join(', ')}.` : `${verdict}.`;
}
