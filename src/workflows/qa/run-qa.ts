import type { CheckRequest } from '../../checks/check-draft.ts';
import { pathsThatMoved, readProjectState } from '../../checks/project-state.ts';
import type { Draft } from '../../draft/draft.ts';
import type { Change } from '../../draft/entry.ts';
import { siteOf } from '../../workspace/checks.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { Subject } from '../code-review/subject.ts';
import { planQa } from './plan.ts';
import type { QaReport } from './report.ts';
import { reportOn } from './report.ts';
import type { Baseline } from './run-steps.ts';
import { runOnBaseline, runSteps } from './run-steps.ts';
import type { QaTarget } from './target.ts';

export interface QaRequest extends Omit<CheckRequest, 'seconds' | 'selection'> {
  /** What had changed before a fix. Its tests must run again, even if the fix took the change back. */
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
  const site = siteOf(workspace, request.notify);
  const plan = await planQa(workspace, mode, changed, request.signal);
  const before = await readProjectState(draft.project, setup.ownPaths);
  const ran = await runSteps(site, plan.steps, request);
  const moved = pathsThatMoved(before, await readProjectState(draft.project, setup.ownPaths));
  const onBase = subject && (await runOnBaseline(site, ran, baselineOf(subject, draft), request));
  return reportOn({ target, changed, plan, ran, onBase, moved }, setup.settings.qa.coverage);
}

/** Before a draft there is the project. Before a branch, the project with the branch taken back. */
function baselineOf({ kind, diffs }: Subject, { project }: Draft): Baseline {
  const added = new Set(diffs.filter(({ kind }) => kind === 'added').map(({ path }) => path));
  const changes = new Map<string, Change>();
  for (const { path, before, after } of kind === 'branch' ? diffs : []) {
    // A file that could not be read is absent on both sides, and stays as it is.
    const isKnown = before.kind !== 'absent' || after.kind !== 'absent';
    if (isKnown) changes.set(path, { base: project.tryCapture(path), current: before });
  }
  return { changes, added };
}
