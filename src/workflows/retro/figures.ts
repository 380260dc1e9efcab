/** All that a retro computes, from commits alone. */

import * as z from 'zod';
import { isGenerated } from '../code-review/sort-diffs.ts';
import type { Commit } from './log.ts';
import type { PullRequests } from './pull-requests.ts';
import { findPullRequests } from './pull-requests.ts';
import type { Sessions } from './sessions.ts';
import { sessionLengths, summarizeSessions } from './sessions.ts';
import type { Hotspot, Tally } from './tally.ts';
import { findHotspots, tallyOf } from './tally.ts';

/** The table, which is also what one retro keeps for the next. */
export const metricsSchema = z.object({
  commits: z.number(),
  contributors: z.number(),
  pullRequests: z.number(),
  added: z.number(),
  removed: z.number(),
  testPercent: z.number(),
  fixPercent: z.number(),
  activeDays: z.number(),
  sessions: z.number(),
});

export type Metrics = z.infer<typeof metricsSchema>;

export interface Contributor extends Tally {
  name: string;
  email: string;
  sessions: Sessions;
  /** The folders that they touched most often. */
  areas: string[];
  /** The subject of their largest commit. */
  largestCommit: string;
}

export interface Figures {
  metrics: Metrics;
  hours: number[];
  sessions: Sessions;
  hotspots: Hotspot[];
  pullRequests: PullRequests;
  /** Those with most commits first. */
  contributors: Contributor[];
}

const MOST_HOTSPOTS = 10;
const MOST_AREAS = 3;

/** `log` has the latest commit first. */
export function computeFigures(log: readonly Commit[], defaultBranch?: string): Figures {
  const all = withoutGenerated(log);
  // A merge repeats the lines of the commits that it brings, and is no work of its author's.
  const commits = all.filter(({ parents }) => parents < 2);
  const people = groupByAuthor(commits).map((own) => ({
    own,
    lengths: sessionLengths(own.map(({ time }) => time)),
  }));
  const sessions = summarizeSessions(people.flatMap(({ lengths }) => lengths));
  const pullRequests = findPullRequests(all, defaultBranch);
  const { hours, ...totals } = tallyOf(commits);
  return {
    metrics: {
      ...totals,
      contributors: people.length,
      pullRequests: pullRequests.count,
      sessions: sessions.count,
    },
    hours,
    sessions,
    hotspots: findHotspots(commits, MOST_HOTSPOTS),
    pullRequests,
    contributors: people
      .map(({ own, lengths }) => contributorOf(own, lengths))
      .sort((a, b) => b.commits - a.commits || b.added - a.added),
  };
}

/** One new lockfile would outweigh a month of written lines. */
function withoutGenerated(commits: readonly Commit[]): Commit[] {
  const paths = new Set(commits.flatMap(({ files }) => files.map(({ path }) => path)));
  const generated = new Set([...paths].filter((path) => isGenerated(path)));
  return commits.map((commit) => ({
    ...commit,
    files: commit.files.filter(({ path }) => !generated.has(path)),
  }));
}

type Own = [Commit, ...Commit[]];

function groupByAuthor(commits: readonly Commit[]): Own[] {
  const groups = new Map<string, Own>();
  for (const commit of commits) {
    const key = commit.email.toLowerCase() || commit.name;
    const group = groups.get(key);
    if (group) group.push(commit);
    else groups.set(key, [commit]);
  }
  return [...groups.values()];
}

function contributorOf(own: Own, lengths: number[]): Contributor {
  const linesOf = ({ files }: Commit): number =>
    files.reduce((sum, { added, removed }) => sum + added + removed, 0);
  const areaOf = (path: string): string => /^([^/]+\/){1,2}/.exec(path)?.[0] ?? './';
  return {
    name: own[0].name,
    email: own[0].email,
    ...tallyOf(own),
    sessions: summarizeSessions(lengths),
    areas: findHotspots(own, MOST_AREAS, areaOf).map(({ path }) => path),
    largestCommit: own.reduce((a, b) => (linesOf(b) > linesOf(a) ? b : a)).subject,
  };
}
