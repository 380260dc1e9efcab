/** The plan that a team keeps in `.hamster/`, as plain data. Paths are relative to the project. */

import { HamsterError } from '../platform/errors.ts';
import { printableLine } from '../platform/printable.ts';
import { count } from '../platform/wording.ts';

export const BRIEF_STATUSES = [
  'draft',
  'refining',
  'aligned',
  'delivering',
  'delivered',
  'done',
  'archived',
] as const;
export const TASK_STATUSES = ['todo', 'in_progress', 'done'] as const;
export const PRIORITIES = ['low', 'medium', 'high', 'urgent'] as const;
export const DISPLAY_ID = /^[A-Z][A-Z\d_]*(?:-[A-Z][A-Z\d_]*)*-\d{1,9}$/;

export type BriefStatus = (typeof BRIEF_STATUSES)[number];
export type TaskStatus = (typeof TASK_STATUSES)[number];
export type Priority = (typeof PRIORITIES)[number];

/** One Markdown file of the plan. */
export interface PlanDocument {
  path: string;
  title: string;
  body: string;
  /** The UUID that other documents refer to. */
  entityId: string | undefined;
}

export interface Task extends PlanDocument {
  /** The display id, in capitals: `ACME-7`. */
  id: string;
  status: TaskStatus;
  priority: Priority | undefined;
  /** Display ids. */
  dependsOn: string[];
  /** In the order in which they run. A subtask has none. */
  subtasks: Task[];
}

/** What is wrong with one file. The message is a clause: `it has no title`. */
export interface PlanProblem {
  path: string;
  message: string;
}

export interface Brief extends PlanDocument {
  slug: string;
  folder: string;
  /** The document's own UUID, which a URL may hold in place of the entity's. */
  documentId: string | undefined;
  status: BriefStatus | undefined;
  priority: Priority | undefined;
  spec: PlanDocument | undefined;
  /** The parent tasks, in order of id. */
  tasks: Task[];
  /**
   * A brief that has problems must not be planned or shipped, since some of its tasks may be
   * missing.
   */
  problems: PlanProblem[];
  /** Its dependencies on unfinished tasks of other briefs. */
  waitsFor: PlanProblem[];
}

export interface Plan {
  /** The folder under `.hamster/` in which new briefs belong, if there is one yet. */
  account: string | undefined;
  briefs: Brief[];
  blueprints: PlanDocument[];
  methods: PlanDocument[];
  /** The problems that belong to no single brief. */
  problems: PlanProblem[];
}

/** All parents and subtasks, each parent before its subtasks. */
export function allTasks({ tasks }: Pick<Brief, 'tasks'>): Task[] {
  return tasks.flatMap((task) => [task, ...task.subtasks]);
}

export function isFinished(task: Task): boolean {
  return task.status === 'done' && task.subtasks.every(isFinished);
}

/** Why the brief cannot be shipped, as a clause. Undefined when it is actionable. */
export function whyNotActionable({ status, tasks }: Brief): string | undefined {
  const isOpen = !status || ['refining', 'aligned', 'delivering'].includes(status);
  if (!isOpen) return `its status is ${status}`;
  if (tasks.length === 0) return 'it has no tasks';
  return tasks.every(isFinished) ? 'all of its tasks are done' : undefined;
}

export function isActionable(brief: Brief): boolean {
  return whyNotActionable(brief) === undefined;
}

/** `ACME-7` is key `ACME`, number 7. */
export function splitId(id: string): { key: string; number: number } {
  const dash = id.lastIndexOf('-');
  return { key: id.slice(0, dash), number: Number(id.slice(dash + 1)) };
}

/** `ACME-9` comes before `ACME-10`. */
export function byId(a: Pick<Task, 'id'>, b: Pick<Task, 'id'>): number {
  const [first, second] = [splitId(a.id), splitId(b.id)];
  if (first.key === second.key) return first.number - second.number;
  return first.key < second.key ? -1 : 1;
}

const MOST_SHOWN = 20;

export function allProblems({ problems, briefs }: Plan): PlanProblem[] {
  return [...problems, ...briefs.flatMap((brief) => brief.problems)];
}

/** One problem on each line, with its file. */
export function describeProblems(problems: readonly PlanProblem[]): string {
  const lines = problems.slice(0, MOST_SHOWN).map(({ path, message }) => `${path}: ${message}.`);
  if (problems.length > MOST_SHOWN) lines.push(`And ${problems.length - MOST_SHOWN} more.`);
  return lines.map(printableLine).join('\n');
}

/** Throws an error that lists the problems, if there are any. */
export function refuseProblems(problems: readonly PlanProblem[]): void {
  if (problems.length === 0) return;
  const heading = `The plan has ${count(problems.length, 'problem')}:`;
  throw new HamsterError(`${heading}\n${describeProblems(problems)}`, {
    hint: `Fix ${problems.length === 1 ? 'that file' : 'those files'}, then try again.`,
  });
}
