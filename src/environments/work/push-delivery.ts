import { HamsterError } from '../../platform/errors.ts';
import { openPullRequest } from '../../workflows/ship/git/pull-request.ts';
import { pushBranch } from '../../workflows/ship/git/push.ts';
import { isLive } from '../api.ts';
import { Refusal } from '../refusal.ts';
import type { DeliveryRecord } from '../store/records.ts';
import type { Site } from './site.ts';

const HINT = 'The commits are safe in the mirror. Fix the cause and push again, or fetch them.';

/** Each push is recorded as it succeeds, since a later one may fail. */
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
