import { SharedLimits } from '../../agent/limits.ts';
import { connectModel } from '../../agent/connect.ts';
import { Conversation } from '../../agent/conversation.ts';
import { CODER } from '../../agent/role.ts';
import { Session } from '../../agent/session.ts';
import type { Model } from '../../model/model.ts';
import { describeError } from '../../platform/errors.ts';
import type { Setup } from '../../workspace/setup.ts';
import { reviewChanges } from '../code-review/review-changes.ts';
import type { Crew, Post, Worker } from './crew.ts';
import { WORKER_PROMPT } from './prompts.ts';

/** The models that the settings name, all drawing on one cost limit. */
export async function connectCrew(
  setup: Setup,
  connect: typeof connectModel = connectModel,
  signal: AbortSignal = new AbortController().signal,
): Promise<Crew> {
  const { ship, maxCost } = setup.settings;
  const allowance = new SharedLimits({ maxCost });
  const worker = await connect(setup, ship.workerModel);
  const reviewer = ship.reviewerModel ? await connect(setup, ship.reviewerModel) : worker;
  await allowance.admit([worker, reviewer], signal);
  const models = { worker: allowance.meter(worker), reviewer: allowance.meter(reviewer) };
  return {
    hire: (post) => workerAt(post, models[post.role], allowance),
    review: (request) => reviewChanges({ ...request, model: models.reviewer }),
    whySpent: () => allowance.reached?.message,
  };
}

function workerAt(post: Post, model: Model, allowance: SharedLimits): Worker {
  const { name, briefing, setup, draft, frontEnd } = post;
  const role = { ...CODER, prompt: `${WORKER_PROMPT}\n\n${briefing}`, followsPlans: false };
  const aside = { draft, conversation: new Conversation(draft), staysAside: true };
  const session = new Session({ setup, model, frontEnd, role, ...aside });
  return {
    async work({ kind, text }, signal) {
      const result = await session.send({ text, label: `${kind} ${name}` }, signal);
      // One fork's trouble with its view must not end the others.
      return session.workspace.sandbox.settle().then(
        () => allowance.explain(result),
        (error) => ({ reason: 'error', message: describeError(error), answer: result.answer }),
      );
    },
    close: () => session.close(),
  };
}
