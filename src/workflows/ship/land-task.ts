/** Lands one parent task: a commit for each subtask, or else for each concern. */

import type { Task } from '../../briefs/brief.ts';
import type { Bench } from './build-task.ts';
import { workOf } from './build-task.ts';
import type { Cut } from './commit-in-cuts.ts';
import { cutsByFile } from './commit-in-cuts.ts';
import type { Concern } from './concerns.ts';
import { CONCERNS, concernOf } from './concerns.ts';
import { land, sift } from './land.ts';
import type { Work } from './layers.ts';
import { rebase } from './layers.ts';
import { requiredAmong } from './missing-files.ts';
import { commitMessage, descriptionOf } from './names.ts';
import type { Run } from './run.ts';
import type { BuiltPart } from './shelf.ts';

interface Label {
  part: Task;
  /** Set for a piece of a part, other than its code. */
  concern?: Concern | undefined;
}

export async function landTask(run: Run, bench: Bench, built: BuiltPart[]): Promise<void> {
  const { task, fork, shelf } = bench;
  const sifted = await land<Label>(run, {
    fork,
    work: workOf(built),
    repairs: run.setup.settings.checks.repairs,
    required: requiredAmong(workOf(built), [task, ...task.subtasks]),
    cutsOf: (work) =>
      built.length > 1 ? cutsByPart(run, built, work) : cutsByConcern(built[0]?.part ?? task, work),
    messageOf: (labels, isLast) =>
      commitMessage({
        type: 'feat',
        description: describe(task, labels),
        brief: run.brief,
        tasks: [task.id, ...labels.map(({ part }) => part.id)],
        resolutions: isLast ? built.flatMap(({ resolutions }) => resolutions) : [],
      }),
  });
  await shelf.giveUp(sifted);
}

function cutsByConcern(part: Task, work: Work): Cut<Label>[] {
  const cuts = cutsByFile(work, CONCERNS, concernOf);
  if (cuts.length <= 1) return [{ label: { part }, work }];
  return cuts.map(({ label, work }) => ({
    label: { part, concern: label === 'code' ? undefined : label },
    work,
  }));
}

/** The last holds the repairs too. A part that does not merge by itself goes with the next. */
async function cutsByPart(run: Run, built: BuiltPart[], passed: Work): Promise<Cut<Label>[]> {
  const cuts: Cut<Label>[] = [];
  const workUpTo = async (earlier: BuiltPart): Promise<Work> => {
    const { work, marked, clashes } = rebase(run.setup.project, earlier.work, run.trunk.state);
    const merges = marked.length + clashes.length === 0;
    return merges ? (await sift(run, work)).taken : (cuts.at(-1)?.work ?? new Map());
  };
  for (const each of built) {
    const work = each === built.at(-1) ? passed : await workUpTo(each);
    cuts.push({ label: { part: each.part }, work });
  }
  return cuts;
}

function describe(task: Task, labels: Label[]): string {
  const [part = task, ...others] = new Set(labels.map((label) => label.part));
  const description = descriptionOf(others.length > 0 ? task : part);
  const concerns = labels.flatMap(({ concern }) => concern ?? []);
  return concerns.length === labels.length
    ? `${description} (${concerns.join(', ')})`
    : description;
}
