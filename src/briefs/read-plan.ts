/** Reads the whole plan from `.hamster/`. */

import { posix } from 'node:path';
import type { Changes } from '../draft/entry.ts';
import type { Project } from '../draft/project.ts';
import { explain } from '../platform/errors.ts';
import {
  type Brief,
  byId,
  type Plan,
  type PlanDocument,
  type PlanProblem,
  type Task,
} from './brief.ts';
import { findCycle, linkBriefs, sortIntoLayers } from './dependencies.ts';
import { parseBriefFile, parseDocument, parseTaskFile, type TaskFile } from './parse-document.ts';
import {
  filesOnDisk,
  filesWithChanges,
  findAccounts,
  findIn,
  markdownIn,
  PLAN_FOLDER,
  type PlanFiles,
  SECTIONS,
} from './plan-files.ts';

type DocumentParser<T> = (path: string, content: Buffer) => T;

/** A file that cannot be read becomes a problem, so one broken brief does not hide the others. */
export function readPlan(root: string, env: NodeJS.ProcessEnv = process.env): Plan {
  return readPlanFrom(filesOnDisk(root), env);
}

/** The plan as it would be if `changes` were applied. */
export function readPlanWith(project: Project, changes: Changes = new Map()): Plan {
  return readPlanFrom(filesWithChanges(project, changes));
}

export function readPlanFrom(files: PlanFiles, env: NodeJS.ProcessEnv = process.env): Plan {
  const accounts = findAccounts(files, env);
  const problems = misplacedSections(files);
  const foldersOf = (section: string): string[] =>
    accounts.map((account) => findIn(files, `${PLAN_FOLDER}/${account}`, section));
  const documentsOf = (section: string): PlanDocument[] => {
    const paths = foldersOf(section).flatMap((folder) => markdownIn(files, folder));
    return readEach(files, paths, parseDocument, problems);
  };
  const briefs = foldersOf('briefs')
    .flatMap((folder) => files.list(folder).map((slug) => `${folder}/${slug}`))
    .filter((folder) => holdsBrief(files, folder))
    .map((folder) => readBrief(files, folder));
  return {
    account: accounts[0],
    briefs: linkBriefs(briefs),
    blueprints: documentsOf('blueprints'),
    methods: documentsOf('methods'),
    problems,
  };
}

function holdsBrief(files: PlanFiles, folder: string): boolean {
  const places = [folder, findIn(files, folder, 'tasks')];
  return places.some((place) => markdownIn(files, place).length > 0);
}

function readBrief(files: PlanFiles, folder: string): Brief {
  const problems: PlanProblem[] = [];
  const slug = posix.basename(folder);
  const path = findIn(files, folder, 'brief.md');
  const [own] = readEach(files, [path], parseBriefFile, problems);
  if (!own && problems.length === 0) problems.push({ path, message: 'it is missing' });
  const [spec] = readEach(files, [findIn(files, folder, 'spec.md')], parseDocument, problems);

  const known = problems.length;
  const taskPaths = markdownIn(files, findIn(files, folder, 'tasks'));
  const tree = buildTaskTree(readEach(files, taskPaths, parseTaskFile, problems));
  // A parent may only seem unknown because its file could not be read.
  const between = problems.length > known ? [] : [...tree.problems, ...findCycle(tree.tasks)];
  return {
    path,
    title: own?.title ?? slug,
    body: own?.body ?? '',
    entityId: own?.entityId,
    documentId: own?.documentId,
    status: own?.status,
    priority: own?.priority,
    slug,
    folder,
    spec,
    tasks: tree.tasks,
    problems: [...problems, ...between],
    waitsFor: [],
  };
}

function readEach<T>(
  files: PlanFiles,
  paths: string[],
  parse: DocumentParser<T>,
  problems: PlanProblem[],
): T[] {
  return paths.flatMap((path) => {
    try {
      const content = files.read(path);
      return content ? [parse(path, content)] : [];
    } catch (error) {
      problems.push({ path, message: explain(error).message.replace(/\.$/, '') });
      return [];
    }
  });
}

function misplacedSections(files: PlanFiles): PlanProblem[] {
  return SECTIONS.filter((name) => files.list(`${PLAN_FOLDER}/${name}`).length > 0).map((name) => ({
    path: `${PLAN_FOLDER}/${name}`,
    message: `it belongs in an account's folder, such as ${PLAN_FOLDER}/team/${name}`,
  }));
}

/** Joins a brief's task files into parents with their subtasks. */
function buildTaskTree(files: readonly TaskFile[]): {
  tasks: Task[];
  problems: PlanProblem[];
} {
  const problems: PlanProblem[] = [];
  const named = new Map<string, TaskFile>();
  const unique = files.filter((file) => {
    const names = { display_id: file.id, entity_id: file.entityId };
    for (const [field, name] of Object.entries(names)) {
      const other = name && named.get(name.toLowerCase());
      if (!other) continue;
      problems.push({
        path: file.path,
        message: `its ${field} ${name} is also that of ${other.path}`,
      });
      return false;
    }
    for (const name of Object.values(names)) if (name) named.set(name.toLowerCase(), file);
    return true;
  });

  const parentOf = ({ parent }: TaskFile): TaskFile[] => {
    const found = parent && named.get(parent);
    return found ? [found] : [];
  };
  const { layers, cycle } = sortIntoLayers(unique.sort(byId), parentOf);
  if (cycle?.[0]) {
    problems.push({ path: cycle[0].path, message: 'its parent_task_id leads back to itself' });
  }

  const tasks: Task[] = [];
  const roots = new Map<TaskFile | undefined, Task>();
  for (const file of layers.flat()) {
    const { parent, ...own } = file;
    const task: Task = { ...own, subtasks: [] };
    // Only parents are scheduled, so a subtask's own subtasks join the same list.
    const root = roots.get(parentOf(file)[0]);
    (root?.subtasks ?? tasks).push(task);
    roots.set(file, root ?? task);
    if (parent && !root) {
      const message = `its parent_task_id ${parent} names no task of this brief`;
      problems.push({ path: file.path, message });
    }
  }
  for (const task of tasks) task.subtasks = inRunningOrder(task.subtasks);
  return { tasks, problems };
}

/** Sorts by id, except that a subtask comes after those that it depends on. */
function inRunningOrder(subtasks: Task[]): Task[] {
  const siblings = new Map(subtasks.sort(byId).map((task) => [task.id, task]));
  const needsOf = ({ dependsOn }: Task): Task[] =>
    dependsOn.flatMap((id) => siblings.get(id) ?? []);
  const { layers, cycle } = sortIntoLayers(subtasks, needsOf);
  if (cycle) return subtasks;

  const places = new Map(subtasks.map((task, index) => [task, index]));
  const placeOf = (task: Task): number => places.get(task) ?? 0;
  const ordered = layers.flat();
  for (const task of ordered) places.set(task, Math.max(...[task, ...needsOf(task)].map(placeOf)));
  return ordered.sort((a, b) => placeOf(a) - placeOf(b));
}
