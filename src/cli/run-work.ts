/** The work of `hamster run`: one turn with its checks, or the best of several. */

import { connectModel } from '../agent/connect.ts';
import { type Agent, areChecksDue, type Verified, verifyTurn } from '../agent/verify.ts';
import { findVerdict } from '../checks/verdict-store.ts';
import { attemptRows, describeAttempted } from '../operations/reports/attempts.ts';
import { describeVerdict } from '../operations/reports/checks.ts';
import { runAttempts } from '../workflows/attempts/run-attempts.ts';
import type { RunOptions } from './options.ts';
import { interruption } from './terminal/interrupt.ts';
import { print, printJson, warn } from './terminal/output.ts';

export async function runOnce(agent: Agent, text: string, options: RunOptions): Promise<Verified> {
  const result = await agent.session.send({ text }, interruption);
  await agent.session.workspace.sandbox.settle();
  return areChecksDue(agent, result, options.apply)
    ? verifyTurn(agent, result, { signal: interruption })
    : { result, verdict: undefined };
}

export function attemptsOf({ attempts, models }: RunOptions): number {
  return attempts ?? models?.length ?? 1;
}

export async function runBestOf(
  agent: Agent,
  text: string,
  options: RunOptions,
): Promise<Verified> {
  const { setup } = agent.session.workspace;
  const attempted = await runAttempts(agent, {
    prompt: { text },
    amount: attemptsOf(options),
    models: await Promise.all((options.models ?? []).map((id) => connectModel(setup, id))),
    signal: interruption,
    pick: async ([best]) => best,
  });
  const { picked, usage } = attempted;
  if (options.json) printJson({ type: 'attempts', attempts: attemptRows(attempted) });
  else warn(describeAttempted(attempted));
  if (!picked)
    return { result: { reason: 'cancelled', answer: '', steps: 0, usage }, verdict: undefined };

  const { verdict } = picked;
  const result = { ...picked.result, usage };
  if (!options.json && result.answer.trim() !== '') print(result.answer.trim());
  if (!options.json && verdict) warn(describeVerdict(verdict));

  // The project may have moved while the slower attempts ran.
  const needsVerdict = options.apply && areChecksDue(agent, result, true);
  const hasNoChecks = !verdict && agent.session.workspace.draft.changes.size > 0;
  if (!needsVerdict || hasNoChecks || (await holds(agent))) return { result, verdict };
  return verifyTurn(agent, result, { signal: interruption, mayRepair: false });
}

async function holds({ session: { workspace } }: Agent): Promise<boolean> {
  const verdict = await findVerdict(workspace.draft, workspace.setup.ownPaths);
  return verdict !== undefined && !verdict.stale;
}
