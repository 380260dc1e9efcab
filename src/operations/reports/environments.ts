/** Environments, for people to read. */

import type { Environment, EnvironmentStatus, Repo } from '../../environments/api.ts';
import { COMMAND_NAMES } from '../../environments/inputs.ts';
import { count, listSome } from '../../platform/wording.ts';
import { quoteWord } from '../../sandbox/runners/shell.ts';
import { describeTable } from './table.ts';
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
  const parts = [describeOutcome(environment), problem, describeTable(facts), ...described];
  return parts.filter(Boolean).join('\n\n');
}

/** How it stands, and what to do next. */
export function describeOutcome(environment: Environment): string {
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
