/** Counts over commits: the whole team's, or one contributor's. */

import { TEST_PATH } from '../../checks/weakened-tests.ts';
import type { Commit } from './log.ts';

export interface Tally {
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
  /** Added and removed. */
  lines: number;
}

const FIX = /^(\[[^\]]*\] *|[A-Z]+-\d+:? *)?((bug|hot)?fix(e[sd])?|revert)\b/i;
const DAY = 86_400;

export function tallyOf(commits: readonly Commit[]): Tally {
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
export function findHotspots(
  commits: readonly Commit[],
  most: number,
  placeOf = (path: string): string => path,
): Hotspot[] {
  const spots = new Map<string, Hotspot & { last?: Commit }>();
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
