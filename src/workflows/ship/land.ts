/** How any work reaches the branch: merge, check, repair, commit. One fork lands at a time. */

import { repairPrompt } from '../../agent/repair-prompt.ts';
import { failedResults, newlyFailed } from '../../checks/verdict.ts';
import { listSome } from '../../platform/wording.ts';
import type { Flag } from '../../workspace/flags.ts';
import { addsMarkers, FLAG_TEXT, withFlags } from '../../workspace/flags.ts';
import type { Cut } from './commit-in-cuts.ts';
import { commitInCuts } from './commit-in-cuts.ts';
import { concernOf } from './concerns.ts';
import type { FailedCheck } from './events.ts';
import type { Fork } from './fork.ts';
import { tipOf } from './fork.ts';
import { ownerOf } from './git/shipped-commits.ts';
import type { Sifted } from './git/sieve.ts';
import { siftWork } from './git/sieve.ts';
import type { Work } from './layers.ts';
import { diffsOf, partOf, rebase, withWork } from './layers.ts';
import { describeLeaks, findLeaks } from './leaks.ts';
import { describeObstacle } from './obstacles.ts';
import { leakRequest, mergeNote, resolveRequest, restoreRequest } from './prompts.ts';
import type { Run } from './run.ts';
import { Blocked, BlockedByChecks, note } from './run.ts';

export interface Landing<Label> {
  fork: Fork;
  work: Work;
  /** How many times new failures may go back to the worker. */
  repairs: number;
  /** Files that the work made, and that no repair may take away. */
  required?: readonly string[];
  /** Where the work that passed could be split into commits. */
  cutsOf(work: Work): Cut<Label>[] | Promise<Cut<Label>[]>;
  /** For one commit, which covers several cuts if the earlier ones did not pass by themselves. */
  messageOf(labels: Label[], isLast: boolean): string;
}

const WEAKENINGS: Flag[] = ['deletes-tests', 'skips-tests'];

/** Returns what was committed, and what could not be. */
export async function land<Label>(run: Run, landing: Landing<Label>): Promise<Sifted> {
  const { fork, work } = landing;
  const { name } = fork.purpose;
  try {
    const { merged, conflict } = await merge(run, fork, work);
    const passed = await makePass(run, landing, merged);
    // With nothing left after a clean merge, another task has made the very same change.
    const isRedundant = !conflict && merged.size === 0;
    if (passed.taken.size === 0 && !isRedundant) {
      throw new Blocked(['Nothing of its work is left to commit.', ...passed.reasons].join('\n'));
    }

    await commitInCuts(
      run,
      fork.purpose.task,
      await landing.cutsOf(passed.taken),
      landing.messageOf,
    );
    await run.trunk.endTrial({ keep: true });
    if (conflict) note(run, `${name} resolved its conflict in ${conflict}.`);
    for (const weakening of findWeakenings(run, passed.taken)) note(run, `${name} ${weakening}.`);
    return passed;
  } finally {
    await run.trunk.endTrial({ keep: false });
  }
}

/** Each a clause: `skips tests in a.test.js`. */
export function findWeakenings({ setup }: Run, work: Work): string[] {
  const files = withFlags(diffsOf(setup.project, work));
  return WEAKENINGS.flatMap((flag) => {
    const paths = files.filter(({ flags }) => flags.includes(flag)).map(({ path }) => path);
    return paths.length > 0 ? [`${FLAG_TEXT[flag]} in ${listSome(paths)}`] : [];
  });
}

export function sift({ sieve, trunk }: Run, work: Work): Promise<Sifted> {
  return siftWork(sieve, work, trunk);
}

/** A conflict belongs to the fork that lands second, whose worker is shown both versions. */
async function merge(
  run: Run,
  fork: Fork,
  work: Work,
): Promise<{ merged: Work; conflict?: string }> {
  const { setup, trunk, reporter } = run;
  const { work: merged, marked, clashes } = rebase(setup.project, work, trunk.state);
  if (clashes.length > 0) throw conflictIn(run, clashes, 'cannot be merged by lines');
  if (marked.length === 0) return { merged };

  await fork.putOn(tipOf(run), merged);
  let open = marked;
  for (let round = 0; round < Math.max(setup.settings.checks.repairs, 1); round++) {
    reporter.step(fork.purpose.task, `Resolving a conflict in ${listSome(open, 3)}`);
    await fork.assign({ kind: 'resolve', text: resolveRequest(open) }).catch((error) => {
      if (!(error instanceof Blocked)) throw error;
      throw conflictIn(run, marked, `was not resolved. ${error.message.replace(/\.$/, '')}`);
    });
    open = stillMarked(
      run,
      partOf(fork.work, (path) => marked.includes(path)),
    );
    if (open.length === 0) return { merged: fork.work, conflict: describeConflict(run, marked) };
  }
  throw conflictIn(run, open, 'was not resolved');
}

