/** A brief before it has files or display ids: what a model proposes, or an import finds. */

import { HamsterError } from '../../platform/errors.ts';
import { count, headline } from '../../platform/wording.ts';
import type { Priority, Task, TaskStatus } from '../brief.ts';
import { findCycle } from '../dependencies.ts';

const MAX_TASKS = 5000;

export interface TaskOutline {
  /** Any name that is unique in the outline. `dependsOn` holds such names. */
  id: string;
  title: string;
  body: string;
  status?: TaskStatus | undefined;
  priority?: Priority | undefined;
  dependsOn?: string[] | undefined;
  subtasks?: TaskOutline[] | undefined;
}

export interface BriefOutline {
  title: string;
  body: string;
  spec?: string | undefined;
  tasks: TaskOutline[];
}

export interface ImportedBrief {
  outline: BriefOutline;
  /** What could not be imported. */
  notes: string[];
}

/** Parents first, so that in a new plan the seventh task gets the number 7. */
export function inNumberingOrder(tasks: readonly TaskOutline[]): TaskOutline[] {
  return [...tasks, ...tasks.flatMap(({ subtasks = [] }) => subtasks)];
}

/** Throws if the outline is invalid. The message is a clause, and uses the outline's own ids. */
export function checkOutline({ title, tasks }: BriefOutline): void {
  const all = inNumberingOrder(tasks);
  if (title.trim() === '') throw new HamsterError('it has no title');
  if (all.length > MAX_TASKS) throw new HamsterError(`it has over ${count(MAX_TASKS, 'task')}`);

  const ids = new Set<string>();
  for (const { id, title } of all) {
    if (ids.has(id)) throw new HamsterError(`two tasks have the id ${headline(id)}`);
    if (title.trim() === '') throw new HamsterError(`task ${headline(id)} has no title`);
    ids.add(id);
  }
  for (const { id, dependsOn = [] } of all) {
    const unknown = dependsOn.find((other) => !ids.has(other));
    if (unknown === undefined) continue;
    throw new HamsterError(`task ${id} depends on ${headline(unknown)}, and no task has that id`);
  }
  const [cycle] = findCycle(tasks.map(asTask));
  if (cycle) throw new HamsterError(cycle.message);
}

function asTask(outline: TaskOutline): Task {
  const { id, title, body, priority, status = 'todo', dependsOn = [], subtasks = [] } = outline;
  const document = { path: '', title, body, entityId: undefined };
  return { ...document, id, status, priority, dependsOn, subtasks: subtasks.map(asTask) };
}
