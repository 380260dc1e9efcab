/** The waves that are left, given what earlier runs did. */

import type { Brief, Task } from '../../briefs/brief.ts';
import type { Wave } from '../../briefs/waves.ts';
import { planWaves } from '../../briefs/waves.ts';
import type { Journal } from './journal.ts';

export interface ScheduledWave {
  number: number;
  tasks: Wave;
  /** Set for a wave that was cut off: its first commit, and all of its tasks, landed or not. */
  begun?: { base: string; tasks: string[] };
}

export function withDone(brief: Brief, ids: ReadonlySet<string>): Brief {
  const mark = (task: Task): Task => ({
    ...task,
    status: ids.has(task.id) ? 'done' : task.status,
    subtasks: task.subtasks.map(mark),
  });
  return { ...brief, tasks: brief.tasks.map(mark) };
}

/** A wave that was cut off keeps its members. Planned afresh, later tasks would move up into it. */
export function schedule(brief: Brief, journal: Journal | undefined): ScheduledWave[] {
  const begun = journal?.openWave;
  // A wave that landed nothing has no review, and its number is free again.
  const last = begun?.number ?? journal?.all('review').at(-1)?.wave ?? 0;
  const numbered = (tasks: Wave, index: number): ScheduledWave => ({
    number: last + index + 1,
    tasks,
  });
  if (!begun) return planWaves(brief).map(numbered);

  const members = planWaves(brief)
    .flat()
    .filter(({ task }) => begun.tasks.includes(task.id));
  const ids = members.flatMap(({ task }) => [task, ...task.subtasks]).map(({ id }) => id);
  const later = planWaves(withDone(brief, new Set(ids)));
  return [{ number: last, tasks: members, begun }, ...later.map(numbered)];
}
