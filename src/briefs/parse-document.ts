/**
 * Parses one file of the plan. An error's message is a clause about the file: `it has no title`.
 */

import { posix } from 'node:path';
import * as z from 'zod';
import { HamsterError } from '../platform/errors.ts';
import { parseMarkdownFile } from '../platform/front-matter.ts';
import { headline } from '../platform/wording.ts';
import {
  BRIEF_STATUSES,
  type Brief,
  DISPLAY_ID,
  type PlanDocument,
  PRIORITIES,
  TASK_STATUSES,
  type Task,
} from './brief.ts';

export type BriefFile = PlanDocument & Pick<Brief, 'documentId' | 'status' | 'priority'>;

/** A task as its file describes it. `parent` is an entity id or a display id. */
export type TaskFile = Omit<Task, 'subtasks'> & { parent: string | undefined };

const ID_IN_NAME = /^[A-Z][A-Z\d_]*-\d{1,9}(?=[-_ .])/;

const text = z
  .string('is not plain text')
  .transform((value) => value.replace(/\s+/g, ' ').trim())
  .transform((value) => (/^(?:null|~|)$/i.test(value) ? undefined : value))
  .optional();

const uuid = text.transform((value) => value?.toLowerCase());

const displayId = z
  .string('is not plain text')
  .transform((value) => value.trim().toUpperCase())
  .pipe(
    z.string().regex(DISPLAY_ID, {
      error: ({ input }) => `has "${headline(String(input), 40)}" in place of an id such as ACME-7`,
    }),
  );

const idList = z
  .union([z.array(z.string()), text.transform(splitList)], 'is not a list of ids')
  .pipe(z.array(displayId));

const documentFields = z.object({ title: text, entity_id: uuid });
const briefFields = documentFields.extend({
  id: uuid,
  status: oneOf(BRIEF_STATUSES),
  priority: oneOf(PRIORITIES),
});
const taskFields = documentFields.extend({
  display_id: text.pipe(displayId.optional()),
  status: oneOf(TASK_STATUSES),
  priority: oneOf(PRIORITIES),
  parent_task_id: uuid,
  depends_on: idList.default([]),
});

export function parseDocument(path: string, content: Buffer): PlanDocument {
  const { fields, body } = parseWith(documentFields, content);
  const title = fields.title ?? headingOf(body) ?? posix.parse(path).name;
  return { path, title, body, entityId: fields.entity_id };
}

export function parseBriefFile(path: string, content: Buffer): BriefFile {
  const { fields, body } = parseWith(briefFields, content);
  const { entity_id: entityId, id: documentId, status, priority } = fields;
  return { path, title: titleOf(fields, body), body, entityId, documentId, status, priority };
}

export function parseTaskFile(path: string, content: Buffer): TaskFile {
  const { fields, body, names } = parseWith(taskFields, content);
  const id = fields.display_id ?? ID_IN_NAME.exec(posix.basename(path).toUpperCase())?.[0];
  if (!id) throw new HamsterError('it has no display_id, such as ACME-7');
  // If a misspelt `depends_on` were ignored, the task would start too early.
  const misspelt = names.find(
    (name) => /^depend/.test(name) && normalizeName(name) !== 'dependson',
  );
  if (misspelt) throw new HamsterError(`its field ${misspelt} should be called depends_on`);
  return {
    path,
    id,
    title: titleOf(fields, body).replace(/ - Notes$/i, ''),
    body,
    entityId: fields.entity_id,
    status: fields.status ?? 'todo',
    priority: fields.priority,
    dependsOn: [...new Set(fields.depends_on)],
    parent: fields.parent_task_id,
  };
}

function parseWith<Schema extends z.ZodObject>(
  schema: Schema,
  content: Buffer,
): { fields: z.output<Schema>; body: string; names: string[] } {
  const { fields, body } = parseMarkdownFile(content);
  const typed = new Map(
    Object.entries(fields).map(([name, value]) => [normalizeName(name), value]),
  );
  const known = Object.keys(schema.shape).map((name) => [
    name,
    typed.get(normalizeName(name)) ?? undefined,
  ]);
  const parsed = schema.safeParse(Object.fromEntries(known));
  if (parsed.success) return { fields: parsed.data, body, names: Object.keys(fields) };
  const clauses = parsed.error.issues.map(
    ({ path, message }) => `its ${String(path[0])} ${message}`,
  );
  throw new HamsterError(clauses.join('; '));
}

/**
 * Drops case and separators, so that `Depends on`, `depends-on` and `dependsOn` all match
 * `depends_on`.
 */
export function normalizeName(name: string): string {
  return name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s_-]/g, '');
}

function oneOf<T extends string>(choices: readonly T[]): z.ZodType<T | undefined> {
  return text.transform((value, context) => {
    const choice = choices.find(
      (candidate) => normalizeName(candidate) === normalizeName(value ?? ''),
    );
    if (value === undefined || choice) return choice;
    context.addIssue(`is "${headline(value, 40)}", and must be one of ${choices.join(', ')}`);
    return z.NEVER;
  });
}

function splitList(typed = ''): string[] {
  const items = typed.replace(/^\[(.*)\]$/, '$1').split(/[\s,;"']+/);
  return items.filter(Boolean);
}

function titleOf({ title }: { title?: string | undefined }, body: string): string {
  const found = title ?? headingOf(body);
  if (found) return found;
  throw new HamsterError('it has no title, in its front matter or as a first heading');
}

function headingOf(body: string): string | undefined {
  return /^#{1,6}[^\S\n]+(\S.*)/.exec(body)?.[1]?.trim();
}
