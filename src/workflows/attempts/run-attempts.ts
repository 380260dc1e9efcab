/** Best of N: the same task, tried several times side by side. */

import { SharedLimits } from '../../agent/limits.ts';
import type { FrontEnd } from '../../agent/events.ts';
import type { Prompt } from '../../agent/session.ts';
import type { Agent } from '../../agent/checked-turn.ts';
import type { RunChecks } from '../../agent/checked-turn.ts';
import { checkPatiently } from '../../agent/checked-turn.ts';
import { makeCurrent } from '../../draft/drafts.ts';
import type { Model, Usage } from '../../model/model.ts';
import { Queue } from '../../platform/queue.ts';
import { Attempt } from './attempt.ts';
import type { Outcome } from './ranking.ts';
import { rank } from './ranking.ts';
import type { Finished } from './settle.ts';
import { settleAttempts } from './settle.ts';

export interface AttemptsRequest {
  prompt: Prompt;
  amount: number;
  /** They take the attempts in turn. With none, the session's own takes them all. */
  models: readonly Model[];
  signal: AbortSignal;
  /** Is given the best first. It is not asked after a cancel. */
  pick(ranked: readonly Outcome[]): Promise<Outcome | undefined>;
}

export interface Attempted {
  /** The best first. `state` is the number by which `history` restores one that was not picked. */
  ranked: (Outcome & { state: number | undefined })[];
  picked: Outcome | undefined;
  /** Of all of them together. */
  usage: Usage;
}

export function runAttempts(agent: Agent, request: AttemptsRequest): Promise<Attempted> {
  const { session } = agent;
  // The winner's messages follow on from the present ones, so no other turn may come between.
  return session.conversation.locked(async () => {
    makeCurrent(session.workspace.draft);
    await session.workspace.sandbox.collect();
    const allowance = new SharedLimits({ maxCost: session.workspace.setup.settings.maxCost });
    const models = request.models.length > 0 ? request.models : [session.model];
    await allowance.admit(models, request.signal);
    const attempts = await startAttempts(agent, request, allowance);
    try {
      const finished = await finishAll(attempts, request, allowance);
      const ranked = rank(finished);
      const choice = request.signal.aborted ? undefined : await request.pick(ranked);
      const picked = finished.find(({ number }) => number === choice?.number);
      const states = await settleAttempts(session, request.prompt.text, finished, picked);

      await closeAll(attempts);
      for (const attempt of attempts) attempt.remove();
      const rows = ranked.map(({ attempt: _, ...row }) => ({
        ...row,
        state: states.get(row.number),
      }));
      return { ranked: rows, picked, usage: allowance.usage };
    } catch (error) {
      await closeAll(attempts);
      throw error;
    }
  });
}

async function startAttempts(
  { session, frontEnd }: Agent,
  { amount, models }: AttemptsRequest,
  allowance: SharedLimits,
): Promise<Attempt[]> {
  const questions = new Queue();
  const attempts: Attempt[] = [];
  for (let number = 1; number <= amount; number++) {
    const model = models[(number - 1) % models.length] ?? session.model;
    const own = frontEndOf(number, frontEnd, questions);
    const attempt = new Attempt(number, session, allowance.meter(model), own);
    await session.workspace.sandbox.shareOutputWith(attempt.session.workspace.draft);
    attempts.push(attempt);
  }
  return attempts;
}

function frontEndOf(attempt: number, frontEnd: FrontEnd, questions: Queue): FrontEnd {
  return {
    emit: (event) => frontEnd.emit({ type: 'attempt', attempt, event }),
    ask(question, signal) {
      const title = `Attempt ${attempt}: ${question.title}`;
      return questions.add(() => frontEnd.ask({ ...question, title }, signal), signal);
    },
  };
}

function finishAll(
  attempts: Attempt[],
  { prompt, signal }: AttemptsRequest,
  allowance: SharedLimits,
): Promise<Finished[]> {
  // Suites that ran at once would fight over ports and cores, and fail for no fault of their own.
  const turns = new Queue();
  const check: RunChecks = (agent) => turns.add(() => checkPatiently(agent, signal), signal);
  return Promise.all(
    attempts.map(async (attempt) => {
      const outcome = await attempt.run(prompt, signal, check);
      return { ...outcome, result: allowance.explain(outcome.result), attempt };
    }),
  );
}

async function closeAll(attempts: Attempt[]): Promise<void> {
  await Promise.all(attempts.map(({ session }) => session.close()));
}
