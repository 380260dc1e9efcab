/** What can be done with an ended delivery's branches. */

import { HamsterError } from '../../platform/errors.ts';
import { askGit, runGit } from '../../platform/git.ts';
import { publish } from '../../ship/git/pull-request.ts';
import { type DeliveredBranch, isLive, type RepoDiff } from '../api.ts';
import { LIMITS } from '../inputs.ts';
import { Refusal } from '../refusal.ts';
import { UNATTENDED } from '../repos/git.ts';
import type { DeliveryRecord } from '../store/records.ts';
import { maskOf } from '../variables/masking.ts';
import type { Variables } from '../variables/paste.ts';
import { findBranches } from './end-delivery.ts';
import { type Site, variablesOf } from './site.ts';

const DIFF = ['diff-tree', '--patch', '--find-renames', '--no-color', '--no-ext-diff'];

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

/** Never by force. Each push is recorded as it succeeds, since a later one may fail. */
export async function push(
  { store }: Site,
  record: DeliveryRecord,
  { pullRequest }: { pullRequest: boolean },
): Promise<DeliveryRecord> {
  const { id, status, branches, report } = record;
  if (branches.length === 0) {
    const why = isLive(status) ? `is still ${status}` : 'changed nothing';
    throw new Refusal('conflict', `The delivery ${id} ${why}, so there is no branch to push.`);
  }
  if (pullRequest && !report) {
    const message = `The delivery ${id} ended with no report, which a pull request is written from.`;
    throw new Refusal('conflict', message, 'Retry it, or push the branch alone.');
  }
  for (const branch of branches) {
    await pushBranch(branch);
    const base = record.repos.find(({ name }) => name === branch.repo)?.branch;
    if (pullRequest && report) {
      const { tip, mirror } = branch;
      const opened = await publish(mirror, { ...report, tip }, { remote: 'origin', base });
      branch.pushed = { status: opened.status, url: opened.url, problem: opened.problem };
    }
    branch.pushed ??= { status: 'pushed', url: undefined };
    store.database.transaction(() => store.saveDelivery(record));
  }
  return store.delivery(id);
}

async function pushBranch({ mirror, name, tip, repo }: DeliveredBranch): Promise<void> {
  const args = ['push', '--', 'origin', `${tip}:refs/heads/${name}`];
  const { status, stderr } = await runGit(mirror, args, { env: UNATTENDED });
  if (status === 0) return;
  throw new HamsterError(
    `${name} could not be pushed to the source of ${repo}:\n${stderr.trim()}`,
    {
      hint: 'The commits are safe in the mirror. Fix the cause and push again, or fetch them.',
    },
  );
}
