/** Pull requests, as far as the subjects that hosts give their merges show them. */

import type { Commit } from './log.ts';

/** Each size, with the changed lines at which the next begins. */
export const SIZE_LIMITS = { small: 100, medium: 500, large: 1500, huge: Infinity } as const;
export type Size = keyof typeof SIZE_LIMITS;

export interface PullRequests {
  count: number;
  medianLines: number;
  sizes: Record<Size, number>;
  largest: { subject: string; lines: number } | null;
}

/** GitHub's and Bitbucket's squashes; Azure's merges of either kind. */
const NUMBERED = /\((?:pull request )?#(\d+)\)$|^Merge(?: pull request #|d PR )(\d+)/;
/** A `git pull` says "of" and the remote's address, so it does not match. */
const MERGED_BRANCH = /^Merge branch '(.+?)'(?: into .+)?$/;

export function findPullRequests(
  commits: readonly Commit[],
  defaultBranch: string | undefined,
): PullRequests {
  // Several commits may cite one number: they are one request, or an issue's fixes.
  const found = new Map<string, { subject: string; lines: number }>();
  for (const commit of commits) {
    const key = keyOf(commit, defaultBranch);
    if (key === undefined) continue;
    const lines = commit.files.reduce((sum, { added, removed }) => sum + added + removed, 0);
    if (lines >= (found.get(key)?.lines ?? 0)) found.set(key, { subject: commit.subject, lines });
  }

  const sorted = [...found.values()].sort((a, b) => a.lines - b.lines);
  const sizes = { small: 0, medium: 0, large: 0, huge: 0 };
  const names = Object.keys(sizes) as Size[];
  for (const { lines } of sorted) {
    sizes[names.find((size) => lines < SIZE_LIMITS[size]) ?? 'huge'] += 1;
  }
  const linesAt = (index: number): number => sorted[index]?.lines ?? 0;
  const middle = (sorted.length - 1) / 2;
  const medianLines = Math.round((linesAt(Math.floor(middle)) + linesAt(Math.ceil(middle))) / 2);
  return { count: sorted.length, medianLines, sizes, largest: sorted.at(-1) ?? null };
}

function keyOf({ id, subject, parents }: Commit, defaultBranch?: string): string | undefined {
  const [, squashed, merged] = NUMBERED.exec(subject) ?? [];
  const branch = parents > 1 ? MERGED_BRANCH.exec(subject)?.[1] : undefined;
  return squashed ?? merged ?? (branch && branch !== defaultBranch ? id : undefined);
}
