import * as z from 'zod';
import { refuseCheck } from '../../../agent/verify-consent.ts';
import type { CheckRequest } from '../../../checks/check-draft.ts';
import type { Standing } from '../../../checks/verdict.ts';
import { describeOutputs, describeVerdict } from '../../../operations/reports/checks.ts';
import { describeQa } from '../../../operations/reports/qa.ts';
import { QA_MODES } from '../../../workflows/qa/modes.ts';
import { runQa } from '../../../workflows/qa/run-qa.ts';
import { findTarget } from '../../../workflows/qa/target.ts';
import { checkWorkspace, NO_CHECKS } from '../../../workspace/checks.ts';
import type { Workspace } from '../../../workspace/workspace.ts';
import { type ServedTool, serveTool } from '../served-tool.ts';
import type { Visit } from '../visit.ts';

export const subjectParameters = {
  branch: z.boolean().optional().describe('take the branch, though your draft has changes'),
  base: z.string().optional().describe('take the branch, against this ref'),
};

export function checkTools(visit: Visit): ServedTool[] {
  return [
    serveTool({
      name: 'run_checks',
      description:
        "Run the project's own tests, lint and types on what applying your draft would write. " +
        'Each failure is labelled new or old. The user sees this verdict before they apply.',
      reach: 'drafts',
      parameters: {},
      run: (_, { signal }) =>
        visit.inDraft(signal, async (workspace, signal) => {
          const verdict = await runChecks(visit, workspace, signal);
          if (!verdict) return NO_CHECKS;
          const parts = [describeVerdict(verdict), ...describeOutputs(verdict)];
          return parts.join('\n\n');
        }),
    }),
    serveTool({
      name: 'run_qa',
      description:
        'Test a change or the whole project, and class what fails. diff: what your draft, or else ' +
        'the branch, changed. regression: that and its dependents, counting only new failures. ' +
        'full: everything, with coverage. quick: 30 seconds of lint, types and smoke tests.',
      reach: 'drafts',
      parameters: { mode: z.enum(QA_MODES).optional(), ...subjectParameters },
      run: ({ mode, ...choice }, { signal }) =>
        visit.inDraft(signal, async (workspace, signal) => {
          const target = await findTarget(workspace, mode, choice);
          const report = await runQa(workspace, target, throughGate(visit, workspace, signal));
          return describeQa(report, target.subject);
        }),
    }),
  ];
}

export function runChecks(
  visit: Visit,
  workspace: Workspace,
  signal: AbortSignal,
): Promise<Standing | undefined> {
  const seconds = workspace.setup.settings.checks.timeout;
  return checkWorkspace(workspace, { ...throughGate(visit, workspace, signal), seconds });
}

/** A check runs code that the agent may have written, so asking for one is no consent. */
function throughGate(
  { frontEnd }: Visit,
  workspace: Workspace,
  signal: AbortSignal,
): Omit<CheckRequest, 'seconds'> {
  const { mode } = workspace.setup.settings;
  const notify = (text: string): void => frontEnd.emit({ type: 'notice', text });
  let telling: Promise<void> | undefined;
  return {
    signal,
    async refuse(line) {
      telling ??= workspace.sandbox.isolation().then(({ notes }) => notes.forEach(notify));
      await telling;
      return refuseCheck({ workspace, mode }, frontEnd.ask, line, signal);
    },
    notify,
    onStart() {},
  };
}
