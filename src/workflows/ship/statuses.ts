/** Task statuses in the user's plan: all that a ship writes to their working tree. */

import type { Task, TaskStatus } from '../../briefs/brief.ts';
import { setTaskStatus } from '../../briefs/set-status.ts';
import { explain } from '../../platform/errors.ts';
import type { Site } from './run.ts';

/** The user may have moved a file or switched branches since. That must not stop the work. */
export async function setStatuses(
  site: Site,
  tasks: readonly Task[],
  status: TaskStatus,
): Promise<void> {
  for (const task of tasks) {
    const notes = await setTaskStatus(site.planned, task, status).catch((error) => [
      `${task.id} could not be marked ${status}. ${explain(error).message}`,
    ]);
    for (const note of notes) site.reporter.notice(note);
  }
}
