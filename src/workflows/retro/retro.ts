import type { Project } from '../../draft/project.ts';
import { explain } from '../../platform/errors.ts';
import { askGit } from '../../platform/git.ts';
import { findDefaultBranch } from '../code-review/default-branch.ts';
import { requireHead } from '../code-review/repository.ts';
import type { Figures } from './figures.ts';
import { computeFigures } from './figures.ts';
import type { Commit } from './log.ts';
import { logArguments, parseLog } from './log.ts';
import type { Snapshot } from './snapshots.ts';
import { swapSnapshot } from './snapshots.ts';
import type { Window } from './window.ts';

export interface Retro extends Figures {
  window: string;
  /** Both in ISO 8601. */
  since: string;
  until: string;
  /** Whose history it covers. */
  branches: string[];
  /** The last retro of the same period. */
  previous: Snapshot | null;
  /** What the figures lack. */
  notes: string[];
}

/** In a partial clone, git would otherwise download every old file into `.git`. */
const OFFLINE = { env: { GIT_NO_LAZY_FETCH: '1' } };

/** Covers the default branch and the checked-out one. It needs no model and no network. */
export async function takeRetro(
  project: Project,
  window: Window,
  now = new Date(),
): Promise<Retro> {
  const { root } = project;
  const [head, main] = await Promise.all([
    requireHead(project, 'no history to look back on'),
    findDefaultBranch(root),
  ]);
  const since = Math.floor(now.getTime() / 1000) - window.seconds;
  const [log, shallow] = await Promise.all([
    askGit(root, logArguments(since, [head, ...(main?.refs ?? [])]), OFFLINE),
    askGit(root, ['rev-parse', '--is-shallow-repository']),
  ]);
  const commits = parseLog(log.toString());
  const notes = shallow.toString().trim() === 'true' ? leaveOutEdge(commits) : [];
  const figures = computeFigures(commits, main?.name);

  const until = now.toISOString();
  let previous: Snapshot | undefined;
  try {
    previous = swapSnapshot(project, window, { time: until, metrics: figures.metrics });
  } catch (error) {
    const { message, hint } = explain(error);
    notes.push(`There are no trends. ${message} ${hint}`);
  }
  const own = project.branch() ?? `detached HEAD ${head.slice(0, 7)}`;
  return {
    window: window.name,
    since: new Date(since * 1000).toISOString(),
    until,
    branches: [...new Set([main?.name ?? own, own])],
    ...figures,
    previous: previous ?? null,
    notes,
  };
}

/** The oldest commits of a shallow clone seem to add every file of the project. */
function leaveOutEdge(commits: Commit[]): string[] {
  const edge = commits.filter(({ parents }) => parents === 0);
  for (const commit of edge) commit.files = [];
  const note = 'This shallow clone may lack part of the period. `git fetch --unshallow` gets it.';
  return edge.length > 0 ? [note] : [];
}
