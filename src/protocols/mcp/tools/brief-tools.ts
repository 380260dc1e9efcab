/** Briefs and tasks. These need a project alone, with no draft or model, so any server can mount them. */

import * as z from 'zod';
import { allTasks, type Brief, type Task } from '../../../briefs/brief.ts';
import { briefJson, briefSummaryJson, taskJson } from '../../../briefs/describe-briefs.ts';
import { wavesJson } from '../../../briefs/describe-waves.ts';
import { refuseProblems } from '../../../briefs/problems.ts';
import { readPlan } from '../../../briefs/read-plan.ts';
import { planWaves } from '../../../briefs/waves.ts';
import { addTask, updateBrief, updateTask } from '../../../briefs/write/change-brief.ts';
import { createBrief } from '../../../briefs/write/create-brief.ts';
import type { Project } from '../../../draft/project.ts';
import { describePlan } from '../../../operations/reports/briefs.ts';
import { UsageError } from '../../../platform/errors.ts';
import { headline, listSome } from '../../../platform/wording.ts';
import { briefParameter, findBrief } from '../find-brief.ts';
import { PAGE_SIZE } from '../pages.ts';
import { type ServedTool, serveTool } from '../served-tool.ts';
import {
  briefChanges,
  changesTo,
  newBrief,
  newTask,
  outlineOf,
  taskChanges,
} from './brief-parameters.ts';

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
