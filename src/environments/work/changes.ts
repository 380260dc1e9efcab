/** What a delivery's branches change. */

import { askGit } from '../../platform/git.ts';
import type { RepoDiff } from '../api.ts';
import { LIMITS } from '../inputs.ts';
import type { DeliveryRecord } from '../store/records.ts';
import { maskOf } from '../variables/masking.ts';
import type { Variables } from '../variables/paste.ts';
import { findBranches } from './branches.ts';
import { type Site, variablesOf } from './site.ts';

const DIFF = [
  '-c',
  'core.quotePath=false',
  'diff-tree',
  '--patch',
  '--find-renames',
  '--no-color',
  '--no-ext-diff',
];

/** For a live delivery, of what has landed so far. */
export async function diffOf(site: Site, record: DeliveryRecord): Promise<RepoDiff[]> {
  const environment = site.store.environments.find(record.environmentId);
  const mask = maskOf(environment ? await variablesOf(site, environment) : {});
  const diffs: RepoDiff[] = [];
  for (const { repo, mirror, base, tip } of await findBranches(site, record)) {
    const whole = Buffer.from(mask.apply((await askGit(mirror, [...DIFF, base, tip])).toString()));
    const patch = whole.subarray(0, LIMITS.textBytes).toString();
    diffs.push({ repo, branch: record.branchName, patch, isCut: whole.length > LIMITS.textBytes });
  }
  return diffs;
}

/** The names of those variables whose values any commit adds, even if a later one removes them. */
export async function findCommitted(
  site: Site,
  record: DeliveryRecord,
  variables: Variables,
): Promise<string[]> {
  if (Object.keys(variables).length === 0) return [];
  const added: string[][] = [];
  for (const { mirror, base, tip } of await findBranches(site, record)) {
    const input = await askGit(mirror, ['rev-list', `${base}..${tip}`]);
    const patches = await askGit(mirror, [...DIFF, '--text', '--stdin'], { input });
    const lines = patches.toString().split('\n');
    added.push(lines.filter((line) => line.startsWith('+')));
  }
  return maskOf(variables).namesIn(added.flat().join('\n'));
}
