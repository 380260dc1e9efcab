/** Hands failures to the coding agent and runs QA again, until they are gone or it cannot go on. */

import { SharedLimits } from '../../agent/limits.ts';
import type { Session } from '../../agent/session.ts';
import { repairPrompt } from '../../agent/repair-prompt.ts';
import type { FailedResult } from '../../checks/verdict.ts';
import { findWeakenedTests } from '../../checks/weakened-tests.ts';
import { diffEntries } from '../../draft/diff/file-diff.ts';
import type { Draft } from '../../draft/draft.ts';
import type { Changes } from '../../draft/entry.ts';
import { sameChange, withoutFolder } from '../../draft/entry.ts';
import type { Usage } from '../../model/model.ts';
import { count, headline } from '../../platform/wording.ts';
import type { QaReport } from './report.ts';
import { counts } from './report.ts';

export interface Fixing {
  rounds: number;
  /** The paths that the fixes changed in the draft. */
  paths: string[];
  /** Those of them in which tests were deleted or skipped. */
  weakened: string[];
  /** Why failures are left, if any are. */
  stopped: string | null;
  usage: Usage;
}

export interface FixRequest {
  session: Session;
  signal: AbortSignal;
  onRound(round: number, most: number): void;
  runAgain(): Promise<QaReport>;
}

const OPENING = "QA found that the project's checks fail.";

/** The rounds share one turn's limits on steps and cost. Each is an operation that undo takes back. */
export async function fixFailures(
  first: QaReport,
  { session, signal, onRound, runAgain }: FixRequest,
): Promise<{ report: QaReport; fixing: Fixing }> {
  const { workspace, model } = session;
  const { draft, sandbox, setup } = workspace;
  const start = new Map(draft.changes);
  const allowance = new SharedLimits(setup.settings);
  const most = Math.max(1, setup.settings.checks.repairs);
  let [report, rounds] = [first, 0];
  let stopped: string | undefined;

  while (!stopped && failuresOf(report).length > 0) {
    onRound(++rounds, most);
    const { revision } = draft.history;
    const prompt = {
      text: repairPrompt(failuresOf(report), OPENING),
      label: commitSubject(report),
    };
    session.model = allowance.meter(model);
    const result = allowance.explain(await session.send(prompt, signal));
    session.model = model;
    await sandbox.settle();
    signal.throwIfAborted();

    if (draft.history.revision === revision) stopped = 'The model changed nothing.';
    else report = await runAgain();
    if ('message' in result) stopped = result.message;
    if (rounds >= most)
      stopped ??= `Stopped after ${count(most, 'round')}, as checks.repairs says.`;
  }

  const { paths, weakened } = changedSince(start, draft);
  const left = failuresOf(report).length > 0 ? (stopped ?? null) : null;
  // Tests that pass because they no longer run prove nothing.
  const status = report.status === 'passed' && weakened.length > 0 ? 'unverified' : report.status;
  const fixing = { rounds, paths, weakened, stopped: left, usage: allowance.usage };
  return { report: { ...report, status }, fixing };
}

export function failuresOf({ results, mode }: QaReport): FailedResult[] {
  return results.filter((result) => result.status === 'failed').filter((one) => counts(one, mode));
}

/** The turn's label, which `/commit` offers as the subject. */
function commitSubject({ issues }: QaReport): string {
  const failures = issues.filter(({ check }) => check !== null);
  const issue = failures.find(({ isNew }) => isNew) ?? failures[0];
  const place = issue?.path ?? issue?.check ?? 'checks';
  const description = issue?.description.replace(place, '').replace(/^[\s:>]+/, '');
  return headline(`fix(qa): ${place} — ${description || 'make it pass'}`, 200);
}

function changedSince(start: Changes, draft: Draft): Pick<Fixing, 'paths' | 'weakened'> {
  const { changes, project } = draft;
  const paths = [...new Set([...start.keys(), ...changes.keys()])]
    .filter((path) => !sameChange(start.get(path), changes.get(path)))
    .sort();
  const diffs = paths.map((path) => {
    const before = withoutFolder(start.get(path)?.current ?? project.capture(path));
    return diffEntries(project.blobs, path, before, draft.entry(path));
  });
  return { paths, weakened: [...findWeakenedTests(diffs).keys()] };
}
