/** What a delivery has landed, as its mirrors have it. */

import { landedTasks, readShippedCommits } from '../../workflows/ship/git/shipped-commits.ts';
import { readRef } from '../repos/git.ts';
import { mirrorOf } from '../repos/mirror.ts';
import type { DeliveryRecord, StoredBranch } from '../store/records.ts';
import type { Site } from './site.ts';

export const refOf = (id: string): string => `refs/deliveries/${id}`;

/** What has been handed back so far, by it or by the delivery that it goes on from. */
export async function findBranches(
  { folders }: Site,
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
