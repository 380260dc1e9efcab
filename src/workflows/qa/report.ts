/** Turns the results of a QA run into its report. */

import { shortenOutput } from '../../agent/checked-turn.ts';
import { resultOf } from '../../checks/check-draft.ts';
import type { CheckRun } from '../../checks/run-check.ts';
import { type CheckResult, statusOf, type Verdict } from '../../checks/verdict.ts';
import { listSome } from '../../platform/wording.ts';
import { NO_CHECKS } from '../../workspace/checks.ts';
import { concernOf } from '../file-kinds.ts';
import {
  type FileCoverage,
  gapsInChanges,
  gapsInCoverage,
  gatherCoverage,
  withoutLcov,
} from './coverage.ts';
import { issuesOf, type QaIssue } from './issues.ts';
import type { QaMode } from './modes.ts';
import type { QaPlan, QaStep, QaTarget, StepRun } from './plan.ts';

const LONGEST_OUTPUT = 20_000;

export interface QaReport {
  mode: QaMode;
  /** Coverage gaps never fail a run. In `regression`, neither do failures that the base has too. */
  status: Verdict['status'];
  changed: string[];
  dependents: string[];
  results: CheckResult[];
  issues: QaIssue[];
  /** Only `full` measures it. */
  coverage: FileCoverage[] | null;
  notes: string[];
}

export interface QaResults {
  target: QaTarget;
  changed: string[];
  plan: QaPlan;
  ran: StepRun[];
  /** How the failed steps fared without the changes. Undefined if nothing was compared. */
  onBase: ReadonlyMap<QaStep, CheckRun> | undefined;
  /** The project's files that were saved while the steps ran. */
  moved: string[];
}

export function reportOn(gathered: QaResults, leastCovered: number): QaReport {
  const { target, changed, plan, ran, onBase, moved } = gathered;
  const { mode, subject } = target;
  const judged = ran.map((one) => ({ ...one, result: toResult(one, onBase?.get(one.step)) }));
  const failures = judged.flatMap(({ step: { check }, run, result }) => {
    if (result.status !== 'failed' || run.status !== 'failed') return [];
    const text = run.text ?? run.output;
    return issuesOf({ check, result, text, wasCompared: onBase !== undefined }, plan.files);
  });
  const coverage = mode === 'full' ? gatherCoverage(ran, plan.files) : undefined;
  const gaps = coverage
    ? gapsInCoverage(coverage, leastCovered)
    : gapsInChanges(subject?.diffs ?? [], plan.scope?.untested ?? []);

  const results = judged.map(({ result }) => result);
  const status = statusOf(results.filter((result) => affectsStatus(result, mode)));
  const doubts = [...doubtsAbout(ran, moved), ...doubtsAboutAge(gathered, results)];
  const unmeasured = coverage?.unmeasured ?? [];
  return {
    mode,
    status: status === 'passed' && doubts.length > 0 ? 'unverified' : status,
    changed,
    dependents: plan.scope?.dependents ?? [],
    results,
    issues: [...failures, ...gaps],
    coverage: coverage?.files ?? null,
    notes: [...doubts, ...unmeasured.map((check) => `No coverage could be had from \`${check}\`.`)],
  };
}

/** Whether a result counts towards the run's status, and so whether a failure should be fixed. */
export function affectsStatus(result: CheckResult, mode: QaMode): boolean {
  return mode !== 'regression' || result.status !== 'failed' || result.isNew;
}

function doubtsAbout(ran: StepRun[], moved: string[]): string[] {
  if (ran.length === 0) return [NO_CHECKS];
  return moved.length > 0 ? [`${listSome(moved)} changed while the checks ran.`] : [];
}

/**
 * A branch's base runs with the packages that are installed now, so a failure that an upgrade
 * caused looks old.
 */
function doubtsAboutAge({ target, changed }: QaResults, results: CheckResult[]): string[] {
  const manifests = changed.filter((path) => concernOf(path) === 'dependencies');
  const isAnyForgiven = results.some((result) => !affectsStatus(result, target.mode));
  if (target.subject?.kind !== 'branch' || !isAnyForgiven || manifests.length === 0) return [];
  return [
    `The branch changes ${listSome(manifests)}, and its base ran with today's packages, so the failures that look old may be new.`,
  ];
}

/** LCOV data is removed, since it would crowd the failures out of the output that is kept. */
function toResult({ step, run }: StepRun, before: CheckRun | undefined): CheckResult {
  const result = resultOf(step.check, run, before);
  if (result.status !== 'failed' || run.status !== 'failed') return result;
  if (!run.text?.includes('end_of_record')) return result;
  return { ...result, output: shortenOutput(withoutLcov(run.text).trim(), LONGEST_OUTPUT) };
}
