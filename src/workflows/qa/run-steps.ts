/** Runs a plan's steps on what the draft shows, and the failed ones again on the base. */

import { shortenOutput } from '../../agent/repair-prompt.ts';
import { candidateOf } from '../../checks/candidate.ts';
import type { Check } from '../../checks/check.ts';
import { lineOf } from '../../checks/check.ts';
import type { CheckRequest } from '../../checks/check-draft.ts';
import { resultOf, ruleOut, runOn } from '../../checks/check-draft.ts';
import { compareFailures, crashesIn } from '../../checks/failures.ts';
import type { Run } from '../../checks/run-check.ts';
import { runCheck, startClock, unverified } from '../../checks/run-check.ts';
import type { Site } from '../../checks/site.ts';
import { inScratch } from '../../checks/site.ts';
import type { CheckResult } from '../../checks/verdict.ts';
import type { Changes } from '../../draft/entry.ts';
import { withoutLcov } from './coverage.ts';
import type { Step } from './plan.ts';
import { withTests } from './variants.ts';

export interface Ran {
  step: Step;
  run: Run;
}

const LONGEST_OUTPUT = 20_000;

export async function runSteps(site: Site, steps: Step[], request: CheckRequest): Promise<Ran[]> {
  const start = performance.now();
  const first = await runOnce(site, steps, request);
  // A variant may fail for its own reasons, such as a coverage plug-in that is not installed.
  // Unless it names a failure, the project's own command has the last word.
  const doubtful = first.filter(({ step, run }) => isDoubtful(step, run));
  const plain = doubtful.map(({ step: { plain } }) => ({ plain, check: plain }));
  const seconds = Math.max(0, Math.round(request.seconds - (performance.now() - start) / 1000));
  const again = await runOnce(site, plain, { ...request, seconds });
  return first.map((ran) => again[doubtful.indexOf(ran)] ?? ran);
}

function isDoubtful({ plain, check }: Step, run: Run): boolean {
  // A smoke script is a command of the project's own, and only starts like its test command.
  const hasOurArguments = check.command.startsWith(`${plain.command} `);
  if (!hasOurArguments || run.status !== 'failed') return false;
  const crashes = crashesIn(run.text);
  return compareFailures(run, undefined).failures.every(({ name }) => crashes.has(name));
}

async function runOnce(site: Site, steps: Step[], request: CheckRequest): Promise<Ran[]> {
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
export interface Baseline {
  /** What turns the project into it. */
  changes: Changes;
  /** The files that it lacks. */
  added: ReadonlySet<string>;
}

/** How the failed steps fare on the baseline. One with only new test files has nothing to run. */
export async function runOnBaseline(
  site: Site,
  ran: readonly Ran[],
  { changes, added }: Baseline,
  { seconds, signal, onStart }: CheckRequest,
): Promise<Map<Step, Run>> {
  const asBefore = ({ plain, check, tests }: Step): Check | undefined => {
    const old = tests?.filter((path) => !added.has(path));
    if (!old) return check;
    return old.length > 0 ? withTests(plain, old) : undefined;
  };
  const failed = ran.flatMap(({ step, run }) => {
    const check = run.status === 'failed' && asBefore(step);
    return check ? [{ step, check }] : [];
  });

  const runs = new Map<Step, Run>();
  if (failed.length === 0) return runs;
  await inScratch(site, changes, async (sandbox) => {
    const clock = startClock(seconds, signal);
    for (const { step, check } of failed) {
      onStart(lineOf(check), true);
      runs.set(step, await runCheck(sandbox, check, clock));
    }
  });
  return runs;
}

/** Coverage data would crowd the failures out of the output that is kept. */
export function toResult({ step, run }: Ran, before: Run | undefined): CheckResult {
  const result = resultOf(step.check, run, before);
  if (result.status !== 'failed' || run.status !== 'failed') return result;
  if (!run.text?.includes('end_of_record')) return result;
  return { ...result, output: shortenOutput(withoutLcov(run.text).trim(), LONGEST_OUTPUT) };
}
