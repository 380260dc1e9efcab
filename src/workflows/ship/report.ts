import type { Task } from '../../briefs/brief.ts';
import { isFinished } from '../../briefs/brief.ts';
import type { Report, TaskName, WaveReview } from './events.ts';
import { titleOf } from './names.ts';
import type { Run } from './run.ts';
import type { Progress } from './run-waves.ts';
import type { Checked } from './trunk.ts';

export function nameOf(task: Task): TaskName {
  return { id: task.id, title: titleOf(task) };
}

/** It covers earlier runs too. Without a `validation`, this one was interrupted. */
export function makeReport(
  run: Run,
  { blocked, landed }: Progress,
  validation: Checked | undefined,
): Report {
  const { brief, branch, commits, journal } = run;
  const isDone = (task: Task): boolean => isFinished(task) || landed.has(task.id);
  const blockedById = new Map(blocked.map((task) => [task.id, task]));
  const reviews = new Map<number, WaveReview>();
  for (const { wave, status, reason, findings } of journal.all('review')) {
    reviews.set(wave, { wave, status, reason, findings });
  }
  return {
    outcome: outcomeOf(validation, blocked.length),
    brief: { slug: brief.slug, title: titleOf(brief), path: brief.path },
    branch: branch.name,
    tip: branch.tip,
    heldAt: branch.heldAt,
    done: brief.tasks.filter(isDone).map(nameOf),
    blocked: brief.tasks.flatMap(({ id }) => blockedById.get(id) ?? []),
    unfinished: brief.tasks
      .filter((task) => !isDone(task) && !blockedById.has(task.id))
      .map(nameOf),
    commits: commits.map(({ id, subject }) => ({ id, subject })),
    resolutions: commits.flatMap(({ tasks: [task = ''], resolutions }) =>
      resolutions.map((text) => ({ task, text })),
    ),
    reviews: [...reviews.values()],
    notes: journal.all('note').map(({ text }) => text),
    validation: validation?.verdict,
    usage: run.reporter.usage,
  };
}

function outcomeOf(validation: Checked | undefined, blocked: number): Report['outcome'] {
  if (!validation) return 'interrupted';
  if (validation.obstacle) return 'failed';
  return blocked > 0 ? 'blocked' : 'shipped';
}
