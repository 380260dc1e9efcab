/** Runs QA: the planned checks on what the draft shows, and the failed ones again on the base. */

import { candidateOf } from '../../checks/candidate.ts';
import { type Check, lineOf } from '../../checks/check.ts';
import { type CheckRequest, ruleOut, runOn } from '../../checks/check-draft.ts';
import { type CheckContext, inScratch } from '../../checks/context.ts';
import { compareFailures, crashesIn } from '../../checks/failures.ts';
import { pathsThatMoved, readProjectState } from '../../checks/project-state.ts';
import { type CheckRun, runCheck, startTimeBudget, unverified } from '../../checks/run-check.ts';
import type { Draft } from '../../draft/draft.ts';
import type { Change, Changes } from '../../draft/entry.ts';
import { checkContextOf } from '../../workspace/checks.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { ChangeSubject } from '../subject.ts';
import { planQa, type QaStep, type QaTarget, type StepRun, withTests } from './plan.ts';
import { type QaReport, reportOn } from './report.ts';

export interface QaRequest extends Omit<CheckRequest, 'seconds' | 'selection'> {
  /**
   * The paths that had changed before a fix. Their tests must run again, even if the fix reverted
   * them.
   */
  earlier?: readonly string[];
}

const QUICK_SECONDS = 30;

/** It changes neither the project nor the draft. Rejects when the request's signal is aborted. */
export async function runQa(
  workspace: Workspace,
  target: QaTarget,
  given: QaRequest,
): Promise<QaReport> {
  const { draft, sandbox, setup } = workspace;
  const { mode, subject } = target;
  await sandbox.collect();
  const paths = subject?.diffs.map(({ path }) => path) ?? draft.changes.keys();
  const changed = [...new Set([...paths, ...(given.earlier ?? [])])];
  if (subject && changed.length === 0) {
    const nothing = { changed, dependents: [], results: [], issues: [], coverage: null };
    return {
      mode,
      status: 'passed',
      ...nothing,
      notes: ['Nothing has changed, so nothing was run.'],
    };
  }

  const seconds = mode === 'quick' ? QUICK_SECONDS : setup.settings.checks.timeout;
  const request = { ...given, seconds };
  const site = checkContextOf(workspace, request.notify);
  const plan = await planQa(workspace, mode, changed, request.signal);
  const before = await readProjectState(draft.project, setup.ownPaths);
  const ran = await runSteps(site, plan.steps, request);
  const moved = pathsThatMoved(before, await readProjectState(draft.project, setup.ownPaths));
  const onBase = subject && (await runOnBaseline(site, ran, baselineOf(subject, draft), request));
  return reportOn({ target, changed, plan, ran, onBase, moved }, setup.settings.qa.coverage);
}

/**
 * The baseline of a draft is the project. That of a branch is the project with the branch's changes
 * reverted.
 */
function baselineOf({ kind, diffs }: ChangeSubject, { project }: Draft): QaBaseline {
  const added = new Set(diffs.filter(({ kind }) => kind === 'added').map(({ path }) => path));
  const changes = new Map<string, Change>();
  for (const { path, before, after } of kind === 'branch' ? diffs : []) {
    // A file that could not be read is absent on both sides, and stays as it is.
    const isKnown = before.kind !== 'absent' || after.kind !== 'absent';
    if (isKnown) changes.set(path, { base: project.tryCapture(path), current: before });
  }
  return { changes, added };
}

async function runSteps(
  site: CheckContext,
  steps: QaStep[],
  request: CheckRequest,
): Promise<StepRun[]> {
  const start = performance.now();
  const first = await runOnce(site, steps, request);
  // A variant may fail for its own reasons, such as a coverage plug-in that is not installed.
  // Unless it names a failure, the project's own command is run and decides.
  const doubtful = first.filter(({ step, run }) => isDoubtful(step, run));
  const plain = doubtful.map(({ step: { plain } }) => ({ plain, check: plain }));
  const seconds = Math.max(0, Math.round(request.seconds - (performance.now() - start) / 1000));
  const again = await runOnce(site, plain, { ...request, seconds });
  return first.map((ran) => again[doubtful.indexOf(ran)] ?? ran);
}

function isDoubtful({ plain, check }: QaStep, run: CheckRun): boolean {
  // A smoke script is the project's own command, though it may begin like the test command.
  const hasOurArguments = check.command.startsWith(`${plain.command} `);
  if (!hasOurArguments || run.status !== 'failed') return false;
  const crashes = crashesIn(run.text);
  return compareFailures(run, undefined).failures.every(({ name }) => crashes.has(name));
}

async function runOnce(
  site: CheckContext,
  steps: QaStep[],
  request: CheckRequest,
): Promise<StepRun[]> {
  const checks = steps.map(({ check }) => check);
  const refused = await ruleOut(checks, request);
  const allowed = checks.filter((check) => !refused.has(check));
  const runs = new Map([
    ...refused,
    ...(await runOn(candidateOf(site.draft), allowed, site, request)),
  ]);
  return steps.map((step) => ({
    step,
    run: runs.get(step.check) ?? unverified('It did not run.'),
  }));
}

/** The state before the changes. */
export interface QaBaseline {
  /** The changes that turn the project into that state. */
  changes: Changes;
  /** The files that did not exist in that state. */
  added: ReadonlySet<string>;
}

/** Runs the failed steps on the baseline. A step whose test files are all new is skipped. */
async function runOnBaseline(
  site: CheckContext,
  ran: readonly StepRun[],
  { changes, added }: QaBaseline,
  { seconds, signal, onStart }: CheckRequest,
): Promise<Map<QaStep, CheckRun>> {
  const asBefore = ({ plain, check, tests }: QaStep): Check | undefined => {
    const old = tests?.filter((path) => !added.has(path));
    if (!old) return check;
    return old.length > 0 ? withTests(plain, old) : undefined;
  };
  const failed = ran.flatMap(({ step, run }) => {
    const check = run.status === 'failed' && asBefore(step);
    return check ? [{ step, check }] : [];
  });

  const runs = new Map<QaStep, CheckRun>();
  if (failed.length === 0) return runs;
  await inScratch(site, changes, async (sandbox) => {
    const clock = startTimeBudget(seconds, signal);
    for (const { step, check } of failed) {
      onStart(lineOf(check), true);
      runs.set(step, await runCheck(sandbox, check, clock));
    }
  });
  return runs;
}