function stillMarked({ setup }: Run, work: Work): string[] {
  return diffsOf(setup.project, work)
    .filter(addsMarkers)
    .map(({ path }) => path);
}

function conflictIn(run: Run, paths: string[], fate: string): Blocked {
  return new Blocked(`Its conflict in ${describeConflict(run, paths)} ${fate}.`);
}

function describeConflict({ commits }: Run, paths: string[]): string {
  const others = [...new Set(paths.flatMap((path) => ownerOf(commits, path) ?? []))];
  return listSome(paths) + (others.length > 0 ? ` with ${listSome(others)}` : '');
}

/** Why work cannot be committed as it is, and what to ask of its worker if they could cure that. */
interface Objection {
  reason: string;
  request: string | undefined;
  failedChecks?: FailedCheck[];
}

/** It is exactly what would be committed that must pass, so what is left out cannot help. */
async function makePass<Label>(run: Run, landing: Landing<Label>, merged: Work): Promise<Sifted> {
  const { fork, repairs, required = [] } = landing;
  let work = merged;
  for (let round = 1; ; round++) {
    const sifted = await sift(run, work);
    if (sifted.taken.size === 0) return sifted;
    const objection =
      objectToLosses(run, work, required) ??
      (await objectToLeaks(run, sifted)) ??
      (await objectToFailures(run, fork, sifted, round > 1));
    if (!objection) return sifted;

    const { reason, request, failedChecks } = objection;
    const blocked = (why: string): Blocked =>
      failedChecks ? new BlockedByChecks(why, failedChecks) : new Blocked(why);
    if (!request || round > repairs) throw blocked(reason);
    run.reporter.step(fork.purpose.task, `Repair ${round} of ${repairs}`);
    await fork.putOn(tipOf(run), work);
    await fork.assign({ kind: 'repair', text: request }).catch((error) => {
      throw error instanceof Blocked ? blocked(`${reason}\n${error.message}`) : error;
    });
    work = fork.work;
  }
}

/** Deleting a new test is the quickest way to make it stop failing. */
function objectToLosses(
  { setup, trunk }: Run,
  work: Work,
  required: readonly string[],
): Objection | undefined {
  const state = withWork(setup.project, trunk.state, work);
  const lost = required.filter(
    (path) => (state.get(path)?.current ?? setup.project.capture(path)).kind === 'absent',
  );
  if (lost.length === 0) return undefined;
  return {
    reason: `Its worker removed ${listSome(lost, 20)}, which the task names.`,
    request: `${restoreRequest(lost)}\n\n${mergeNote([])}`,
  };
}

async function objectToLeaks(run: Run, { taken }: Sifted): Promise<Objection | undefined> {
  const leaks = await findLeaks(run, taken);
  if (leaks.size === 0) return undefined;
  const clause = describeLeaks(leaks);
  return {
    reason: `It cannot be committed: ${clause}.\nIf that is no secret, set it in a command, not as a variable.`,
    request: `${leakRequest(clause)}\n\n${mergeNote([])}`,
  };
}

async function objectToFailures(
  { setup, trunk }: Run,
  fork: Fork,
  { taken, left }: Sifted,
  wasRepaired: boolean,
): Promise<Objection | undefined> {
  const installs = [...taken.keys()].some((path) => concernOf(path) === 'dependencies');
  // A repair may have installed what was missing, with no change to a manifest.
  if (installs || wasRepaired) await trunk.tryOutputOf(fork.workspace);
  const checked = await trunk.check(withWork(setup.project, trunk.state, taken), fork.purpose.task);
  if (!checked.verdict || !checked.obstacle) return undefined;

  const reason = describeObstacle(checked, trunk.hiddenPaths);
  const failedChecks = failedResults(checked.verdict).map(({ check, output }) => ({
    check,
    output,
  }));
  if (checked.obstacle !== 'new-failures') return { reason, failedChecks, request: undefined };
  const absent = [...left.keys(), ...trunk.hiddenPaths];
  return {
    reason,
    failedChecks,
    request: `${repairPrompt(newlyFailed(checked.verdict))}\n\n${mergeNote(absent)}`,
  };
}
