import type { Task } from '../../briefs/brief.ts';
import { dependenciesOf } from '../../briefs/dependencies.ts';
import { listSome } from '../../platform/wording.ts';
import type { BlockedTask } from './events.ts';
import { tipOf } from './fork.ts';
import { landedTasks } from './git/shipped-commits.ts';
import { titleOf } from './names.ts';
import { polishWave } from './polish-wave.ts';
import type { Run } from './run.ts';
import type { Shift } from './run-tasks.ts';
import { runTasks } from './run-tasks.ts';
import type { ScheduledWave } from './schedule.ts';

export interface Progress {
  blocked: BlockedTask[];
  /** The parents that this run has landed. */
  landed: Set<string>;
}

type Crewing = Pick<Shift, 'jobs' | 'onError'>;

/** Adds to `progress` as it goes, so that it tells the truth after an interruption too. */
export async function runWaves(
  run: Run,
  waves: readonly ScheduledWave[],
  progress: Progress,
  crewing: Crewing,
): Promise<void> {
  const needs = new Map([...dependenciesOf(run.brief.tasks)].map(([{ id }, all]) => [id, all]));
  const onBlocked = (task: BlockedTask): void => {
    progress.blocked.push(task);
    const { id, reason, failedChecks } = task;
    run.reporter.emit({ type: 'task', task: id, state: 'blocked', reason, failedChecks });
  };
  const whyNot = ({ id }: Task): string | undefined => {
    const parents = new Set(needs.get(id)?.map(({ parent }) => parent.id));
    const missing = [...parents].filter((parent) => !progress.landed.has(parent));
    return missing.length > 0 ? `It depends on ${listSome(missing)}.` : run.crew.whySpent();
  };

  for (const wave of waves) {
    run.signal.throwIfAborted();
    const ready: Task[] = [];
    for (const { task } of wave.tasks) {
      const reason = whyNot(task);
      if (reason) onBlocked({ id: task.id, title: titleOf(task), reason });
      else ready.push(task);
    }
    if (ready.length === 0 && !wave.begun) continue;
    const onDone = (id: string): unknown => progress.landed.add(id);
    await runWave(run, wave, ready, { ...crewing, onBlocked, onDone });
  }
}

async function runWave(
  run: Run,
  { number, begun }: ScheduledWave,
  ready: Task[],
  shift: Omit<Shift, 'start'>,
): Promise<void> {
  const { journal, branch, committer, crew } = run;
  const members = begun?.tasks ?? ready.map(({ id }) => id);
  if (!begun) journal.add({ type: 'wave', number, tasks: members, base: branch.tip });
  run.reporter.emit({ type: 'wave', number });

  // After a rebase, the commit that the wave began on is no longer the branch's.
  const isMidway = begun && begun.base !== branch.tip && (await branch.contains(begun.base));
  const start = isMidway
    ? { commit: begun.base, state: await committer.stateAt(begun.base) }
    : tipOf(run);
  await runTasks(run, ready, { ...shift, start });

  const landed = landedTasks(run.commits);
  const [first, ...others] = run.brief.tasks.filter(
    ({ id }) => members.includes(id) && landed.has(id),
  );
  if (first) await polishWave(run, { number, start: start.state, tasks: [first, ...others] });
  // What the limit cut short is owed to the next run.
  if (!crew.whySpent()) journal.add({ type: 'wave-end' });
}
