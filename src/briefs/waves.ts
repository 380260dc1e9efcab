/** Plans waves: which parent tasks run side by side, and why the others wait. */

import { printableLine } from '../platform/printable.ts';
import { count, headline, listSome } from '../platform/wording.ts';
import { type Brief, byId, isFinished, PRIORITIES, refuseProblems, type Task } from './brief.ts';
import { dependenciesOf, findCycle, sortIntoLayers, type TaskDependency } from './dependencies.ts';
import { fullPathsOf, namedFiles } from './named-files.ts';

/** Why a parent comes after the parent whose id is `after`. */
export type Ordering =
  /** It cannot be built without that one. `from` and `to` may be subtasks of the two. */
  | { kind: 'depends'; after: string; from: string; to: string }
  /**
   * Both name the same files. It only waits to avoid a conflict, so it can run even if that one
   * fails.
   */
  | { kind: 'overlap'; after: string; files: string[] };

export interface PlannedTask {
  task: Task;
  /** The files that it and its unfinished subtasks name. */
  files: string[];
  orderings: Ordering[];
}

export type Wave = PlannedTask[];

/** The unfinished parents, ordered by `depends_on` and then by the files that they name. */
export function planWaves({ tasks }: Pick<Brief, 'tasks'>): Wave[] {
  const needs = dependenciesOf(tasks);
  const needsOf = (task: Task): TaskDependency[] => needs.get(task) ?? [];
  const open = [...needs.keys()].sort(byUrgency);
  const { layers, cycle } = sortIntoLayers(open, (task) =>
    needsOf(task).map(({ parent }) => parent),
  );
  if (cycle) refuseProblems(findCycle(tasks));

  const named = new Map(open.map((task) => [task, filesOf(task)]));
  const fullPaths = fullPathsOf([...named.values()].flat());
  const lastToName = new Map<string, string>();
  const waveOf = new Map<string, number>();
  const waves: Wave[] = [];
  for (const task of layers.flat()) {
    const files = named.get(task) ?? [];
    const claimed = new Set(files.flatMap((file) => fullPaths.get(file) ?? []));
    const orderings = orderingsOf(needsOf(task), claimed, lastToName);
    const index = Math.max(-1, ...orderings.map(({ after }) => waveOf.get(after) ?? 0)) + 1;
    for (const file of claimed) lastToName.set(file, task.id);
    waveOf.set(task.id, index);
    waves[index] ??= [];
    waves[index].push({ task, files, orderings });
  }
  return waves.map((wave) => wave.sort((a, b) => byUrgency(a.task, b.task)));
}

function orderingsOf(
  needs: TaskDependency[],
  files: Set<string>,
  lastToName: Map<string, string>,
): Ordering[] {
  const orderings = new Map<string, Ordering>();
  for (const { parent, from, to } of needs) {
    if (orderings.has(parent.id)) continue;
    orderings.set(parent.id, { kind: 'depends', after: parent.id, from: from.id, to: to.id });
  }
  for (const file of files) {
    const after = lastToName.get(file);
    if (after === undefined) continue;
    const ordering = orderings.get(after) ?? { kind: 'overlap', after, files: [] };
    if (ordering.kind === 'overlap') ordering.files.push(file);
    orderings.set(after, ordering);
  }
  return [...orderings.values()];
}

function filesOf(parent: Task): string[] {
  const open = [parent, ...parent.subtasks].filter((task) => !isFinished(task));
  const named = namedFiles(open.map(({ title, body }) => `${title}\n${body}`).join('\n'));
  // The plan's own documents are named to be read, not to be changed.
  return named.filter((path) => !/^(?:\.hamster\/|(?:brief|spec)\.md$)/.test(path));
}

function byUrgency(a: Task, b: Task): number {
  const rank = ({ priority = 'medium' }: Task): number => PRIORITIES.indexOf(priority);
  return rank(b) - rank(a) || byId(a, b);
}

/** The waves as a tree, with the reason for each ordering. */
export function describeWaves(brief: Brief, waves: readonly Wave[]): string {
  const done = brief.tasks.filter(isFinished).map(({ id }) => id);
  const size = `${count(waves.flat().length, 'task')} in ${count(waves.length, 'wave')}`;
  const heading = `${printableLine(brief.title)}: ${waves.length > 0 ? size : 'nothing to do'}`;
  const drawn = waves.map((wave, index) => {
    const together = wave.length > 1 ? `, ${wave.length} side by side` : '';
    const lines = wave.flatMap((planned) => drawTask(planned, planned === wave.at(-1)));
    return [`Wave ${index + 1}${together}`, ...lines].join('\n');
  });
  const closing = done.length > 0 ? [`Already done: ${listSome(done, 10)}.`] : [];
  return [heading, ...drawn, ...closing].join('\n\n');
}

function drawTask({ task, orderings }: PlannedTask, isLast: boolean): string[] {
  const priority = task.priority && task.priority !== 'medium' ? ` (${task.priority})` : '';
  const steps = task.subtasks.filter((subtask) => !isFinished(subtask));
  const details = [
    ...orderings.map(describeOrdering(task.id)),
    ...steps.map(({ id, title }, index) => `${index + 1}. ${id}  ${headline(title, 60)}`),
  ];
  return [
    `${isLast ? '└─' : '├─'} ${task.id}  ${headline(task.title)}${priority}`,
    ...details.map((detail) => `${isLast ? ' ' : '│'}    ${detail}`),
  ].map(printableLine);
}

function describeOrdering(id: string): (ordering: Ordering) => string {
  return (ordering) => {
    const { after } = ordering;
    if (ordering.kind === 'overlap')
      return `after ${after}: both name ${listSome(ordering.files, 3)}`;
    const { from, to } = ordering;
    return `after ${after}: ${from === id ? '' : `${from} `}depends on ${to === after ? 'it' : to}`;
  };
}

export function wavesJson(waves: readonly Wave[]): object[][] {
  return waves.map((wave) =>
    wave.map(({ task, files, orderings }) => ({
      id: task.id,
      title: task.title,
      path: task.path,
      subtasks: task.subtasks.filter((subtask) => !isFinished(subtask)).map(({ id }) => id),
      files,
      orderings,
    })),
  );
}
