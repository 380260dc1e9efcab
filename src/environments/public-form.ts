/** Records as the API gives them out. */

import type { Delivery, Environment } from './api.ts';
import { staleReasons } from './staleness.ts';
import type { DeliveryRecord, EnvironmentRecord } from './store/records.ts';

export function environmentOf(record: EnvironmentRecord): Environment {
  const { name, status, build, problem, snapshot, repos, backend, image, createdAt } = record;
  const reasons = staleReasons(record);
  return {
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

export function deliveryOf(record: DeliveryRecord): Delivery {
  const { environmentId, briefFolder, branchName, repos, ...delivery } = record;
  return { unlanded: [], ...delivery };
}
