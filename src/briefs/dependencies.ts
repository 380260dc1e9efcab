/**
 * What `depends_on` means between parent tasks, what can be wrong with it, and how to sort by it.
 */

import { allTasks, type Brief, isFinished, type PlanProblem, type Task } from './brief.ts';

/** One `depends_on` entry that makes a parent wait for another. */
export interface TaskDependency {
  /** The parent that must land first. */
  parent: Task;
  /** The waiting parent, or its subtask, that has the entry. */
  from: Task;
  /** The task that the entry names: `parent`, or a subtask of it. */
  to: Task;
}

/** The unmet dependencies of each unfinished parent. */
export function dependenciesOf(parents: readonly Task[]): Map<Task, TaskDependency[]> {
  const targets = new Map<string, Omit<TaskDependency, 'from'>>();
  for (const parent of parents) {
    for (const to of [parent, ...parent.subtasks]) {
      if (!isFinished(to)) targets.set(to.id, { parent, to });
    }
  }
  const unmetBy = (waiting: Task): TaskDependency[] =>
    [waiting, ...waiting.subtasks]
      .filter((from) => !isFinished(from))
      .flatMap((from) =>
        from.dependsOn.flatMap((id) => {
          const target = targets.get(id);
          return target && target.parent !== waiting ? [{ ...target, from }] : [];
        }),
      );
  return new Map(parents.filter((task) => !isFinished(task)).map((task) => [task, unmetBy(task)]));
}

export function findCycle(parents: readonly Task[]): PlanProblem[] {
  const tasks = new Map(allTasks({ tasks: [...parents] }).map((task) => [task.id, task]));
  const direct = sortIntoLayers([...tasks.values()], ({ dependsOn }) =>
    dependsOn.flatMap((id) => tasks.get(id) ?? []),
  );
  if (direct.cycle) return cycleProblems(direct.cycle, 'depends_on goes round in a cycle');

  const needs = dependenciesOf(parents);
  const { cycle } = sortIntoLayers(
    parents,
    (task) => needs.get(task)?.map(({ parent }) => parent) ?? [],
  );
  return cycleProblems(
    cycle ?? [],
    "a parent lands whole, so its subtasks' depends_on make a cycle",
  );
}

/** The mistake could be in any file of the cycle, so each is reported. */
function cycleProblems(cycle: Task[], clause: string): PlanProblem[] {
  const ids = [...cycle, ...cycle.slice(0, 1)].map(({ id }) => id);
  const route = (ids.length > 12 ? [...ids.slice(0, 6), '…', ...ids.slice(-5)] : ids).join(' → ');
  return cycle.map(({ path }) => ({ path, message: `${clause}: ${route}` }));
}

/**
 * Checks dependencies between briefs. An id means the brief's own task if it has one, and otherwise
 * another brief's.
 */
export function linkBriefs(briefs: readonly Brief[]): Brief[] {
  const everywhere = new Map(
    briefs.flatMap((brief) => allTasks(brief).map((task) => [task.id, { task, brief }] as const)),
  );
  return briefs.map((brief) => {
    const own = new Set(allTasks(brief).map(({ id }) => id));
    const outside = allTasks(brief).flatMap((task) =>
      task.dependsOn.filter((id) => !own.has(id)).map((id) => ({ task, id })),
    );
    const unknown: PlanProblem[] = [];
    const waitsFor: PlanProblem[] = [];
    for (const { task, id } of outside) {
      const { path } = task;
      const other = everywhere.get(id);
      if (!other) unknown.push({ path, message: `it depends on ${id}, and no task has that id` });
      else if (!isFinished(task) && !isFinished(other.task)) {
        const message = `it depends on ${id} of the brief ${other.brief.slug}, which is not done`;
        waitsFor.push({ path, message });
      }
    }
    // An id may only seem unknown because its file could not be read.
    return { ...brief, problems: brief.problems.length > 0 ? brief.problems : unknown, waitsFor };
  });
}

export interface Layers<T> {
  /**
   * Each node is one layer after the last node that it needs. Within a layer, the order is kept.
   */
  layers: T[][];
  /**
   * Nodes that each need the next, where the last needs the first. Nodes that need them are in no
   * layer.
   */
  cycle: T[] | undefined;
}

/** A topological sort, in linear time. A need for something outside `nodes` counts as met. */
export function sortIntoLayers<T>(
  nodes: readonly T[],
  needsOf: (node: T) => Iterable<T>,
): Layers<T> {
  const known = new Set(nodes);
  const unmet = new Map(
    nodes.map((node) => [node, new Set([...needsOf(node)].filter((need) => known.has(need)))]),
  );
  const depths = meetNeeds(unmet);

  const layers: T[][] = [];
  for (const node of nodes) {
    const depth = depths.get(node);
    if (depth === undefined) continue;
    layers[depth] ??= [];
    layers[depth].push(node);
  }
  const stuck = nodes.find((node) => !depths.has(node));
  return { layers, cycle: stuck === undefined ? undefined : cycleFrom(stuck, unmet) };
}

/**
 * Removes from `unmet` each need that can be met, and returns the depth of each node that has none
 * left.
 */
function meetNeeds<T>(unmet: Map<T, Set<T>>): Map<T, number> {
  const dependants = new Map([...unmet.keys()].map((node): [T, T[]] => [node, []]));
  const depths = new Map<T, number>();
  for (const [node, needs] of unmet) {
    for (const need of needs) dependants.get(need)?.push(node);
    if (needs.size === 0) depths.set(node, 0);
  }
  // A map's iterator also visits what is added on the way, so `depths` is its own queue.
  for (const [node, depth] of depths) {
    for (const dependant of dependants.get(node) ?? []) {
      const needs = unmet.get(dependant);
      if (needs?.delete(node) && needs.size === 0) depths.set(dependant, depth + 1);
    }
  }
  return depths;
}

function cycleFrom<T>(start: T, unmet: Map<T, Set<T>>): T[] {
  const path = new Set<T>();
  let node = start;
  while (!path.has(node)) {
    path.add(node);
    [node = start] = unmet.get(node) ?? [];
  }
  const walked = [...path];
  return walked.slice(walked.indexOf(node));
}
