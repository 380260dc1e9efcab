/**
 * The names, ids and text of new documents. They have the fields that other tools which read
 * `.hamster/` expect.
 */

import { randomUUID } from 'node:crypto';
import { basename } from 'node:path';
import { UsageError } from '../../platform/errors.ts';
import { headline } from '../../platform/wording.ts';
import { allTasks, type Plan, splitId } from '../brief.ts';
import { NOT_ACCOUNTS } from '../plan-files.ts';
import { type BriefOutline, inNumberingOrder, type TaskOutline } from './outline.ts';
import { type FieldValue, formatValue } from './set-field.ts';

export type NewFiles = Map<string, Buffer>;

export interface TaskLocation {
  /** The brief's folder. */
  folder: string;
  briefId: string | undefined;
  parentId: string | undefined;
  entityId: string;
}

/** `idAt` gives the display id of the task with that index. */
export function renderBrief(
  outline: BriefOutline,
  folder: string,
  idAt: (index: number) => string,
): NewFiles {
  const briefId = randomUUID();
  const fields = {
    entity_type: 'brief',
    entity_id: briefId,
    title: outline.title,
    status: 'refining',
  };
  const files: NewFiles = new Map([[`${folder}/brief.md`, render(fields, outline.body)]]);
  if (outline.spec?.trim()) files.set(`${folder}/spec.md`, Buffer.from(`${outline.spec.trim()}\n`));

  const ids = new Map(inNumberingOrder(outline.tasks).map(({ id }, index) => [id, idAt(index)]));
  const displayIdOf = (id: string): string => ids.get(id) ?? id;
  const add = (task: TaskOutline, parentId?: string): string => {
    const entityId = randomUUID();
    const named = {
      ...task,
      id: displayIdOf(task.id),
      dependsOn: task.dependsOn?.map(displayIdOf),
    };
    files.set(...renderTask(named, { folder, briefId, parentId, entityId }));
    return entityId;
  };
  for (const task of outline.tasks) {
    const parentId = add(task);
    for (const subtask of task.subtasks ?? []) add(subtask, parentId);
  }
  return files;
}

/** The ids in `task` are display ids. */
export function renderTask(
  task: TaskOutline,
  place: TaskLocation,
): [path: string, content: Buffer] {
  const fields = {
    entity_type: 'task',
    entity_id: place.entityId,
    display_id: task.id,
    title: task.title,
    status: task.status ?? 'todo',
    priority: task.priority,
    brief_id: place.briefId,
    parent_task_id: place.parentId,
    depends_on: task.dependsOn?.length ? task.dependsOn : undefined,
  };
  const name = `${task.id}-${slugOf(task.title) || 'task'}.md`;
  return [`${place.folder}/tasks/${name}`, render(fields, task.body)];
}

function render(fields: Record<string, FieldValue | undefined>, body: string): Buffer {
  const all = { id: randomUUID(), ...fields, updated_at: new Date().toISOString() };
  const lines = Object.entries(all).flatMap(([name, value]) =>
    value === undefined ? [] : [`${name}: ${formatValue(value)}`],
  );
  return Buffer.from(`${['---', ...lines, '---', '', body.trim()].join('\n').trimEnd()}\n`);
}

const MAX_SLUG_LENGTH = 48;

/**
 * A slug that is safe in the name of a file or a branch. Empty if `text` has no letter or digit.
 */
export function slugOf(text: string): string {
  const plain = text.normalize('NFKD').replace(/[\u0300-\u036f'’]/g, '');
  const words =
    plain
      .normalize('NFC')
      .toLowerCase()
      .match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  const whole = [...words.join('-')];
  if (whole.length <= MAX_SLUG_LENGTH) return whole.join('');
  return whole
    .slice(0, MAX_SLUG_LENGTH)
    .join('')
    .replace(/-[^-]*$/, '');
}

export function defaultAccount(root: string): string {
  const slug = slugOf(basename(root));
  return slug === '' || NOT_ACCOUNTS.includes(slug) ? 'team' : slug;
}

export function checkKey(typed: string): string {
  if (/^[a-z][a-z\d]{0,15}$/i.test(typed)) return typed.toUpperCase();
  const hint = 'Use up to 16 letters and digits, starting with a letter, such as ACME.';
  throw new UsageError(`"${headline(typed, 40)}" cannot be the key of a task id.`, hint);
}

/** The key that most of the plan's tasks have, else one made from the account's name. */
export function usualKey({ briefs }: Plan, account: string): string {
  const uses = new Map<string, number>();
  for (const { key } of briefs.flatMap(allTasks).map(({ id }) => splitId(id))) {
    uses.set(key, (uses.get(key) ?? 0) + 1);
  }
  const [most] = [...uses].sort((a, b) => b[1] - a[1]);
  return most?.[0] ?? /[a-z]{2,6}/i.exec(account)?.[0].toUpperCase() ?? 'TASK';
}

export function nextNumber({ briefs }: Plan, key: string): number {
  const ids = briefs.flatMap(allTasks).map(({ id }) => splitId(id));
  return ids.reduce((next, id) => (id.key === key ? Math.max(next, id.number + 1) : next), 1);
}
