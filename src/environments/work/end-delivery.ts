/** Ends a delivery. Whatever the outcome, all of its commits get a branch, landed or not. */

import { describeError, HamsterError } from '../../platform/errors.ts';
import { listSome } from '../../platform/wording.ts';
import type { ShipReport } from '../../workflows/ship/events.ts';
import type { Delivery, UnlandedWork } from '../api.ts';
import { git, mirrorOf, settleUnlanded } from '../repos/mirror.ts';
import type { DeliveryRecord } from '../store/records.ts';
import { findBranches, refOf, tasksOn } from './branches.ts';
import { sweepSnapshots } from './build.ts';
import type { WorkContext } from './context.ts';
import { Stopped } from './jobs.ts';

/** Both are masked. An interrupted ship has both: its report, and why it was stopped. */
export interface DeliveryOutcome {
  report?: ShipReport | undefined;
  error?: unknown;
}

export async function endDelivery(
  context: WorkContext,
  id: string,
  outcome: DeliveryOutcome,
): Promise<void> {
  const { store } = context;
  const record = store.delivery(id);
  const ending = await gatherWork(context, record, outcome).then(
    (work) => ({ ...work, ...verdictOn(outcome) }),
    (error) => verdictOn({ error: unnamed(id, error) }),
  );
  store.database.transaction(() => {
    store.saveDelivery({
      ...record,
      ...ending,
      report: outcome.report ?? null,
      endedAt: Date.now(),
    });
    store.jobs.remove(id);
  });
  await sweepSnapshots(context);
}

async function gatherWork(
  context: WorkContext,
  record: DeliveryRecord,
  { report }: DeliveryOutcome,
): Promise<Pick<DeliveryRecord, 'branches' | 'unlanded'>> {
  const branches = await findBranches(context, record);
  for (const { mirror, name, tip } of branches) {
    await git(mirror, ['update-ref', `refs/heads/${name}`, tip]);
  }
  const unlanded: UnlandedWork[] = [];
  for (const { name: repo, source, base, landed: start = base } of record.repos) {
    if (!start) continue;
    // With no report, it may have ended between handing a task to one repo and to the next.
    const own = branches.filter((each) => each.repo === repo).map((at) => ({ ...at, base: start }));
    const landed = report ? new Set(report.done.map(({ id }) => id)) : await tasksOn(own, record);
    const mirror = mirrorOf(context.folders, source);
    unlanded.push(...(await settleUnlanded({ repo, mirror }, record.id, landed)));
  }
  return { branches, unlanded };
}

function unnamed(id: string, cause: unknown): HamsterError {
  return new HamsterError(`Its branch could not be made. ${describeError(cause)}`, {
    hint: `The commits are in the mirror, as ${refOf(id)}.`,
  });
}

function verdictOn({ report, error }: DeliveryOutcome): Pick<Delivery, 'status' | 'problem'> {
  if (error !== undefined || !report) {
    const status = error instanceof Stopped ? 'cancelled' : 'failed';
    return { status, problem: describeError(error) };
  }
  switch (report.outcome) {
    case 'shipped':
      return { status: 'shipped', problem: null };
    case 'blocked':
      return {
        status: 'blocked',
        problem: `Blocked: ${listSome(report.blocked.map(({ id }) => id))}.`,
      };
    case 'failed':
      return { status: 'failed', problem: 'The final validation failed.' };
    case 'interrupted':
      return { status: 'failed', problem: 'It was interrupted.' };
  }
}
