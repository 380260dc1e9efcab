/** Why the checks forbid a commit, in words. */

import type { CheckResult } from '../../checks/verdict.ts';
import { headline, listSome } from '../../platform/wording.ts';
import type { Checked } from './trunk.ts';

const WAYS = {
  'new-failures': undefined,
  'old-failures': 'They fail without ship too. --allow-old-failures lets such failures pass.',
  unverified: '--no-checks skips the checks.',
  stale: undefined,
};

export function describeObstacle(
  { verdict, obstacle }: Checked,
  hidden: readonly string[],
): string {
  const title = verdict?.status === 'failed' ? 'The checks fail.' : 'It could not be verified.';
  const untracked =
    hidden.length > 0 &&
    obstacle !== 'old-failures' &&
    `They ran without your untracked files (${listSome(hidden, 3)}), which the branch does not have.`;
  const results = verdict?.results.flatMap(describeResult) ?? [];
  return [title, ...results, untracked, obstacle && WAYS[obstacle]].filter(Boolean).join('\n');
}

function describeResult(result: CheckResult): string[] {
  if (result.status === 'passed') return [];
  if (result.status === 'unverified') return [`${result.check}: ${result.reason.split('\n')[0]}`];
  const names = result.failures
    .toSorted((a, b) => Number(b.isNew) - Number(a.isNew))
    .map(({ name }) => headline(name, 100));
  return [`${result.check}: ${listSome(names, 3) || `exit ${result.code}`}`];
}
