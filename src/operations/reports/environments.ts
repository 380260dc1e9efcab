/** Environments and deliveries, as text. */

import stringWidth from 'string-width';
import {
  canRetry,
  type DeliveredBranch,
  type Delivery,
  type Environment,
  type EnvironmentStatus,
  isLive,
  isUnverified,
  type Repo,
  refspecOf,
  type UnlandedWork,
} from '../../environments/api.ts';
import { COMMAND_NAMES } from '../../environments/inputs.ts';
import { printableLine } from '../../platform/printable.ts';
import { quoteWord } from '../../platform/shell-words.ts';
import { count, headline, listSome } from '../../platform/wording.ts';
import { describePullRequest, describeWork } from './ship.ts';
import { describeMoment } from './wording.ts';

const LABELS: Record<EnvironmentStatus, string> = {
  pending: 'Pending',
  in_progress: 'In progress',
  active: 'Active',
  needs_action: 'Needs action',
};

export function describeEnvironments(all: readonly Environment[]): string {
  const rows = all.map(({ name, status, stale, snapshot, repos }) => [
    name,
    `${LABELS[status]}${stale ? ', stale' : ''}`,
    snapshot ? describeMoment(snapshot.builtAt) : '-',
    listSome(repos.map((repo) => repo.name)),
  ]);
  const failed = all.filter(({ status }) => status === 'needs_action').map(pointToLog);
  const table = describeTable([['Name', 'Status', 'Snapshot', 'Repos'], ...rows]);
  return [table, failed.join('\n')].filter(Boolean).join('\n\n');
}

export function describeEnvironment(environment: Environment): string {
  const { problem, snapshot, repos, variables, backend, image } = environment;
  const facts = [
    ['Snapshot', snapshot ? `built ${describeMoment(snapshot.builtAt)}` : 'none'],
    ['Backend', image ? `${backend}, on ${image}` : backend],
    ['Variables', variables.length > 0 ? listSome(variables, 12) : 'none'],
  ];
  const described = repos.map((repo) => describeRepo(repo, snapshot?.commits[repo.name]));
  const parts = [describeBuildState(environment), problem, describeTable(facts), ...described];
  return parts.filter(Boolean).join('\n\n');
}

/** An environment's status, and what to do next. */
export function describeBuildState(environment: Environment): string {
  const { name, status, snapshot, stale, staleReasons } = environment;
  const lines = [`${name}: ${LABELS[status]}`];
  if (status === 'needs_action') {
    if (snapshot) lines.push('The last good snapshot is kept, and deliveries use it.');
    lines.push(pointToLog(environment));
  } else if (stale && status === 'active') {
    lines.push(`Its snapshot is stale: ${staleReasons.join('; ')}. The next delivery rebuilds it.`);
  }
  return lines.join('\n');
}

export function describePaste(keys: readonly string[]): string {
  return `Saved ${count(keys.length, 'variable')}: ${listSome(keys, keys.length)}`;
}

function pointToLog({ name }: Environment): string {
  return `\`hamster env logs ${quoteWord(name)}\` shows why its build failed.`;
}

function describeRepo(repo: Repo, commit: string | undefined): string {
  const facts = [repo.source, repo.branch, commit && `snapshot at ${commit.slice(0, 7)}`];
  const commands = COMMAND_NAMES.flatMap((name) =>
    (repo[name]?.split('\n') ?? []).map((line, at) => `  ${(at ? '' : name).padEnd(7)}  ${line}`),
  );
  return [`${repo.name}  ${facts.filter(Boolean).join(', ')}`, ...commands].join('\n');
}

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

/** Rows in columns, each on one line. */
function describeTable(rows: readonly (readonly string[])[]): string {
  const cells = rows.map((row) => row.map(printableLine));
  const widthAt = (at: number): number =>
    Math.max(...cells.map((row) => stringWidth(row[at] ?? '')));
  const widths = (cells[0] ?? []).map((_, at) => widthAt(at));
  const pad = (cell: string, at: number): string =>
    cell + ' '.repeat((widths[at] ?? 0) - stringWidth(cell));
  return cells.map((row) => row.map(pad).join('  ').trimEnd()).join('\n');
}
