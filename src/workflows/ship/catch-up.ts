import type { Brief } from '../../briefs/brief.ts';
import { allTasks, isFinished } from '../../briefs/brief.ts';
import { tidyPlanFiles } from '../../briefs/write/rewrite.ts';
import { landedTasks } from './git/shipped-commits.ts';
import { sift } from './land.ts';
import type { Run } from './run.ts';
import { Shelf } from './shelf.ts';
import { setStatuses } from './statuses.ts';

/** Does what follows a task's commits, where a crash came between. `onDisk` is the brief as read. */
export async function catchUp(run: Run, onDisk: Brief): Promise<void> {
  const landed = landedTasks(run.commits);
  for (const task of run.brief.tasks.filter((task) => landed.has(task.id) && isFinished(task))) {
    const shelf = new Shelf(run, task);
    if (shelf.id) await shelf.giveUp(await sift(run, shelf.work));
  }
  const built = allTasks(onDisk).filter(({ id }) => landed.has(id));
  if (built.length === 0) return;
  await tidyPlanFiles(
    run.planned,
    built.map(({ path }) => path),
  );
  const behind = built.filter(({ status }) => status !== 'done');
  await setStatuses(run, behind, 'done');
}
