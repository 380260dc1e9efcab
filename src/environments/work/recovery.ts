/** Work whose process has died ends as a plain failure, with all that it had landed kept. */

import { HamsterError } from '../../platform/errors.ts';
import type { JobRecord } from '../store/records.ts';
import { endBuild } from './build.ts';
import { backendOf, type WorkContext } from './context.ts';
import { endDelivery } from './end-delivery.ts';
import { CutOff, Stopped } from './jobs.ts';

const STOP_WAIT_MS = 60_000;

/** Nearly free when there is none. */
export async function recover(context: WorkContext): Promise<void> {
  await context.jobs.adoptOrphans(async (job) => {
    // A backend that is out of reach must not keep the job alive.
    await backendOf(context, job.backend)
      .then((backend) => backend.endSandbox(job.id))
      .catch(() => {});
    const died = new CutOff('The process that ran it ended before it had finished.');
    const error = job.stop ? new Stopped(job.stop) : died;
    if (job.kind === 'build') await endBuild(context, job, { error });
    else await endDelivery(context, job.id, { error });
  });
}

/** For jobs that have been asked to stop, in whichever process. */
export async function untilEnded(context: WorkContext, asked: readonly JobRecord[]): Promise<void> {
  const { jobs, streams } = context.store;
  const deadline = performance.now() + STOP_WAIT_MS;
  for (const { id, stream, owner, kind } of asked) {
    for (await recover(context); jobs.find(id); await recover(context)) {
      if (performance.now() > deadline) {
        throw new HamsterError(`The ${kind} ${id} was asked to stop, and has not yet.`, {
          hint: `It runs in process ${Number.parseInt(owner, 10)}, which may be suspended.`,
        });
      }
      await streams.pause(stream);
    }
  }
}
