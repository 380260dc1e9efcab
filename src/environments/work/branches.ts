/** A delivery's branches in its mirrors: what they hold, their diff, and their push. */

import { HamsterError } from '../../platform/errors.ts';
import { askGit } from '../../platform/git.ts';
import { pushBranch } from '../../workflows/pull-request.ts';
import { landedTasks, readShippedCommits } from '../../workflows/ship/commit-messages.ts';
import { openPullRequest } from '../../workflows/ship/pull-request.ts';
import { isLive, type RepoDiff } from '../api.ts';
import { LIMITS } from '../inputs.ts';
import { Refusal } from '../refusal.ts';
import { mirrorOf, readRef } from '../repos/mirror.ts';
import type { DeliveryRecord, StoredBranch } from '../store/records.ts';
import { maskOf } from '../variables/masking.ts';
import type { VariableValues } from '../variables/paste.ts';
import { variablesOf, type WorkContext } from './context.ts';

export const refOf = (id: string): string => `refs/deliveries/${id}`;

/** What has been handed back so far, by it or by the delivery that it goes on from. */
export async function findBranches(
  { folders }: WorkContext,
  record: DeliveryRecord,
): Promise<StoredBranch[]> {
  const { id, branchName: name } = record;
  const branches: StoredBranch[] = [];
  for (const { name: repo, source, base, landed } of record.repos) {
    const mirror = mirrorOf(folders, source);
    const tip = (await readRef(mirror, refOf(id))) ?? landed;
    if (!base || !tip || tip === base) continue;
    branches.push({ repo, name, base, tip, mirror, pushed: null });
  }
  return branches;
}

export async function tasksOn(
  branches: readonly StoredBranch[],
  { brief }: DeliveryRecord,
): Promise<Set<string>> {
  const logs = branches.map((branch) => readShippedCommits(branch.mirror, brief, branch));
  return landedTasks((await Promise.all(logs)).flat());
}

// What a delivery's branches change.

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
export async function diffOf(context: WorkContext, record: DeliveryRecord): Promise<RepoDiff[]> {
  const environment = context.store.environments.find(record.environmentId);
  const mask = maskOf(environment ? await variablesOf(context, environment) : {});
  const diffs: RepoDiff[] = [];
  for (const { repo, mirror, base, tip } of await findBranches(context, record)) {
    const whole = Buffer.from(mask.apply((await askGit(mirror, [...DIFF, base, tip])).toString()));
    const patch = whole.subarray(0, LIMITS.textBytes).toString();
    diffs.push({ repo, branch: record.branchName, patch, isCut: whole.length > LIMITS.textBytes });
  }
  return diffs;
}

/** The names of those variables whose values any commit adds, even if a later one removes them. */
export async function findCommitted(
  context: WorkContext,
  record: DeliveryRecord,
  variables: VariableValues,
): Promise<string[]> {
  if (Object.keys(variables).length === 0) return [];
  const added: string[][] = [];
  for (const { mirror, base, tip } of await findBranches(context, record)) {
    const input = await askGit(mirror, ['rev-list', `${base}..${tip}`]);
    const patches = await askGit(mirror, [...DIFF, '--text', '--stdin'], { input });
    const lines = patches.toString().split('\n');
    added.push(lines.filter((line) => line.startsWith('+')));
  }
  return maskOf(variables).namesIn(added.flat().join('\n'));
}

const HINT = 'The commits are safe in the mirror. Fix the cause and push again, or fetch them.';

/** Each push is recorded as it succeeds, since a later one may fail. */
export async function push(
  { store }: WorkContext,
  record: DeliveryRecord,
  { pullRequest }: { pullRequest: boolean },
): Promise<DeliveryRecord> {
  const { id, status, branches, report } = record;
  if (branches.length === 0) {
    const why = isLive(status) ? `is still ${status}` : 'changed nothing';
    throw new Refusal('conflict', `The delivery ${id} ${why}, so there is no branch to push.`);
  }
  const retry = store.retryOf(id);
  if (retry) {
    const message = `The delivery ${id} has been retried, and its branch goes on in ${retry.id}.`;
    throw new Refusal('conflict', message, 'Push that one.');
  }
  if (pullRequest && !report) {
    const message = `The delivery ${id} ended with no report, which a pull request is written from.`;
    throw new Refusal('conflict', message, 'Retry it, or push the branch alone.');
  }
  for (const branch of branches) {
    const { repo, mirror, name, tip } = branch;
    const wording = { place: `the source of ${repo}`, hint: HINT };
    await pushBranch(mirror, { remote: 'origin', branch: name, tip }, wording).catch((error) => {
      throw error instanceof HamsterError
        ? new Refusal('conflict', error.message, error.hint)
        : error;
    });
    const base = record.repos.find((each) => each.name === repo)?.branch;
    if (pullRequest && report) {
      const opened = await openPullRequest(mirror, { ...report, tip }, { remote: 'origin', base });
      branch.pushed = { status: opened.status, url: opened.url, problem: opened.problem };
    }
    branch.pushed ??= { status: 'pushed', url: undefined };
    store.database.transaction(() => store.saveDelivery(record));
  }
  return store.delivery(id);
}
