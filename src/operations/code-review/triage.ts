/** What becomes of critical findings: each is fixed, acknowledged or marked a false positive. */

import type { Agent } from '../../agent/checked-turn.ts';
import { verifyTurn } from '../../agent/checked-turn.ts';
import { SharedLimits } from '../../agent/limits.ts';
import { obstacleOf } from '../../checks/verdict.ts';
import type { Usage } from '../../model/model.ts';
import { headline } from '../../platform/wording.ts';
import type { Decision, TrackedFinding } from '../../workflows/code-review/decisions.ts';
import { recordDecision } from '../../workflows/code-review/decisions.ts';
import { fixRequest } from '../../workflows/code-review/prompts.ts';
import type { Dialogue, Option } from '../dialogue.ts';
import { summarizeVerdict } from '../reports/checks.ts';
import { placeOf } from '../reports/code-review.ts';

export interface Fixes {
  draft: string;
  /** Why the fixes cannot be trusted, or did not all happen. */
  problem: string | undefined;
  usage: Usage;
}

/** A stray Enter takes the first, which decides nothing. */
const CHOICES: Option<Decision | 'fix'>[] = [
  { label: 'Leave it open', value: 'open' },
  { label: 'Fix it in the draft', value: 'fix' },
  { label: 'Acknowledge it: it is real, and stays', value: 'acknowledged' },
  { label: 'Mark it a false positive', value: 'false-positive' },
];

/** Asks about each, and gives those to fix. All questions come first, so that the user can leave. */
export async function decideOn(
  findings: readonly TrackedFinding[],
  { session }: Agent,
  dialogue: Dialogue,
): Promise<TrackedFinding[]> {
  const choices = CHOICES.filter(({ value }) => value !== 'fix' || session.mode !== 'plan');
  const toFix: TrackedFinding[] = [];
  for (const finding of findings) {
    const question = `${placeOf(finding)}  ${headline(finding.problem, 200)}`;
    const choice = (await dialogue.choose(question, choices)) ?? 'open';
    dialogue.signal.throwIfAborted();
    if (choice === 'fix') {
      toFix.push(finding);
    } else if (choice !== 'open') {
      await recordDecision(session.workspace.draft.project, finding.id, choice);
      finding.resolution = choice;
    }
  }
  return toFix;
}

/**
 * Each gets a turn of its own, so that undo takes back one fix, and one that changed nothing stays
 * open whatever the model says. Together they have one turn's limits.
 */
export async function fixFindings(
  findings: readonly TrackedFinding[],
  agent: Agent,
  signal: AbortSignal,
): Promise<Fixes> {
  const { session } = agent;
  const { workspace, model } = session;
  const { draft, sandbox, setup } = workspace;
  const allowance = new SharedLimits(setup.settings);
  const fixes = (problem?: string): Fixes => ({ draft: draft.id, problem, usage: allowance.usage });

  for (const finding of findings) {
    const { revision } = draft.history;
    const label = `fix the ${finding.category} finding in ${finding.path}`;
    session.model = allowance.meter(model);
    const result = allowance.explain(
      await session.send({ text: fixRequest([finding]), label }, signal),
    );
    session.model = model;
    await sandbox.settle();
    signal.throwIfAborted();
    if ('message' in result) return fixes(result.message);
    if (draft.history.revision !== revision) finding.resolution = 'fixed';
  }

  const isAnyFixed = findings.some(({ resolution }) => resolution === 'fixed');
  if (!isAnyFixed || !setup.settings.checks.afterTurns) return fixes();
  const { steps, usage } = allowance;
  const { result, verdict } = await verifyTurn(
    agent,
    { reason: 'done', answer: '', steps, usage },
    { signal },
  );
  signal.throwIfAborted();
  const obstacle = verdict && obstacleOf(verdict);
  const failure =
    verdict && obstacle && obstacle !== 'old-failures'
      ? `${summarizeVerdict(verdict)}.`
      : undefined;
  return { ...fixes('message' in result ? result.message : failure), usage: result.usage };
}
