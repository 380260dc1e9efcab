/** A retro: figures on a period of the git history, compared with the last retro of that period. */

import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import type { Project } from '../../draft/project.ts';
import { replaceFile } from '../../platform/durable-file.ts';
import { explain, UsageError } from '../../platform/errors.ts';
import { askGit } from '../../platform/git.ts';
import { readOrSetAside } from '../../platform/stored-json.ts';
import { count, headline } from '../../platform/wording.ts';
import { findDefaultBranch, requireHead } from '../repository.ts';
import { computeFigures, metricsSchema, type RetroFigures } from './figures.ts';
import { type LoggedCommit, logArguments, parseLog } from './log.ts';

export interface Retro extends RetroFigures {
  window: string;
  /** Both in ISO 8601. */
  since: string;
  until: string;
  /** The branches whose history it covers. */
  branches: string[];
  /** The last retro of the same period. */
  previous: SavedRetro | null;
  /** Notes on what is missing from the figures. */
  notes: string[];
}

/** In a partial clone, git would otherwise download every old file into `.git`. */
const OFFLINE = { env: { GIT_NO_LAZY_FETCH: '1' } };

/** Covers the default branch and the checked-out one. It needs no model and no network. */
export async function takeRetro(
  project: Project,
  period: RetroPeriod,
  now = new Date(),
): Promise<Retro> {
  const { root } = project;
  const [head, main] = await Promise.all([
    requireHead(project, 'no history to look back on'),
    findDefaultBranch(root),
  ]);
  const since = Math.floor(now.getTime() / 1000) - period.seconds;
  const [log, shallow] = await Promise.all([
    askGit(root, logArguments(since, [head, ...(main?.refs ?? [])]), OFFLINE),
    askGit(root, ['rev-parse', '--is-shallow-repository']),
  ]);
  const commits = parseLog(log.toString());
  const notes = shallow.toString().trim() === 'true' ? ignoreShallowRoots(commits) : [];
  const figures = computeFigures(commits, main?.name);

  const until = now.toISOString();
  let previous: SavedRetro | undefined;
  try {
    previous = saveRetro(project, period, { time: until, metrics: figures.metrics });
  } catch (error) {
    const { message, hint } = explain(error);
    notes.push(`There are no trends. ${message} ${hint}`);
  }
  const own = project.branch() ?? `detached HEAD ${head.slice(0, 7)}`;
  return {
    window: period.name,
    since: new Date(since * 1000).toISOString(),
    until,
    branches: [...new Set([main?.name ?? own, own])],
    ...figures,
    previous: previous ?? null,
    notes,
  };
}

/** The oldest commits of a shallow clone seem to add every file of the project. */
function ignoreShallowRoots(commits: LoggedCommit[]): string[] {
  const roots = commits.filter(({ parents }) => parents === 0);
  for (const commit of roots) commit.files = [];
  const note = 'This shallow clone may lack part of the period. `git fetch --unshallow` gets it.';
  return roots.length > 0 ? [note] : [];
}

/** How far back a retro looks. */
export interface RetroPeriod {
  /** `7d` or `24h`. */
  name: string;
  /** `7 days`. */
  title: string;
  seconds: number;
}

const HOUR = 3600;
const LONGEST_PERIOD = 3650 * 24 * HOUR;

export function parsePeriod(typed = '7'): RetroPeriod {
  const [, digits, unit = 'd'] = /^(\d+)([dh])?$/.exec(typed.trim().toLowerCase()) ?? [];
  const amount = Number(digits);
  const seconds = amount * (unit === 'h' ? HOUR : 24 * HOUR);
  if (seconds > 0 && seconds <= LONGEST_PERIOD) {
    return { name: amount + unit, title: count(amount, unit === 'h' ? 'hour' : 'day'), seconds };
  }
  throw new UsageError(
    `"${headline(typed, 40)}" is not a period that a retro can cover.`,
    'Give days (7, 14, 30, up to 3650) or hours (24h).',
  );
}

const savedRetroSchema = z.object({ time: z.iso.datetime(), metrics: metricsSchema });
const fileSchema = z.object({ format: z.literal(1), retros: z.array(savedRetroSchema) });

export type SavedRetro = z.infer<typeof savedRetroSchema>;

/**
 * Stores this retro, and returns the one to compare it with. A retro with the same figures as the
 * last, as when it is run again for `--json`, replaces that one and so shows the same trends.
 */
function saveRetro(project: Project, period: RetroPeriod, now: SavedRetro): SavedRetro | undefined {
  const file = join(project.folder, 'retros', `${period.name}.json`);
  const loss = 'The trends of this period start afresh.';
  const [last, before] = readOrSetAside(file, fileSchema, loss)?.retros ?? [];
  const previous = before && isDeepStrictEqual(last?.metrics, now.metrics) ? before : last;
  replaceFile(file, JSON.stringify({ format: 1, retros: previous ? [now, previous] : [now] }));
  return previous;
}
