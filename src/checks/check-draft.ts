/** Checks what an apply would write, and stores the verdict. */

import { describeError } from '../platform/errors.ts';
import { listSome } from '../platform/wording.ts';
import type { Sandbox } from '../sandbox/sandbox-api.ts';
import { runBaseline } from './baseline.ts';
import { type Candidate, candidateOf, type Selection } from './candidate.ts';
import { type Check, lineOf } from './check.ts';
import { doubtAll, doubtWeakenedTests, findPresumed, withCause } from './doubts.ts';
import { compareFailures, ranNoTest } from './failures.ts';
import { findChecks } from './find-checks.ts';
import { pathsThatMoved, readProjectState } from './project-state.ts';
import { type Run, runCheck, startClock, unverified } from './run-check.ts';
import { inScratch, type Site } from './site.ts';
import { StrayPaths } from './stray-paths.ts';
import { type CheckResult, type Standing, statusOf } from './verdict.ts';
import { saveVerdict } from './verdict-store.ts';

export interface CheckRequest {
  selection?: Selection | undefined;
  /** For all of the checks together. Labelling their failures gets as much again. */
  seconds: number;
  /** Paths that the draft deletes only to keep them from the checks, and that no apply will. */
  hidden?: readonly string[] | undefined;
  signal: AbortSignal;
  /** Resolves to the reason if this command may not run. */
  refuse(line: string): Promise<string | undefined>;
  /** `isBaseline` is set when failed checks start again, without the draft. */
  onStart(line: string, isBaseline: boolean): void;
  notify(text: string): void;
}

export type Runs = Map<Check, Run>;

const REMOVED = 'The draft removes this check, or leaves it unable to run.';
const REWRITTEN = 'It passes, but the draft changes what it runs.';
const BLOCKED = 'No test ran, because of an error that the project has without the draft too.';

/** Undefined if there are no checks. Rejects when the request's signal is aborted. */
export async function checkDraft(site: Site, request: CheckRequest): Promise<Standing | undefined> {
  const { draft, sandbox, ownPaths } = site;
  await sandbox.collect();
  const { revision } = draft.history;
  const { checks, manifests } = await findChecks(site, request.selection);
  if (checks.length === 0) return undefined;
  const runs = await ruleOut(checks, request);

  // The project is read after the questions, which may have waited for a long time.
  const project = await readProjectState(draft.project, ownPaths);
  const candidate = candidateOf(draft, request.selection);
  const presumed = findPresumed(site, candidate, manifests);
  for (const check of checks) check.variables = presumed.variables;
  const allowed = checks.filter((check) => !runs.has(check));
  for (const [check, run] of await runOn(candidate, allowed, site, request)) runs.set(check, run);

  const failed = checks.filter((check) => runs.get(check)?.status === 'failed');
  const isEmpty = candidate.changes.size === 0;
  if (!isEmpty && failed.length > 0) request.onStart(listSome(failed.map(lineOf)), true);
  const clock = startClock(request.seconds, request.signal);
  const baseline = isEmpty
    ? undefined
    : await runBaseline(site, failed, project.fingerprint, clock);
  const results = new Map<Check, CheckResult>();
  for (const [check, run] of runs) {
    const result = resultOf(check, run, baseline ? baseline.get(lineOf(check)) : run);
    results.set(check, await withCause(site, result, run));
  }
  await doubtWeakenedTests(site, request, candidate, results, (changes, tests) =>
    runOn({ ...candidate, changes, isAsShown: false }, tests, site, request),
  );
  if (presumed.doubt) doubtAll(results, () => presumed.doubt);
  // Checks have had the ignored files of commands taken out of their sight. This puts them back.
  await sandbox.collect();

  const moved = pathsThatMoved(project, await readProjectState(draft.project, ownPaths));
  if (moved.length > 0) request.notify(`${listSome(moved)} changed while the checks ran.`);
  const hasDraftMoved = draft.history.revision !== revision;
  const verdict = {
    status: statusOf([...results.values()]),
    // Checks that saw the draft change hold for no state of it, even one that an undo brings back.
    draftState: hasDraftMoved ? '' : candidate.fingerprint,
    projectState: project.fingerprint,
    time: Date.now(),
    results: [...results.values()],
    installs: presumed.installs,
  };
  saveVerdict(draft, verdict);
  if (hasDraftMoved) return { ...verdict, stale: 'draft' };
  return { ...verdict, stale: moved.length > 0 ? 'project' : undefined };
}

