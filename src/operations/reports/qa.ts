/** A QA run as text and as data. */

import type { CheckResult } from '../../checks/verdict.ts';
import { printableLine } from '../../platform/printable.ts';
import { count, headline, listSome } from '../../platform/wording.ts';
import type { Subject } from '../../workflows/code-review/subject.ts';
import type { Fixing } from '../../workflows/qa/fix-loop.ts';
import type { Issue } from '../../workflows/qa/issues.ts';
import { ISSUE_CLASSES } from '../../workflows/qa/issues.ts';
import type { QaReport } from '../../workflows/qa/report.ts';
import type { Assured } from '../qa/assure.ts';
import { describeResult } from './checks.ts';
import { subjectJson } from './code-review.ts';

const MOST_OF_A_CLASS = 15;

export function describeQa(report: QaReport, subject: Subject | undefined): string {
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

export function describeFixing({ paths, weakened, stopped }: Fixing, draft: string): string {
  return [
    paths.length > 0 && `The fixes to ${listSome(paths)} are in draft ${draft}.`,
    weakened.length > 0 &&
      `They delete or skip tests in ${listSome(weakened)}, so they prove nothing.`,
    stopped,
  ]
    .filter(Boolean)
    .join('\n');
}

export function qaJson({ target: { subject }, report, fixing }: Assured, draft: string): object {
  return {
    ...report,
    subject: subject ? subjectJson(subject) : null,
    fix: fixing ? { draft, ...fixing } : null,
  };
}

function titleOf({ mode, changed, dependents }: QaReport, subject: Subject | undefined): string {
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

function describeClass(name: string, issues: Issue[]): string[] {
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
