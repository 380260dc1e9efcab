/**
 * The agents of a ship: workers that edit code, and a code reviewer. They are Hamster's own models
 * by default, or an MCP client's agents. Ship itself always does the scheduling, drafts, checks and
 * commits.
 */

import { ChildAgent } from '../../agent/child.ts';
import { connectModel } from '../../agent/connect.ts';
import type { FrontEnd, TurnEnding } from '../../agent/events.ts';
import { SharedLimits } from '../../agent/limits.ts';
import { CODER } from '../../agent/role.ts';
import type { Draft } from '../../draft/draft.ts';
import type { Model } from '../../model/model.ts';
import type { Setup } from '../../workspace/setup.ts';
import {
  type CodeReviewOutcome,
  type CodeReviewRequest,
  reviewChanges,
} from '../code-review/review-changes.ts';
import { WORKER_PROMPT } from './prompts.ts';

/** What a worker is started with. It has one fork, for one parent task or one pass over a wave. */
export interface WorkerOptions {
  /** A task's display id, or a name such as `The review fix of wave 2`. */
  name: string;
  /** Which of the two models does the work. The reviewer's does simplifications. */
  role: 'worker' | 'reviewer';
  /** The brief, its spec and the team's methods. It is the same for every worker. */
  briefing: string;
  setup: Setup;
  draft: Draft;
  frontEnd: FrontEnd;
}

export interface WorkerAssignment {
  kind: 'build' | 'resolve' | 'repair' | 'fix' | 'simplify';
  text: string;
}

export interface ShipWorker {
  /**
   * Resolves once all that the worker wrote is in the draft and none of its commands still runs
   * there. A failure is returned as an ending, not thrown. Ship may change the draft between
   * assignments.
   */
  work(assignment: WorkerAssignment, signal: AbortSignal): Promise<TurnEnding & { answer: string }>;
  close(): Promise<void>;
}

export interface ShipAgents {
  startWorker(post: WorkerOptions): ShipWorker;
  review(request: Omit<CodeReviewRequest, 'model'>): Promise<CodeReviewOutcome>;
  /** Why the agents can take no more work, as at the cost limit. Undefined while they can. */
  whyStopped(): string | undefined;
}

/** Connects the models that the settings name. They all share one cost limit. */
export async function connectShipAgents(
  setup: Setup,
  connect: typeof connectModel = connectModel,
  signal: AbortSignal = new AbortController().signal,
): Promise<ShipAgents> {
  const { ship, maxCost } = setup.settings;
  const limits = new SharedLimits({ maxCost });
  const worker = await connect(setup, ship.workerModel);
  const reviewer = ship.reviewerModel ? await connect(setup, ship.reviewerModel) : worker;
  await limits.admit([worker, reviewer], signal);
  const models = { worker, reviewer };
  return {
    startWorker: (options) => startWorker(options, models[options.role], limits),
    review: (request) => reviewChanges({ ...request, model: limits.meter(reviewer) }),
    whyStopped: () => limits.reached?.message,
  };
}

function startWorker(options: WorkerOptions, model: Model, limits: SharedLimits): ShipWorker {
  const { name, briefing, setup, draft, frontEnd } = options;
  const role = { ...CODER, prompt: `${WORKER_PROMPT}\n\n${briefing}`, followsPlans: false };
  const child = new ChildAgent({ setup, model, draft, role, frontEnd, limits });
  return {
    work: ({ kind, text }, signal) => child.work({ text, label: `${kind} ${name}` }, signal),
    close: () => child.close(),
  };
}
