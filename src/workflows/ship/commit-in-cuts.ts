import type { ShippedCommit } from './git/shipped-commits.ts';
import type { Work } from './layers.ts';
import { partOf, withWork, workBetween } from './layers.ts';
import { findLeaks } from './leaks.ts';
import type { Run } from './run.ts';

/** A point at which a commit could end: all of the work up to there. */
export interface Cut<Label> {
  label: Label;
  work: Work;
}

/** Cuts that take in the files of each label in turn. */
export function cutsByFile<Label>(
  work: Work,
  order: readonly Label[],
  labelOf: (path: string) => Label,
): Cut<Label>[] {
  const present = new Set([...work.keys()].map(labelOf));
  return order
    .filter((label) => present.has(label))
    .map((label) => ({
      label,
      work: partOf(work, (path) => order.indexOf(labelOf(path)) <= order.indexOf(label)),
    }));
}

/**
 * Commits up to the last cut, which has passed the checks. An earlier one becomes a commit only if
 * it passes too, so the branch can be bisected, and holds no secret that a later one takes out. The
 * branch moves once, after all of them.
 */
export async function commitInCuts<Label>(
  run: Run,
  task: string | undefined,
  cuts: readonly Cut<Label>[],
  messageOf: (labels: Label[], isLast: boolean) => string,
): Promise<void> {
  const { setup, trunk, branch, committer, reporter } = run;
  const { project } = setup;
  const end = withWork(project, trunk.state, cuts.at(-1)?.work ?? new Map());
  const made: ShippedCommit[] = [];
  let committed = trunk.state;
  let labels: Label[] = [];
  for (const cut of cuts) {
    labels.push(cut.label);
    const state = withWork(project, trunk.state, cut.work);
    const work = workBetween(project, committed, state);
    const isLast = cut === cuts.at(-1);
    if (!isLast) {
      const isMidway = work.size > 0 && workBetween(project, state, end).size > 0;
      if (!isMidway || (await findLeaks(run, work)).size > 0) continue;
      if ((await trunk.check(state, task)).obstacle) continue;
    }
    made.push(
      await committer.commit(made.at(-1)?.id ?? branch.tip, work, messageOf(labels, isLast)),
    );
    committed = state;
    labels = [];
  }

  await branch.advance(made.at(-1)?.id ?? branch.tip);
  trunk.state = committed;
  run.commits.push(...made);
  for (const { id, subject } of made) reporter.emit({ type: 'commit', id, subject });
}
