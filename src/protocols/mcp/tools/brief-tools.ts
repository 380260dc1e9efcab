/** Briefs and tasks. These need a project alone, with no draft or model, so any server can mount them. */

import * as z from 'zod';
import {
  allTasks,
  BRIEF_STATUSES,
  type Brief,
  type PlanDocument,
  PRIORITIES,
  refuseProblems,
  TASK_STATUSES,
  type Task,
} from '../../../briefs/brief.ts';
import { chooseBrief } from '../../../briefs/choose-brief.ts';
import { briefJson, briefSummaryJson, taskJson } from '../../../briefs/describe-briefs.ts';
import { readPlan } from '../../../briefs/read-plan.ts';
import { planWaves, wavesJson } from '../../../briefs/waves.ts';
import { addTask, updateBrief, updateTask } from '../../../briefs/write/change-brief.ts';
import { createBrief } from '../../../briefs/write/create-brief.ts';
import type { BriefOutline } from '../../../briefs/write/outline.ts';
import type { Project } from '../../../draft/project.ts';
import { describePlan } from '../../../operations/briefs.ts';
import { UsageError } from '../../../platform/errors.ts';
import { headline, listSome } from '../../../platform/wording.ts';
import { PAGE_SIZE, type ServedTool, serveTool } from '../served-tool.ts';

export type OpenProject = () => Promise<Project>;

const WRITES = 'It writes under .hamster/ at once, not in a draft.';
const taskParameter = z.string().describe('its id, such as ACME-7');

export function briefTools(openProject: OpenProject): ServedTool[] {
  return [...readingTools(openProject), ...writingTools(openProject)];
}

function readingTools(openProject: OpenProject): ServedTool[] {
  return [
    serveTool({
      name: 'list_briefs',
      description:
        "The project's briefs, with status and progress, and its blueprints and methods.",
      reach: 'reads',
      parameters: {},
      async run() {
        const { briefs, blueprints, methods, problems } = readPlan((await openProject()).root);
        const named = (list: typeof methods): object[] =>
          list.map(({ title, path }) => ({ title, path }));
        const others = { blueprints: named(blueprints), methods: named(methods), problems };
        return { data: { briefs: briefs.map(briefSummaryJson), ...others } };
      },
    }),
    serveTool({
      name: 'read_brief',
      description: "A brief with its spec and tasks. A long one comes without its tasks' bodies.",
      reach: 'reads',
      parameters: { brief: briefParameter },
      run: async ({ brief }) => ({ data: withinPage(findBrief(await openProject(), brief)) }),
    }),
    serveTool({
      name: 'read_task',
      description: 'One task of a brief, with its subtasks.',
      reach: 'reads',
      parameters: { brief: briefParameter, task: taskParameter },
      run: async ({ brief, task }) => ({
        data: taskJson(findTask(findBrief(await openProject(), brief), task)),
      }),
    }),
    serveTool({
      name: 'plan_brief',
      description: "The waves in which a brief's tasks would be built, and why in that order.",
      reach: 'reads',
      parameters: { brief: briefParameter },
      async run({ brief }) {
        const found = findBrief(await openProject(), brief);
        refuseProblems(found.problems);
        return describePlan(found);
      },
    }),
  ];
}

function writingTools(openProject: OpenProject): ServedTool[] {
  return [
    serveTool({
      name: 'create_brief',
      description: `Write a new brief with its tasks. It never replaces one. ${WRITES}`,
      reach: 'writes',
      parameters: newBrief,
      async run({ key, ...given }) {
        const brief = await createBrief(await openProject(), outlineOf(given), { key });
        return { data: { ...briefSummaryJson(brief), waves: wavesJson(planWaves(brief)) } };
      },
    }),
    serveTool({
      name: 'update_brief',
      description: `Change a brief's fields, or a piece of its body. ${WRITES}`,
      reach: 'writes',
      parameters: { brief: briefParameter, ...briefChanges },
      async run({ brief: name, ...given }) {
        const project = await openProject();
        const brief = findBrief(project, name);
        const notes: string[] = [];
        const updated = await updateBrief(project, brief, changesTo(brief, given), notes);
        return { data: { ...briefSummaryJson(updated), body: updated.body, notes } };
      },
    }),
    serveTool({
      name: 'create_task',
      description: `Add a task or a subtask to a brief. ${WRITES}`,
      reach: 'writes',
      parameters: { brief: briefParameter, ...newTask },
      async run({ brief, depends_on: dependsOn, ...task }) {
        const project = await openProject();
        const added = await addTask(project, findBrief(project, brief), { ...task, dependsOn });
        return { data: taskJson(added) };
      },
    }),
    serveTool({
      name: 'update_task',
      description: `Change a task's fields, or a piece of its body. ${WRITES}`,
      reach: 'writes',
      parameters: { brief: briefParameter, task: taskParameter, ...taskChanges },
      async run({ brief: name, task: id, depends_on: dependsOn, ...given }) {
        const project = await openProject();
        const brief = findBrief(project, name);
        const task = findTask(brief, id);
        const changes = changesTo(task, { ...given, dependsOn });
        const notes: string[] = [];
        const updated = await updateTask(project, brief, task, changes, notes);
        return { data: { ...taskJson(updated), notes } };
      },
    }),
  ];
}

