/** Deliveries, for people to read. */

import type { DeliveredBranch, Delivery, UnlandedWork } from '../../environments/api.ts';
import { canRetry, isLive, isUnverified, refspecOf } from '../../environments/api.ts';
import { headline } from '../../platform/wording.ts';
import { quoteWord } from '../../sandbox/runners/shell.ts';
import { describePullRequest, describeWork } from './ship.ts';
import { describeTable } from './table.ts';
import { describeMoment } from './wording.ts';

export function describeDeliveries(all: readonly Delivery[]): string {
  const rows = all.map(({ id, status, report, environment, brief, createdAt, branches }) => [
    id,
    isUnverified({ status, report }) ? `${status}, unverified` : status,
    describeMoment(createdAt),
    environment,
    headline(brief.slug, 40),
    branches[0]?.name ?? '',
  ]);
  return describeTable([['Id', 'Status', 'Begun', 'Environment', 'Brief', 'Branch'], ...rows]);
}

export function describeDelivery(delivery: Delivery): string {
  const { id, status, problem, report, branches, unlanded, brief, environment, retriedAs } =
    delivery;
  const heading = `Delivery ${id} of ${brief.slug} in ${environment}: ${status}.`;
  const hints = [
    branches.length > 0 &&
      `\`hamster deliveries diff ${id}\` shows the work.${retriedAs ? '' : ' `push` and `pr` send it on.'}`,
    isLive(status) && `\`hamster deliveries follow ${id}\` shows its progress.`,
    retriedAs &&
      `It has been retried. \`hamster deliveries show ${retriedAs}\` shows how that went.`,
    canRetry(delivery) && `\`hamster deliveries retry ${id}\` goes on from here.`,
  ];
  const unverified = isUnverified(delivery) && 'It is unverified: no checks ran.';
  const parts = [
    report && describeWork(report),
    [heading, status !== 'blocked' && problem, unverified].filter(Boolean).join('\n'),
    branches.map(describeFetch).join('\n'),
    unlanded.length > 0 && ['Work that did not land:', ...unlanded.map(describeFetch)].join('\n'),
    hints.filter(Boolean).join('\n'),
  ];
  return parts.filter(Boolean).join('\n\n');
}

export function describePushes({ branches }: Delivery): string {
  return branches.map(({ name, repo }) => `Pushed ${name} to ${repo}.`).join('\n');
}

export function describePullRequests({ branches }: Delivery): string {
  const describe = ({ repo, pushed }: DeliveredBranch): string[] =>
    pushed ? [describePullRequest({ ...pushed, remote: repo, base: undefined })] : [];
  return branches.flatMap(describe).join('\n');
}

function describeFetch(branch: DeliveredBranch | UnlandedWork): string {
  return `In ${branch.repo}: git fetch ${quoteWord(branch.mirror)} ${quoteWord(refspecOf(branch))}`;
}
