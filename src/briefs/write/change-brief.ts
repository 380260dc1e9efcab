/** Changes an existing brief. A change that would give it a new problem is refused. */

import { randomUUID } from 'node:crypto';
import type { Project } from '../../draft/project.ts';
import { HamsterError } from '../../platform/errors.ts';
import { parseMarkdownFile } from '../../platform/front-matter.ts';
import { allTasks, type Brief, describeProblems, splitId, type Task } from '../brief.ts';
import { filesOnDisk, withFiles } from '../plan-files.ts';
import { readPlan, readPlanFrom } from '../read-plan.ts';
import type { TaskOutline } from './outline.ts';
import { type NewFiles, nextNumber, renderTask, usualKey } from './render.ts';
import { addToProject, rewritePlanFile, withPlanLock } from './save.ts';
import { withBody, withField } from './set-field.ts';

export type BriefChanges = Partial<Pick<Brief, 'title' | 'body' | 'status' | 'priority'>>;
export type TaskChanges = Partial<
  Pick<Task, 'title' | 'body' | 'status' | 'priority' | 'dependsOn'>
>;

/** `dependsOn` and `parent` are display ids. */
export type NewTask = Omit<TaskOutline, 'id' | 'subtasks'> & { parent?: string | undefined };

export function addTask(project: Project, brief: Brief, task: NewTask): Promise<Task> {
  return withPlanLock(project, async () => {
    const plan = readPlan(project.root);
    const [first] = brief.tasks;
    const key = first ? splitId(first.id).key : usualKey(plan, plan.account ?? '');
    const id = `${key}-${nextNumber(plan, key)}`;
    const parent = allTasks(brief).find((other) => other.id === task.parent?.toUpperCase());
    const [path, content] = renderTask(
      { ...task, id },
      {
        folder: brief.folder,
        briefId: brief.entityId,
        parentId: parent?.entityId ?? task.parent,
        entityId: randomUUID(),
      },
    );
    const files = new Map([[path, content]]);
    const added = taskAt(previewBrief(project, brief, files), path);
    await addToProject(project, files, `task ${id}`);
    return added;
  });
}

/** What the file could not keep, such as a hard link, is added to `notes`. */
export function updateBrief(
  project: Project,
  brief: Brief,
  changes: BriefChanges,
  notes: string[] = [],
): Promise<Brief> {
  return update(project, brief, brief, changes, notes);
}

export async function updateTask(
  project: Project,
  brief: Brief,
  task: Task,
  changes: TaskChanges,
  notes: string[] = [],
): Promise<Task> {
  return taskAt(await update(project, brief, task, changes, notes), task.path);
}

async function update(
  project: Project,
  brief: Brief,
  { path, title }: Brief | Task,
  { body, dependsOn, ...simple }: (BriefChanges & Pick<TaskChanges, 'dependsOn'>) | TaskChanges,
  notes: string[],
): Promise<Brief> {
  const fields = { ...simple, depends_on: dependsOn };
  let updated = brief;
  const lost = await rewritePlanFile(project, path, (before) => {
    // If the title comes from the body's first heading, it is saved as a field before the body is
    // replaced.
    const losesTitle = body !== undefined && !parseMarkdownFile(before).fields.title;
    let after = losesTitle ? withField(before, 'title', title) : before;
    for (const [name, value] of Object.entries(fields)) {
      if (value !== undefined) after = withField(after, name, value);
    }
    if (body !== undefined) after = withBody(after, body);
    updated = previewBrief(project, brief, new Map([[path, after]]));
    return after;
  });
  notes.push(...lost);
  return updated;
}

/** The brief as it would be with `files`. Throws if they would give it a new problem. */
function previewBrief({ root }: Project, { folder }: Brief, files: NewFiles): Brief {
  const [before, after] = [new Map(), files].map((added) =>
    readPlanFrom(withFiles(filesOnDisk(root), added)).briefs.find((one) => one.folder === folder),
  );
  if (!before || !after) throw new HamsterError(`${folder} is gone`);
  const known = new Set(before.problems.map((problem) => describeProblems([problem])));
  const fresh = after.problems.filter((problem) => !known.has(describeProblems([problem])));
  if (fresh.length === 0) return after;
  throw new HamsterError(describeProblems(fresh).replace(/\.$/, ''), {
    hint: 'Nothing was written.',
  });
}

function taskAt(brief: Brief, path: string): Task {
  const task = allTasks(brief).find((one) => one.path === path);
  if (task) return task;
  throw new HamsterError(describeProblems(brief.problems));
}