function withinPage(brief: Brief): object {
  const whole = briefJson(brief);
  if (JSON.stringify(whole).length <= PAGE_SIZE) return whole;
  const outline = ({ id, title, status, dependsOn, subtasks }: Task): object => {
    return { id, title, status, dependsOn, subtasks: subtasks.map(outline) };
  };
  return { ...whole, tasks: brief.tasks.map(outline), note: "read_task gives a task's body." };
}

function findTask(brief: Brief, typed: string): Task {
  const tasks = allTasks(brief);
  const task = tasks.find(({ id }) => id === typed.trim().toUpperCase());
  if (task) return task;
  refuseProblems(brief.problems);
  const ids = tasks.map(({ id }) => id);
  throw new UsageError(
    `The brief ${brief.slug} has no task "${headline(typed)}".`,
    `Its tasks are: ${listSome(ids, 30) || 'none'}.`,
  );
}

const titleParameter = z.string().trim().min(1);
const bodyParameter = z.string().describe('Markdown');
const priorityParameter = z.enum(PRIORITIES).optional();
const taskIds = z.array(z.string()).optional().describe('task ids, such as ACME-7');

const newBrief = {
  title: titleParameter,
  body: bodyParameter.describe(
    'the problem, the goal, what is out of scope, and how to tell it is done',
  ),
  spec: z.string().optional().describe('names and interfaces that several tasks share'),
  key: z.string().optional().describe("the ACME of ACME-7; by default, the plan's usual one"),
  tasks: z.array(
    z.strictObject({
      title: titleParameter,
      body: bodyParameter.describe(
        'what to build, how to test it, and the path of each file to change',
      ),
      priority: priorityParameter,
      depends_on: z.array(z.coerce.number()).optional().describe('places in this list, from 1'),
      subtasks: z.array(z.strictObject({ title: titleParameter, body: bodyParameter })).optional(),
    }),
  ),
};

const newTask = {
  title: titleParameter,
  body: bodyParameter,
  priority: priorityParameter,
  depends_on: taskIds,
  parent: z.string().optional().describe('the id of the task whose subtask it is'),
};

const sharedChanges = {
  title: titleParameter.optional(),
  priority: priorityParameter,
  target_text: z.string().optional().describe('a piece of the body, exactly; without it, appends'),
  replacement_text: z.string().optional(),
};

const briefChanges = { ...sharedChanges, status: z.enum(BRIEF_STATUSES).optional() };

const taskChanges = {
  ...sharedChanges,
  status: z.enum(TASK_STATUSES).optional(),
  depends_on: taskIds,
};

export function outlineOf({
  tasks,
  ...brief
}: z.infer<z.ZodObject<typeof newBrief>>): BriefOutline {
  return {
    ...brief,
    tasks: tasks.map(({ depends_on, subtasks, ...task }, index) => ({
      ...task,
      id: String(index + 1),
      dependsOn: depends_on?.map(String),
      subtasks: subtasks?.map((subtask, at) => ({ ...subtask, id: `${index + 1}.${at + 1}` })),
    })),
  };
}

interface BodyPatch {
  target_text?: string | undefined;
  replacement_text?: string | undefined;
}

/**
 * A body is patched and never replaced: these writes go straight to the user's files, and must not
 * erase an edit saved meanwhile.
 */
function changesTo<Given extends BodyPatch>(
  document: PlanDocument,
  { target_text: target, replacement_text: replacement, ...fields }: Given,
): Omit<Given, keyof BodyPatch> & { body?: string } {
  if (replacement !== undefined) return { ...fields, body: patched(document, target, replacement) };
  if (target) throw new UsageError('target_text needs replacement_text.');
  if (Object.values(fields).some((value) => value !== undefined)) return fields;
  throw new UsageError('The call names nothing to change.');
}

function patched(document: PlanDocument, target: string | undefined, replacement: string): string {
  if (!target) return `${document.body}\n\n${replacement}`.trim();
  const pieces = document.body.split(target.replaceAll('\r\n', '\n'));
  if (pieces.length === 2) return pieces.join(replacement);
  throw new UsageError(
    `target_text is in the body of ${document.path} ${pieces.length - 1} times, not once.`,
    'Nothing was written. Read it again, and quote a piece that is there just once.',
  );
}

export const briefParameter = z.string().trim().min(1).describe('its slug, title, UUID or URL');

/** It may have problems, so that an agent can read and mend a broken brief. */
function findBrief({ root }: Project, name: string): Brief {
  const { briefs } = readPlan(root);
  const choice = chooseBrief(briefs, name);
  if (choice.kind === 'one') return choice.brief;
  const isUnsure = choice.kind === 'unsure';
  const folders = (isUnsure ? choice.candidates : briefs).map(({ folder }) => folder);
  throw new UsageError(
    `"${headline(name)}" names ${isUnsure ? 'no one brief for sure' : 'no brief'}.`,
    folders.length > 0
      ? `Ask the user which they mean: ${listSome(folders, 20)}.`
      : 'This project has none yet. create_brief writes one.',
  );
}
