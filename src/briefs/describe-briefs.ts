/** Describes briefs as text for people, and as JSON for scripts. */

import { printableLine } from '../platform/printable.ts';
import { headline } from '../platform/wording.ts';
import { allTasks, type Brief, isActionable, type PlanDocument, type Task } from './brief.ts';

const MARKS = { todo: '[ ]', in_progress: '[~]', done: '[x]' };

export function describeBriefs(briefs: readonly Brief[]): string {
  const rows = briefs.map((brief) => {
    const { done, total } = progressOf(brief);
    const status = brief.problems.length > 0 ? 'broken' : (brief.status ?? '-');
    return [brief.slug, status, `${done}/${total}`, headline(brief.title)].map(printableLine);
  });
  const table = [['Brief', 'Status', 'Done', 'Title'], ...rows];
  const widths = [0, 1, 2].map((at) => Math.max(...table.map((row) => row[at]?.length ?? 0)));
  return table
    .map((row) => row.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join('  '))
    .join('\n');
}

export function describeBrief(brief: Brief): string {
  const { done, total } = progressOf(brief);
  const facts = [brief.status, brief.priority && `${brief.priority} priority`];
  const head = [
    brief.title,
    [...facts, `${done} of ${total} done`].filter(Boolean).join(', '),
    brief.path,
    ...(brief.spec ? [brief.spec.path] : []),
  ];
  const parts = [head.map(printableLine).join('\n'), brief.body, describeTasks(brief)];
  return parts.filter(Boolean).join('\n\n');
}

export function describeTasks({ tasks }: Brief): string {
  const lineOf = ({ status, id, title, dependsOn }: Task): string => {
    const needs = dependsOn.length > 0 ? `  (depends on ${dependsOn.join(', ')})` : '';
    return printableLine(`${MARKS[status]} ${id}  ${title}${needs}`);
  };
  return tasks
    .flatMap((task) => [lineOf(task), ...task.subtasks.map((sub) => `    ${lineOf(sub)}`)])
    .join('\n');
}

export function briefSummaryJson(brief: Brief): object {
  const { slug, title, path, entityId, status, priority, problems } = brief;
  return {
    slug,
    title,
    path,
    entityId: entityId ?? null,
    status: status ?? null,
    priority: priority ?? null,
    actionable: isActionable(brief) && problems.length === 0 && brief.waitsFor.length === 0,
    progress: progressOf(brief),
    problems,
  };
}

export function briefJson(brief: Brief): object {
  const { body, spec, tasks } = brief;
  const specJson = spec ? documentJson(spec) : null;
  return { ...briefSummaryJson(brief), body, spec: specJson, tasks: tasks.map(taskJson) };
}

export function taskJson(task: Task): object {
  const { id, status, priority = null, dependsOn, subtasks } = task;
  return {
    id,
    ...documentJson(task),
    status,
    priority,
    dependsOn,
    subtasks: subtasks.map(taskJson),
  };
}

function documentJson({ title, path, body }: PlanDocument): object {
  return { title, path, body };
}

function progressOf(brief: Brief): { done: number; total: number } {
  const tasks = allTasks(brief);
  return { done: tasks.filter(({ status }) => status === 'done').length, total: tasks.length };
}
