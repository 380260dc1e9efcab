/**
 * Computes a retro's figures from commits alone: totals, hotspots, work sessions and pull requests.
 */

import * as z from 'zod';
import { TEST_PATH } from '../../checks/weakened-tests.ts';
import { isGenerated } from '../file-kinds.ts';
import type { LoggedCommit } from './log.ts';

/** The retro's table of metrics. It is stored, so that the next retro can show trends. */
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

export type RetroMetrics = z.infer<typeof metricsSchema>;

export interface Contributor extends CommitTotals {
  name: string;
  email: string;
  sessions: WorkSessions;
  /** The folders that they touched most often. */
  areas: string[];
  /** The subject of their largest commit. */
  largestCommit: string;
}

export interface RetroFigures {
  metrics: RetroMetrics;
  hours: number[];
  sessions: WorkSessions;
  hotspots: Hotspot[];
  pullRequests: PullRequestFigures;
  /** Sorted by number of commits, the most first. */
  contributors: Contributor[];
}

const MOST_HOTSPOTS = 10;
const MOST_AREAS = 3;

/** `log` has the latest commit first. */
export function computeFigures(log: readonly LoggedCommit[], defaultBranch?: string): RetroFigures {
  const all = withoutGenerated(log);
  // Merges are left out, since they repeat the lines of the commits that they bring in.
  const commits = all.filter(({ parents }) => parents < 2);
  const people = groupByAuthor(commits).map((own) => ({
    own,
    lengths: sessionLengths(own.map(({ time }) => time)),
  }));
  const sessions = summarizeSessions(people.flatMap(({ lengths }) => lengths));
  const pullRequests = findPullRequests(all, defaultBranch);
  const { hours, ...totals } = totalsOf(commits);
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
function withoutGenerated(commits: readonly LoggedCommit[]): LoggedCommit[] {
  const paths = new Set(commits.flatMap(({ files }) => files.map(({ path }) => path)));
  const generated = new Set([...paths].filter((path) => isGenerated(path)));
  return commits.map((commit) => ({
    ...commit,
    files: commit.files.filter(({ path }) => !generated.has(path)),
  }));
}

type AuthorCommits = [LoggedCommit, ...LoggedCommit[]];

function groupByAuthor(commits: readonly LoggedCommit[]): AuthorCommits[] {
  const groups = new Map<string, AuthorCommits>();
  for (const commit of commits) {
    const key = commit.email.toLowerCase() || commit.name;
    const group = groups.get(key);
    if (group) group.push(commit);
    else groups.set(key, [commit]);
  }
  return [...groups.values()];
}

function contributorOf(own: AuthorCommits, lengths: number[]): Contributor {
  const linesOf = ({ files }: LoggedCommit): number =>
    files.reduce((sum, { added, removed }) => sum + added + removed, 0);
  const areaOf = (path: string): string => /^([^/]+\/){1,2}/.exec(path)?.[0] ?? './';
  return {
    name: own[0].name,
    email: own[0].email,
    ...totalsOf(own),
    sessions: summarizeSessions(lengths),
    areas: findHotspots(own, MOST_AREAS, areaOf).map(({ path }) => path),
    largestCommit: own.reduce((a, b) => (linesOf(b) > linesOf(a) ? b : a)).subject,
  };
}

/** Totals over commits: the whole team's, or one contributor's. */
export interface CommitTotals {
  commits: number;
  added: number;
  removed: number;
  /** The share of added lines that are in tests, as a percentage. */
  testPercent: number;
  /** The share of commits that are fixes or reverts, as a percentage. */
  fixPercent: number;
  activeDays: number;
  /** Commits in each hour of their authors' own day, from midnight. */
  hours: number[];
}

export interface Hotspot {
  path: string;
  commits: number;
  /** Lines added plus lines removed. */
  lines: number;
}

const FIX = /^(\[[^\]]*\] *|[A-Z]+-\d+:? *)?((bug|hot)?fix(e[sd])?|revert)\b/i;
const DAY = 86_400;

function totalsOf(commits: readonly LoggedCommit[]): CommitTotals {
  const hours = new Array<number>(24).fill(0);
  const days = new Set<number>();
  let [added, removed, inTests, fixes] = [0, 0, 0, 0];
  for (const { localTime, subject, files } of commits) {
    const day = Math.floor(localTime / DAY);
    const hour = Math.floor((localTime - day * DAY) / 3600);
    days.add(day);
    hours[hour] = (hours[hour] ?? 0) + 1;
    if (FIX.test(subject)) fixes += 1;
    for (const file of files) {
      added += file.added;
      removed += file.removed;
      if (TEST_PATH.test(file.path)) inTests += file.added;
    }
  }
  return {
    commits: commits.length,
    added,
    removed,
    testPercent: percent(inTests, added),
    fixPercent: percent(fixes, commits.length),
    activeDays: days.size,
    hours,
  };
}

