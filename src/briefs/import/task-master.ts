/** Task Master's `tasks.json`: tasks by tag, or in older files at the top. */

import * as z from 'zod';
import { HamsterError } from '../../platform/errors.ts';
import { headline, listSome } from '../../platform/wording.ts';
import type { Priority, TaskStatus } from '../brief.ts';
import { normalizeName } from '../parse-document.ts';
import type { ImportedBrief, TaskOutline } from '../write/outline.ts';

const STATUSES: Record<string, TaskStatus | 'left-out'> = {
  pending: 'todo',
  todo: 'todo',
  blocked: 'todo',
  inprogress: 'in_progress',
  review: 'in_progress',
  done: 'done',
  completed: 'done',
  deferred: 'left-out',
  cancelled: 'left-out',
  canceled: 'left-out',
};
const PRIORITIES: Record<string, Priority> = {
  low: 'low',
  medium: 'medium',
  high: 'high',
  urgent: 'urgent',
  critical: 'urgent',
};

const id = z
  .union([z.number(), z.string()], 'an id is a number or a string')
  .transform((value) => String(value).trim());
const prose = z.string().nullish();
const subtaskSchema = z.object({
  id,
  title: z.string(),
  description: prose,
  details: prose,
  testStrategy: prose,
  status: wordOf(STATUSES),
  priority: wordOf(PRIORITIES),
  dependencies: z.array(id).nullish(),
});
const tagSchema = z.object({
  tasks: z.array(subtaskSchema.extend({ subtasks: z.array(subtaskSchema).nullish() })),
  metadata: z.object({ description: prose, projectName: prose }).nullish(),
});

type TaskMasterSubtask = z.infer<typeof subtaskSchema>;
type TaskMasterTask = z.infer<typeof tagSchema>['tasks'][number];

export interface TagChoice {
  /** The one that the user named. */
  tag: string | undefined;
  /** The one that Task Master is working in. */
  currentTag: string | undefined;
}

export function readTaskMaster(
  json: unknown,
  choice: TagChoice,
  fallbackTitle: string,
): ImportedBrief {
  const { tag, value, others } = chooseTag(json, choice);
  const parsed = tagSchema.safeParse(value);
  if (!parsed.success) {
    const [{ path = [], message = '' } = {}] = parsed.error.issues;
    throw new HamsterError(`${z.core.toDotPath([tag, ...path])} is wrong (${message})`);
  }
  const { tasks, metadata } = parsed.data;
  const leftOut = new Set(tasks.flatMap(leftOutOf));
  const kept = tasks.filter(({ id }) => !leftOut.has(id)).map((task) => parentOf(task, leftOut));
  if (kept.length === 0) throw new HamsterError(`its tag ${tag} has no tasks to import`);

  const notes = [
    leftOut.size > 0 &&
      `Left out as deferred or cancelled, with any dependency on them: ${listSome([...leftOut], 20)}.`,
    others.length > 0 && `This is the tag ${tag}. --tag imports another: ${listSome(others)}.`,
  ].filter((note) => note !== false);
  const title = tag === 'master' ? metadata?.projectName || fallbackTitle : tag;
  return { outline: { title, body: metadata?.description ?? '', tasks: kept }, notes };
}

function chooseTag(
  json: unknown,
  { tag: named, currentTag }: TagChoice,
): { tag: string; value: unknown; others: string[] } {
  const hasTasks = (value: unknown): boolean =>
    z.object({ tasks: z.array(z.unknown()) }).safeParse(value).success;
  const entries = Object.entries(hasTasks(json) ? { master: json } : (json ?? {}));
  const tags = new Map(entries.filter(([, value]) => hasTasks(value)));
  const names = [...tags.keys()];
  if (names.length === 0) throw new HamsterError('it has no list called "tasks"');

  const wanted = named
    ? [named]
    : [currentTag, 'master', names.length === 1 ? names[0] : undefined];
  const tag = wanted.find((name) => name !== undefined && tags.has(name));
  if (tag) return { tag, value: tags.get(tag), others: names.filter((name) => name !== tag) };
  throw new HamsterError(`it has no tag ${headline(named ?? 'master')}`, {
    hint: `Name one with --tag: ${listSome(names, 20)}.`,
  });
}

function leftOutOf({ id, status, subtasks }: TaskMasterTask): string[] {
  const own = (subtasks ?? []).filter((sub) => [status, sub.status].includes('left-out'));
  return [...(status === 'left-out' ? [id] : []), ...own.map((sub) => fullId(id, sub.id))];
}

function parentOf(parent: TaskMasterTask, leftOut: Set<string>): TaskOutline {
  const isKept = (id: string): boolean => !leftOut.has(id);
  const siblings = new Set(parent.subtasks?.map(({ id }) => id));
  const subtasks = (parent.subtasks ?? []).map((subtask) => {
    // In a subtask, a plain id means a sibling if there is one.
    const needs = subtask.dependencies?.map((id) =>
      siblings.has(id) && id !== subtask.id ? fullId(parent.id, id) : id,
    );
    // Task Master lets a parent be done while its subtasks are open. Hamster would build those, so
    // they are marked done.
    const status = parent.status === 'done' ? 'done' : subtask.status;
    const id = fullId(parent.id, subtask.id);
    return { ...outlineOf({ ...subtask, status }), id, dependsOn: needs?.filter(isKept) };
  });
  const dependsOn = parent.dependencies?.filter(isKept);
  return { ...outlineOf(parent), dependsOn, subtasks: subtasks.filter(({ id }) => isKept(id)) };
}

function fullId(parent: string, id: string): string {
  return id.includes('.') ? id : `${parent}.${id}`;
}

function outlineOf(task: TaskMasterSubtask): TaskOutline {
  const { id, title, description, details, testStrategy, status, priority } = task;
  const parts = [
    description,
    details && `## Details\n\n${details}`,
    testStrategy && `## Test strategy\n\n${testStrategy}`,
  ];
  const body = parts.filter(Boolean).join('\n\n');
  return { id, title, body, priority, status: status === 'left-out' ? undefined : status };
}

function wordOf<T>(meanings: Record<string, T>): z.ZodType<T | undefined> {
  return prose.transform((word, context) => {
    if (!word) return undefined;
    if (Object.hasOwn(meanings, normalizeName(word))) return meanings[normalizeName(word)];
    context.addIssue(`Task Master has no "${headline(word, 40)}"`);
    return z.NEVER;
  });
}
