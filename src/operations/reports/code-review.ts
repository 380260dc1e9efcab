/** A code review as text and as data. */

import { printableLine } from '../../platform/printable.ts';
import { count, headline, listSome } from '../../platform/wording.ts';
import type { TrackedFinding } from '../../workflows/code-review/decisions.ts';
import type { Finding } from '../../workflows/code-review/finding.ts';
import { isCritical } from '../../workflows/code-review/finding.ts';
import type { Subject } from '../../workflows/code-review/subject.ts';
import type { CodeReview } from '../code-review/review-code.ts';

export const RESOLUTION_TEXT: Record<TrackedFinding['resolution'], string> = {
  open: 'open',
  fixed: 'fixed in the draft',
  acknowledged: 'acknowledged',
  'false-positive': 'a false positive',
};

export function placeOf({ path, line }: Finding): string {
  return `${printableLine(path)}:${line}`;
}

export function describeCodeReview({ subject, outcome, findings }: CodeReview): string {
  const title = printableLine(subject.title);
  if (subject.diffs.length === 0) return `There is nothing to review in ${title}.`;
  const { added, removed } = subjectJson(subject);
  const critical = findings.filter(isCritical);
  const others = findings.filter((finding) => !isCritical(finding));
  const skipped = outcome.skipped.map(({ path, reason }) => `${path} (${reason})`);
  const unplaced = outcome.unplaced.map(
    (claim) =>
      `  ${placeOf(claim)}  ${claim.category}: ${printableLine(headline(claim.problem, 200))}`,
  );
  const total =
    findings.length === 0
      ? 'No findings.'
      : `${critical.length} critical, ${others.length} informational.`;
  return [
    `Review of ${title}: ${count(subject.diffs.length, 'file')}, +${added} -${removed}`,
    section('Critical', critical.flatMap(describeFinding)),
    section('Informational', others.flatMap(describeFinding)),
    section('Set aside, since the model named a file or line that does not exist', unplaced),
    skipped.length > 0 && `Not shown to the model: ${listSome(skipped)}.`,
    outcome.status === 'reviewed' ? total : `Not reviewed. ${outcome.reason}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function describeResolutions({ findings, fixes }: CodeReview): string {
  const critical = findings.filter(isCritical);
  const parts = Object.entries(RESOLUTION_TEXT).flatMap(([resolution, text]) => {
    const amount = critical.filter((finding) => finding.resolution === resolution).length;
    return amount > 0 ? [`${amount} ${text.replace('a false', 'marked false')}`] : [];
  });
  const isAnyOpen = critical.some(({ resolution }) => resolution === 'open');
  return [
    `Critical findings: ${parts.join(', ')}.`,
    fixes?.problem,
    isAnyOpen && 'To settle one: --fix, --acknowledge <id> or --false-positive <id>.',
  ]
    .filter(Boolean)
    .join('\n');
}

export function codeReviewJson({ subject, outcome, findings, fixes }: CodeReview): object {
  const { status, unplaced, skipped, usage } = outcome;
  return {
    status,
    reason: outcome.status === 'reviewed' ? null : outcome.reason,
    subject: subjectJson(subject),
    findings,
    unplaced,
    skipped,
    fix: fixes ? { draft: fixes.draft, problem: fixes.problem ?? null } : null,
    usage,
  };
}

interface SubjectJson extends Pick<Subject, 'kind' | 'title'> {
  base: string | null;
  files: number;
  added: number;
  removed: number;
}

export function subjectJson({ kind, title, base, diffs }: Subject): SubjectJson {
  const sum = (side: 'added' | 'removed'): number =>
    diffs.reduce((total, diff) => total + diff[side], 0);
  const size = { files: diffs.length, added: sum('added'), removed: sum('removed') };
  return { kind, title, base: base ?? null, ...size };
}

function describeFinding(finding: TrackedFinding): string[] {
  const { id, category, code, problem, fix, resolution } = finding;
  const title = `  ${placeOf(finding)}  ${category}${isCritical(finding) ? `  [${id}]` : ''}`;
  if (resolution !== 'open') return [`${title}  ${RESOLUTION_TEXT[resolution]}`];
  const details = [code && `│ ${code}`, problem, fix && `Fix: ${fix}`].filter(Boolean);
  return [title, ...details.flatMap((text) => text.split('\n')).map((line) => `    ${line}`)];
}

function section(title: string, lines: string[]): string {
  return lines.length > 0 ? [title, ...lines].join('\n') : '';
}
