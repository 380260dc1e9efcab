/** A worker's turns at one parent task: one for each open subtask, in order. */

import { isFinished, type Task } from '../briefs/brief.ts';
import type { Footing, Fork } from './fork.ts';
import { keepUnlanded } from './keep-unlanded.ts';
import { sift } from './land.ts';
import { rebase, type Work, workBetween } from './layers.ts';
import { titleOf } from './names.ts';
import { readPlanIssues } from './plan-issues.ts';
import { buildRequest } from './prompts.ts';
import { Blocked, type Run } from './run.ts';
import type { BuiltPart, Shelf } from './shelf.ts';

export interface Bench {
  task: Task;
  fork: Fork;
  shelf: Shelf;
}

/** A part that was cut off begins again from the last one that was finished. */
export async function buildTask(run: Run, bench: Bench, start: Footing): Promise<BuiltPart[]> {
  const { task, fork, shelf } = bench;
  const open = task.subtasks.filter((subtask) => !isFinished(subtask));
  const parts = open.length > 0 ? open : [task];
  const built = shelf.restore(parts);
  if (built.length === parts.length) return built;

  const { work, marked, clashes } = rebase(run.setup.project, workOf(built), start.state);
  if (marked.length + clashes.length > 0) built.length = 0;
  await fork.putOn(start, built.length > 0 ? work : undefined);
  for (const part of parts.slice(built.length)) {
    shelf.beginPart(built.length);
    const result = await buildPart(run, bench, part).catch(async (error) => {
      const isWorthKeeping = error instanceof Blocked && fork.work.size > 0;
      if (isWorthKeeping) await shelf.keep(fork.work, `${part.id}, unfinished`);
      throw error;
    });
    await shelf.keepPart(result);
    await keepUnlanded(run, bench);
    built.push(result);
  }
  return built;
}

export function workOf(built: readonly BuiltPart[]): Work {
  return built.at(-1)?.work ?? new Map();
}

async function buildPart(run: Run, { task, fork }: Bench, part: Task): Promise<BuiltPart> {
  const { draft } = fork.workspace;
  const before = new Map(draft.changes);
  run.reporter.step(task.id, part === task ? 'Thinking' : `${part.id} ${titleOf(part)}`);
  const answer = await fork.assign({ kind: 'build', text: buildRequest(task, part) });

  const { resolved, unresolved } = readPlanIssues(answer);
  if (unresolved.length > 0)
    throw new Blocked(`The plan needs a decision: ${unresolved.join(' ')}`);
  const own = workBetween(run.setup.project, before, draft.changes);
  if (own.size === 0) {
    const what = part === task ? '' : ` for ${part.id}`;
    throw new Blocked(`Its worker changed nothing${what}.`, {
      hint: `If there is nothing to build, set the status to done in ${part.path}.`,
    });
  }
  // A landing sifts the whole, where the other subtasks' work would pass for this one's too.
  if (part !== task) {
    const { taken, reasons } = await sift(run, own);
    if (taken.size === 0) {
      throw new Blocked([`Nothing of ${part.id} is left to commit.`, ...reasons].join('\n'));
    }
  }
  return { part, work: fork.work, resolutions: resolved };
}
