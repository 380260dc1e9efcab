/** Records as the API gives them out. */

import { linkToOpen } from '../workflows/ship/git/pull-request-link.ts';
import type { Delivery, Environment } from './api.ts';
import { staleReasons } from './staleness.ts';
import type { DeliveryRecord, EnvironmentRecord, StoredBranch } from './store/records.ts';
import type { Store } from './store/store.ts';
import { refOf } from './work/branches.ts';

export function environmentOf(record: EnvironmentRecord): Environment {
  const { name, status, build, problem, snapshot, repos, backend, image, createdAt } = record;
  const reasons = staleReasons(record);
  return {
    id: record.id,
    revision: record.revision,
    name,
    status,
    build,
    problem,
    stale: reasons.length > 0,
    staleReasons: reasons,
    snapshot: snapshot && { id: snapshot.id, builtAt: snapshot.builtAt, commits: snapshot.commits },
    repos,
    variables: record.variables.map((variable) => variable.name),
    backend,
    image,
    createdAt,
  };
}

export function deliveryOf(store: Store, record: DeliveryRecord): Delivery {
  const { environmentId, briefFolder, branchName, repos, ...delivery } = record;
  const retriedAs = store.retryOf(record.id)?.id ?? null;
  const branches = record.branches.map((branch) => {
    const source = repos.find(({ name }) => name === branch.repo)?.source ?? '';
    return {
      ...branch,
      ref: retriedAs ? fixedRefOf(store, record, branch) : `refs/heads/${branch.name}`,
      takesPullRequests: linkToOpen(source, branch.name, undefined) !== undefined,
    };
  });
  const environmentExists = store.environments.has(environmentId);
  return { unlanded: [], ...delivery, branches, retriedAs, environmentExists };
}

/** A retry moves the branch on. The ref of the delivery that made the last commit stays there. */
function fixedRefOf(store: Store, record: DeliveryRecord, branch: StoredBranch): string {
  const inherited = record.repos.find(({ name }) => name === branch.repo)?.landed;
  if (!record.retryOf || inherited !== branch.tip) return refOf(record.id);
  return fixedRefOf(store, store.delivery(record.retryOf), branch);
}