/** The checks that will not run, each with the reason. */
export async function ruleOut(checks: Check[], { refuse }: CheckRequest): Promise<Runs> {
  const runs: Runs = new Map();
  for (const check of checks) {
    const reason = check.tampering === 'removed' ? REMOVED : await refuse(lineOf(check));
    if (reason) runs.set(check, unverified(reason));
  }
  return runs;
}

export async function runOn(
  candidate: Candidate,
  checks: Check[],
  site: Site,
  request: CheckRequest,
): Promise<Runs> {
  const none = (reason: string): Runs =>
    new Map(checks.map((check) => [check, unverified(reason)]));
  if (checks.length === 0) return new Map();
  if (candidate.conflicts.length > 0) {
    const paths = listSome(candidate.conflicts.map(({ path }) => path));
    return none(`The draft conflicts with your edits to ${paths}, so there is no merge to check.`);
  }

  const strays = new StrayPaths(site.draft.project, candidate.changes);
  // A view cannot tell a job's writes from a check's, and would drop both.
  const hasJobs = site.sandbox.jobs().some((job) => !job.exit);
  try {
    if (candidate.isAsShown && !hasJobs) return await runAll(checks, site.sandbox, strays, request);
    return await inScratch(site, candidate.changes, async (sandbox, scratch) => {
      await site.sandbox.shareOutputWith(scratch);
      return runAll(checks, sandbox, strays, request);
    });
  } catch (error) {
    request.signal.throwIfAborted();
    return none(`It could not run. ${describeError(error)}`);
  }
}

async function runAll(
  checks: Check[],
  sandbox: Sandbox,
  strays: StrayPaths,
  { seconds, signal, onStart }: CheckRequest,
): Promise<Runs> {
  const { showsProjectPath } = await sandbox.isolation();
  const clock = startClock(seconds, signal);
  const runs: Runs = new Map();
  for (const check of checks) {
    onStart(lineOf(check), false);
    const run = await runCheck(sandbox, check, clock);
    const isBeyondDoubt = showsProjectPath || run.status === 'unverified';
    const stray = isBeyondDoubt ? undefined : await strays.find(check, run.output, sandbox, signal);
    const doubt = `It may have run the project's code in place of the draft's: ${stray} names the project's own folder.`;
    runs.set(check, stray ? unverified(doubt, run.seconds) : run);
  }
  return runs;
}

export function resultOf(check: Check, run: Run, before: Run | undefined): CheckResult {
  const named = { check: lineOf(check), seconds: run.seconds };
  if (run.status === 'unverified') return { ...named, status: run.status, reason: run.reason };
  if (run.status === 'passed') {
    if (check.tampering) return { ...named, status: 'unverified', reason: REWRITTEN };
    return { ...named, status: run.status };
  }

  // The failures of another script say nothing about this one's.
  const isComparable = before?.status === 'failed' && !check.tampering;
  const comparison = compareFailures(run, isComparable ? before : undefined);
  // With nothing pending, a run is its own baseline, and there is no draft for it to speak for.
  if (!comparison.isNew && run !== before && ranNoTest(run)) {
    const names = listSome(comparison.failures.map(({ name }) => name));
    return { ...named, status: 'unverified', reason: `${BLOCKED} See ${names}.` };
  }
  return { ...named, status: run.status, code: run.code, ...comparison, output: run.output };
}
