/** What follows a wave: a code review, at most two rounds of fixes, and one simplification. */

import type { Task } from '../../briefs/brief.ts';
import type { FileDiff } from '../../draft/diff/file-diff.ts';
import { isCritical } from '../code-review/finding.ts';
import { fixRequest } from '../code-review/prompts.ts';
import { concernOf, isMigration } from '../file-kinds.ts';
import type { WorkerAssignment } from './agents.ts';
import { commitMessage, descriptionOf, ownerOf } from './commit-messages.ts';
import { note } from './context.ts';
import { tipOf, WorkerFork } from './fork.ts';
import type { RecordOf } from './journal.ts';
import { boundariesByFile, findWeakenings, land } from './land.ts';
import { introduceWave, simplifyRequest } from './prompts.ts';
import { BlockedError, type ShipRun } from './run.ts';
import { type ChangeSet, diffsOf, type TreeState, workBetween } from './tree-state.ts';

const MOST_FIX_ROUNDS = 2;

const SENSITIVE_WORD =
  /^(o?auth[nz]?\d?|authenticat.*|authori[sz].*|login|signin|passwords?|credentials?|jwt|sso|rbac|permissions?|sessions?|payments?|pay|billing|checkout|invoices?|refunds?|stripe|migrations?|migrate)$/;

export interface LandedWave {
  number: number;
  start: TreeState;
  /** The tasks that landed. There is at least one. */
  tasks: [Task, ...Task[]];
}

type WaveReviewRecord = RecordOf<'review'>;

/** The journal or the branch records each step, so a resume repeats none that was finished. */
export async function reviewWave(run: ShipRun, wave: LandedWave): Promise<void> {
  const isOfWave = (id: string): boolean => wave.tasks.some((task) => task.id === id);
  const last = run.commits.at(-1);
  if (last?.subject.startsWith('refactor(') && last.tasks.some(isOfWave)) return;

  for (;;) {
    const review = await reviewTip(run, wave);
    if (review.status === 'small') return;
    const critical = review.findings.filter(isCritical);
    const rounds = new Set(reviewsOf(run, wave).map(({ commit }) => commit)).size - 1;
    if (critical.length === 0 || rounds >= MOST_FIX_ROUNDS) break;
    run.reporter.step(undefined, `Fixing what the review of wave ${wave.number} found`);
    if (!(await improve(run, wave, { kind: 'fix', text: fixRequest(critical) }))) break;
  }

  const paths = [...workOfWave(run, wave)]
    .filter(([path, { current }]) => current.kind === 'file' && concernOf(path) === 'code')
    .map(([path]) => path);
  if (paths.length === 0) return;
  run.reporter.step(undefined, `Simplifying wave ${wave.number}`);
  await improve(run, wave, { kind: 'simplify', text: simplifyRequest(paths) });
}

function workOfWave({ setup, branchDraft }: ShipRun, { start }: LandedWave): ChangeSet {
  return workBetween(setup.project, start, branchDraft.state);
}

function reviewsOf({ journal }: ShipRun, { number }: LandedWave): WaveReviewRecord[] {
  return journal.all('review').filter(({ wave }) => wave === number);
}

async function reviewTip(run: ShipRun, wave: LandedWave): Promise<WaveReviewRecord> {
  const { setup, agents, branch, branchDraft, journal, reporter, signal } = run;
  const earlier = reviewsOf(run, wave).at(-1);
  if (earlier?.commit === branch.tip && earlier.status !== 'not-reviewed') return earlier;

  const diffs = diffsOf(setup.project, workOfWave(run, wave));
  const titles = wave.tasks.map(({ title }) => title);
  let result: Pick<WaveReviewRecord, 'status' | 'reason' | 'findings'> = {
    status: 'small',
    findings: [],
  };
  if (
    earlier?.status === 'reviewed' ||
    needsReviewer(diffs, titles, setup.settings.ship.reviewLines)
  ) {
    reporter.step(undefined, `Reviewing wave ${wave.number}`);
    const outcome = await agents.review({
      setup,
      draft: { changes: branchDraft.state },
      diffs,
      context: `${run.briefing}\n\n${introduceWave(wave.tasks)}`,
      frontEnd: reporter.frontEndFor(undefined),
      signal,
    });
    // If this review fails, nothing shows that the earlier findings were fixed, so they stay open.
    const findings = earlier?.findings.length ? earlier.findings : outcome.findings;
    result =
      outcome.status === 'reviewed'
        ? { status: outcome.status, findings: outcome.findings }
        : { status: outcome.status, reason: outcome.reason, findings };
  }
  const review: WaveReviewRecord = {
    type: 'review',
    wave: wave.number,
    commit: branch.tip,
    ...result,
  };
  journal.add(review);
  reporter.emit({ type: 'review', wave: wave.number, ...result });
  return review;
}

/**
 * One pass over the wave, committed under the tasks whose files it changed. False if none landed.
 */
async function improve(
  run: ShipRun,
  wave: LandedWave,
  assignment: WorkerAssignment,
): Promise<boolean> {
  const isFix = assignment.kind === 'fix';
  const name = `The ${isFix ? 'review fix' : 'simplification'} of wave ${wave.number}`;
  const role = isFix ? 'worker' : 'reviewer';
  const fork = await WorkerFork.open(run, { name, role, introduction: introduceWave(wave.tasks) });
  const taskOf = (path: string): Task => {
    const owner = ownerOf(run.commits, path);
    return wave.tasks.find(({ id }) => id === owner) ?? wave.tasks[0];
  };
  try {
    await fork.resetTo(tipOf(run));
    await fork.assign(assignment);
    const { work } = fork;
    if (work.size === 0) return false;
    const [weakening] = isFix ? [] : findWeakenings(run, work);
    if (weakening) throw new BlockedError(`It ${weakening}.`);

    const { reasons } = await land<Task>(run, {
      fork,
      work,
      // A simplification that breaks something is not worth a repair.
      repairs: isFix ? run.setup.settings.checks.repairs : 0,
      boundariesOf: (passed) => boundariesByFile(passed, wave.tasks, taskOf),
      messageOf: (tasks) =>
        commitMessage({
          type: isFix ? 'fix' : 'refactor',
          description: isFix ? 'address review findings' : simplified(tasks[0] ?? wave.tasks[0]),
          brief: run.brief,
          tasks: tasks.map(({ id }) => id),
        }),
    });
    if (reasons.length > 0) note(run, `${name} left out ${reasons.join('; ')}.`);
    return true;
  } catch (error) {
    if (!(error instanceof BlockedError)) throw error;
    if (!run.agents.whyStopped()) note(run, `${name} was dropped. ${error.message}`);
    return false;
  } finally {
    await fork.close({ keep: false });
  }
}

function simplified(task: Task): string {
  return `simplify "${descriptionOf(task)}"`;
}

/** `titles` are those of the tasks that made the changes. */
function needsReviewer(
  diffs: readonly FileDiff[],
  titles: readonly string[],
  leastLines: number,
): boolean {
  const lines = diffs.reduce((sum, { added, removed }) => sum + added + removed, 0);
  const paths = diffs.map(({ path }) => path);
  return (
    lines >= leastLines ||
    paths.some((path) => isMigration(path)) ||
    [...paths, ...titles].some(isSensitive)
  );
}

/** Matches whole words, so that `useAuth.ts` counts and `author.ts` does not. */
function isSensitive(text: string): boolean {
  const words = text.replace(/([a-z])([A-Z])/g, '$1 $2').toLowerCase();
  return words.split(/[^a-z\d]+/).some((word) => SENSITIVE_WORD.test(word));
}
