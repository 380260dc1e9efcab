/** The end of a ship, as text and as data. */

import { printableLine } from '../../platform/printable.ts';
import { count, headline, listSome } from '../../platform/wording.ts';
import { isCritical } from '../../workflows/code-review/finding.ts';
import type { PullRequest } from '../../workflows/pull-request.ts';
import type {
  BlockedTask,
  ShipEvent,
  ShipReport,
  TaskName,
  WaveReview,
} from '../../workflows/ship/events.ts';
import { describeUsage } from './agent.ts';
import { describeVerdict, verdictJson } from './checks.ts';

export function describeReport(report: ShipReport): string {
  return [describeWork(report), nextSteps(report).join('\n')].filter(Boolean).join('\n\n');
}

/** The result of a ship, whether it ran here or as a delivery. */
export function describeWork(report: ShipReport): string {
  const { done, blocked, unfinished, resolutions, reviews, notes, validation, usage } = report;
  const sections = [
    headingOf(report),
    section('Done', done.map(describeTask)),
    section('Blocked', blocked.flatMap(describeBlocked)),
    unfinished.length > 0 &&
      `Left to do: ${listSome(
        unfinished.map(({ id }) => id),
        12,
      )}.`,
    section(
      'Plan issues resolved',
      resolutions.map(({ task, text }) => `${task}  ${text}`),
    ),
    section(
      'Reviews',
      reviews.filter(({ status }) => status !== 'small').flatMap(describeFindings),
    ),
    section(
      'Notes',
      notes.flatMap((note) => note.split('\n')),
    ),
    validation && `Final validation: ${describeVerdict(validation)}`,
    usage.promptTokens > 0 && describeUsage(usage),
  ];
  return sections.filter(Boolean).join('\n\n');
}

export function describeReview({ wave, status, reason = '', findings }: WaveReview): string {
  if (status === 'small') return `Wave ${wave} is small, and needs no reviewer.`;
  if (status === 'not-reviewed') return `Wave ${wave} was not reviewed: ${headline(reason, 200)}`;
  const critical = findings.filter(isCritical).length;
  const found = `${critical} critical, ${findings.length - critical} informational`;
  return `Wave ${wave} was reviewed: ${findings.length > 0 ? found : 'no findings'}.`;
}

export function describePullRequest({ status, url, remote, problem }: PullRequest): string {
  const outcomes = {
    created: `Opened ${url}`,
    updated: `Updated ${url}`,
    link: `Pushed to ${remote}. Open the pull request at:\n${url}`,
    pushed: `Pushed to ${remote}. No pull request was opened, since it has no web address.`,
  };
  return [problem && `gh failed: ${problem}`, outcomes[status]].filter(Boolean).join('\n');
}

export function shipEventJson(event: ShipEvent): object {
  if (event.type !== 'report') return event;
  return {
    ...event,
    report: { ...event.report, validation: verdictJson(event.report.validation) },
  };
}

function headingOf({
  outcome,
  brief,
  branch,
  done,
  blocked,
  unfinished,
  commits,
}: ShipReport): string {
  const total = count(done.length + blocked.length + unfinished.length, 'task');
  const verbs = {
    shipped: 'Shipped',
    blocked: 'Could not finish',
    failed: 'The final validation failed for',
    interrupted: 'Interrupted',
  };
  const tally = `${done.length} of ${total} done, in ${count(commits.length, 'commit')} on ${branch}`;
  return `${verbs[outcome]} "${printableLine(brief.title)}"\n${tally}.`;
}

function describeTask({ id, title }: TaskName): string {
  return `${id}  ${headline(title)}`;
}

function describeBlocked(task: BlockedTask): string[] {
  const kept = task.draft
    ? [`Its work is kept in draft ${task.draft}, to look at, repair or discard.`]
    : [];
  return [
    describeTask(task),
    ...[...task.reason.split('\n'), ...kept].map((line) => `    ${line}`),
  ];
}

function describeFindings(review: WaveReview): string[] {
  const findings = review.findings.map(
    ({ severity, category, path, line, problem }) =>
      `    ${path}:${line}  ${severity}, ${category}: ${headline(problem, 200)}`,
  );
  return [describeReview(review), ...findings];
}

function nextSteps({ outcome, brief, branch, heldAt, commits }: ShipReport): string[] {
  const look = heldAt
    ? `${branch} is checked out, so it was not moved. \`git merge --ff-only ${heldAt}\` brings the commits in.`
    : `Your files are as you left them, but for task statuses. The work is in \`git log ${branch}\`.`;
  const isOpen = outcome === 'blocked' || outcome === 'interrupted';
  return [
    ...(commits.length > 0 ? [look] : []),
    ...(isOpen ? [`\`hamster resume ${brief.slug}\` goes on from here.`] : []),
  ];
}

function section(title: string, lines: string[]): string {
  return lines.length > 0
    ? [title, ...lines.map((line) => `  ${printableLine(line)}`)].join('\n')
    : '';
}