/** The places that most commits touch. By default a place is a file. */
function findHotspots(
  commits: readonly LoggedCommit[],
  most: number,
  placeOf = (path: string): string => path,
): Hotspot[] {
  const spots = new Map<string, Hotspot & { last?: LoggedCommit }>();
  for (const commit of commits) {
    for (const file of commit.files) {
      const path = placeOf(file.path);
      const spot = spots.get(path) ?? { path, commits: 0, lines: 0 };
      spots.set(path, spot);
      spot.lines += file.added + file.removed;
      if (spot.last !== commit) spot.commits += 1;
      spot.last = commit;
    }
  }
  return [...spots.values()]
    .sort((a, b) => b.commits - a.commits || b.lines - a.lines || (a.path < b.path ? -1 : 1))
    .slice(0, most)
    .map(({ last: _, ...spot }) => spot);
}

function percent(part: number, whole: number): number {
  return whole === 0 ? 0 : Math.round((100 * part) / whole);
}

/** Stretches of work, inferred from the times of commits. */
export interface WorkSessions {
  count: number;
  /**
   * The total, from each session's first commit to its last. Work before a first commit cannot be
   * seen.
   */
  minutes: number;
  longestMinutes: number;
  /** How many lasted 50 minutes or more. */
  deep: number;
  medium: number;
  /** How many lasted under 20 minutes. */
  short: number;
}

const GAP_SECONDS = 45 * 60;
const DEEP_MINUTES = 50;
const SHORT_MINUTES = 20;

/** The length of each session in minutes, from the times of one person's commits. */
function sessionLengths(times: readonly number[]): number[] {
  const spans: { start: number; end: number }[] = [];
  for (const time of times.toSorted((a, b) => a - b)) {
    const last = spans.at(-1);
    if (last && time - last.end <= GAP_SECONDS) last.end = time;
    else spans.push({ start: time, end: time });
  }
  return spans.map(({ start, end }) => Math.round((end - start) / 60));
}

function summarizeSessions(lengths: readonly number[]): WorkSessions {
  const deep = lengths.filter((minutes) => minutes >= DEEP_MINUTES).length;
  const short = lengths.filter((minutes) => minutes < SHORT_MINUTES).length;
  return {
    count: lengths.length,
    minutes: lengths.reduce((sum, minutes) => sum + minutes, 0),
    longestMinutes: lengths.reduce((most, minutes) => Math.max(most, minutes), 0),
    deep,
    medium: lengths.length - deep - short,
    short,
  };
}

/** Each size, with the changed lines at which the next begins. */
export const SIZE_LIMITS = { small: 100, medium: 500, large: 1500, huge: Infinity } as const;
export type PullRequestSize = keyof typeof SIZE_LIMITS;

export interface PullRequestFigures {
  count: number;
  medianLines: number;
  sizes: Record<PullRequestSize, number>;
  largest: { subject: string; lines: number } | null;
}

/** Matches GitHub's and Bitbucket's squashes, and Azure's merges of either kind. */
const NUMBERED = /\((?:pull request )?#(\d+)\)$|^Merge(?: pull request #|d PR )(\d+)/;
/** A `git pull` says "of" and the remote's address, so it does not match. */
const MERGED_BRANCH = /^Merge branch '(.+?)'(?: into .+)?$/;

/** Finds pull requests by the subjects that hosts give to their merges. */
function findPullRequests(
  commits: readonly LoggedCommit[],
  defaultBranch: string | undefined,
): PullRequestFigures {
  // Several commits may cite one number, as parts of one request or as fixes of one issue. They
  // count once.
  const found = new Map<string, { subject: string; lines: number }>();
  for (const commit of commits) {
    const key = pullRequestKeyOf(commit, defaultBranch);
    if (key === undefined) continue;
    const lines = commit.files.reduce((sum, { added, removed }) => sum + added + removed, 0);
    if (lines >= (found.get(key)?.lines ?? 0)) found.set(key, { subject: commit.subject, lines });
  }

  const sorted = [...found.values()].sort((a, b) => a.lines - b.lines);
  const sizes = { small: 0, medium: 0, large: 0, huge: 0 };
  const names = Object.keys(sizes) as PullRequestSize[];
  for (const { lines } of sorted) {
    sizes[names.find((size) => lines < SIZE_LIMITS[size]) ?? 'huge'] += 1;
  }
  const linesAt = (index: number): number => sorted[index]?.lines ?? 0;
  const middle = (sorted.length - 1) / 2;
  const medianLines = Math.round((linesAt(Math.floor(middle)) + linesAt(Math.ceil(middle))) / 2);
  return { count: sorted.length, medianLines, sizes, largest: sorted.at(-1) ?? null };
}

function pullRequestKeyOf(
  { id, subject, parents }: LoggedCommit,
  defaultBranch?: string,
): string | undefined {
  const [, squashed, merged] = NUMBERED.exec(subject) ?? [];
  const branch = parents > 1 ? MERGED_BRANCH.exec(subject)?.[1] : undefined;
  return squashed ?? merged ?? (branch && branch !== defaultBranch ? id : undefined);
}
