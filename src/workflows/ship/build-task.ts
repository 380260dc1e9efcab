/** A worker's turns at one parent task: one for each open subtask, in order. */

import type { Task } from '../../briefs/brief.ts';
import { isFinished } from '../../briefs/brief.ts';
import { listSome } from '../../platform/wording.ts';
import type { Footing, Fork } from './fork.ts';
import { keepUnlanded } from './keep-unlanded.ts';
import { sift } from './land.ts';
import type { Work } from './layers.ts';
import { rebase, workBetween } from './layers.ts';
import { findMissingFiles } from './missing-files.ts';
import { titleOf } from './names.ts';
import { buildRequest, finishRequest } from './prompts.ts';
import type { Run } from './run.ts';
import { Blocked } from './run.ts';
import type { BuiltPart, Shelf } from './shelf.ts';
import { readPlanIssues, readWorkLeft } from './worker-answer.ts';

const MOST_SEND_BACKS = 2;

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
    const result = await buildPart(run, bench, part, {
      built,
      isLast: part === parts.at(-1),
    }).catch(async (error) => {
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

interface Progress {
  /** The parts before this one. */
  built: readonly BuiltPart[];
  isLast: boolean;
}

async function buildPart(
  run: Run,
  bench: Bench,
  part: Task,
  progress: Progress,
): Promise<BuiltPart> {
  const { task, fork } = bench;
  const { draft } = fork.workspace;
  const before = new Map(draft.changes);
  run.reporter.step(task.id, part === task ? 'Thinking' : `${part.id} ${titleOf(part)}`);
  const resolutions = await workUntilFinished(run, bench, part, progress);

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
  return { part, work: fork.work, resolutions };
}

/** Sends the worker back while it says that work is left, or a file is missing. Returns its resolutions. */
async function workUntilFinished(
  run: Run,
  { task, fork }: Bench,
  part: Task,
  { built, isLast }: Progress,
): Promise<string[]> {
  // Any of its subtasks may make the files that a parent names.
  const due = isLast ? [part, task] : [part];
  const earlier = built.flatMap(({ resolutions }) => resolutions);
  const resolutions = new Set<string>();
  let text = buildRequest(task, part);
  for (let round = 0; ; round++) {
    const answer = await fork.assign({ kind: 'build', text });
    const { resolved, unresolved } = readPlanIssues(answer);
    if (unresolved.length > 0)
      throw new Blocked(`The plan needs a decision: ${unresolved.join(' ')}`);
    for (const resolution of resolved) resolutions.add(resolution);

    const workLeft = readWorkLeft(answer, round > 0);
    const missing = await findMissingFiles(run, fork, due, [...earlier, ...resolutions]);
    if (!workLeft && missing.length === 0) return [...resolutions];
    if (round === MOST_SEND_BACKS) throw unfinished(part, workLeft, missing);
    run.reporter.step(task.id, `Sent back to finish, ${round + 1} of ${MOST_SEND_BACKS}`);
    text = finishRequest(workLeft, missing);
  }
}

function unfinished(part: Task, workLeft: string | undefined, missing: string[]): Blocked {
  const said = workLeft ? [`Its worker did not finish ${part.id}, and said: ${workLeft}`] : [];
  if (missing.length === 0) return new Blocked(said.join());
  const lacks = `The task names ${listSome(missing, 20)}, which its worker did not make.`;
  return new Blocked([...said, lacks].join('\n'), {
    hint: 'If that is not needed, take the name out of the task, and resume.',
  });
}
