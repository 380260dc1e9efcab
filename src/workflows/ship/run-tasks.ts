/** The tasks of one wave: built side by side, and landed one at a time as they finish. */

import type { Task } from '../../briefs/brief.ts';
import { isFinished } from '../../briefs/brief.ts';
import { UnholdableError } from '../../draft/disk.ts';
import { describeError } from '../../platform/errors.ts';
import { Queue } from '../../platform/queue.ts';
import type { Bench } from './build-task.ts';
import { buildTask } from './build-task.ts';
import type { BlockedTask, TaskState } from './events.ts';
import type { Footing } from './fork.ts';
import { Fork } from './fork.ts';
import { keepUnlanded } from './keep-unlanded.ts';
import { landTask } from './land-task.ts';
import { titleOf } from './names.ts';
import { introduce } from './prompts.ts';
import type { Run } from './run.ts';
import { Blocked, BlockedByChecks, note } from './run.ts';
import { Shelf } from './shelf.ts';
import { setStatuses } from './statuses.ts';

export interface Shift {
  /** What every fork starts from, however late it begins. */
  start: Footing;
  jobs: number;
  onDone(id: string): void;
  onBlocked(task: BlockedTask): void;
  /** An error that is no one task's. The others must stop too. */
  onError(error: unknown): void;
}

/** Settles only when no fork is still at work, whatever went wrong. */
export async function runTasks(run: Run, tasks: readonly Task[], shift: Shift): Promise<void> {
  const waiting = [...tasks];
  const landings = new Queue();
  const running: Promise<void>[] = [];
  // A task gives up its job once it is built: a wait to land keeps no other from starting.
  const takeTasks = async (): Promise<void> => {
    for (let task = waiting.shift(); task && !run.signal.aborted; task = waiting.shift()) {
      const taken = task;
      await new Promise<void>((freeJob) => {
        const whole = runTask(run, taken, { ...shift, landings, freeJob });
        running.push(whole.catch(shift.onError).finally(freeJob));
      });
    }
  };
  await Promise.all(Array.from({ length: shift.jobs }, takeTasks));
  await Promise.all(running);
  run.signal.throwIfAborted();
}

async function runTask(
  run: Run,
  task: Task,
  { start, landings, freeJob, onDone, onBlocked }: Shift & { landings: Queue; freeJob(): void },
): Promise<void> {
  const { id } = task;
  const enter = (state: TaskState): void => run.reporter.emit({ type: 'task', task: id, state });
  const open = [...task.subtasks.filter((subtask) => !isFinished(subtask)), task];
  enter('working');
  await setStatuses(run, [task], 'in_progress');
  const fork = await Fork.open(run, {
    name: id,
    role: 'worker',
    task: id,
    introduction: introduce(task),
  });
  const bench: Bench = { task, fork, shelf: new Shelf(run, task) };
  let hasLanded = false;
  try {
    const built = await buildTask(run, bench, start);
    enter('queued');
    freeJob();
    await landings.add(() => {
      enter('landing');
      return landTask(run, bench, built);
    }, run.signal);
    hasLanded = true;
    onDone(id);
    await setStatuses(run, open, 'done');
    enter('done');
  } catch (error) {
    if (!hasLanded) await salvage(run, bench);
    if (!(error instanceof Blocked || error instanceof UnholdableError)) throw error;
    await setStatuses(run, [task], 'todo');
    const failedChecks = error instanceof BlockedByChecks ? error.failedChecks : undefined;
    const reason = describeError(error);
    onBlocked({ id, title: titleOf(task), reason, failedChecks, draft: bench.shelf.id });
  } finally {
    await fork.close({ keep: !hasLanded });
  }
}

/** A failure here must not hide the one that ended the task. */
async function salvage(run: Run, bench: Bench): Promise<void> {
  const whose = `the unlanded work of ${bench.task.id}`;
  try {
    const left = await keepUnlanded(run, bench);
    if (left.length > 0) note(run, `Left out of ${whose}: ${left.join('; ')}.`);
  } catch (error) {
    run.reporter.notice(`Not all of ${whose} could be kept. ${describeError(error)}`);
  }
}
