/** The limits on steps and cost, for one turn or shared by several. */

import { type Model, type Usage, wrapModel } from '../model/model.ts';
import { HamsterError } from '../platform/errors.ts';
import { printableLine } from '../platform/printable.ts';
import { count } from '../platform/wording.ts';
import type { TurnResult } from './events.ts';
import { addUsage, describeCost, metered, NO_USAGE } from './usage.ts';

export interface TurnLimits {
  maxSteps?: number | undefined;
  maxCost?: number | undefined;
}

interface ReachedLimit {
  reason: 'cost-limit' | 'step-limit';
  message: string;
}

interface Spent {
  steps: number;
  usage: Usage;
  /** A reply came with no cost, so `usage` may be less than was spent. */
  hasUnknownCost?: boolean | undefined;
}

const SET_A_PRICE =
  'Set `price.input` and `price.output`, in US dollars for a million tokens, or remove the limit.';

/**
 * Whether each reply of `model` must come with a cost, for the cost limit to hold. Rejects if no
 * reply could, so that nothing is spent.
 */
export async function needsCosts(
  { maxCost }: TurnLimits,
  model: Model,
  signal: AbortSignal,
): Promise<boolean> {
  if (maxCost === undefined) return false;
  const pricing = await model.pricing(signal);
  if (pricing !== 'unknown') return pricing !== 'free';
  throw new HamsterError(
    `The cost limit cannot hold: this endpoint reports no cost, and the price of ${printableLine(model.id)} is not known.`,
    { hint: SET_A_PRICE },
  );
}

export function limitReached(limits: TurnLimits, spent: Spent): ReachedLimit | undefined {
  const { steps, usage, hasUnknownCost } = spent;
  const { maxCost = Infinity, maxSteps = Infinity } = limits;
  if ((usage.cost ?? 0) >= maxCost) {
    const message = `Stopped at the cost limit, after ${describeCost(usage)}. Raise it with --max-cost.`;
    return { reason: 'cost-limit', message };
  }
  if (hasUnknownCost) {
    const message = `Stopped, since a reply came with no cost and the cost limit cannot hold. ${SET_A_PRICE}`;
    return { reason: 'cost-limit', message };
  }
  if (steps < maxSteps) return undefined;
  const message = `Stopped at the limit of ${count(maxSteps, 'step')}. Raise it with --max-steps.`;
  return { reason: 'step-limit', message };
}

/** Ends a request between two of its attempts, since those that failed may have been billed. */
export class CostLimitError extends HamsterError {
  readonly reached: ReachedLimit;

  constructor(reached: ReachedLimit) {
    super(reached.message);
    this.reached = reached;
  }
}

export function checkBeforeRetry({ maxCost }: TurnLimits, spent: Spent): void {
  const reached = limitReached({ maxCost }, spent);
  if (reached) throw new CostLimitError(reached);
}

/** One limit over several turns: a task with its repairs, or attempts that run side by side. */
export class SharedLimits {
  steps: number;
  usage: Usage;
  hasUnknownCost: boolean | undefined;
  private readonly limits: TurnLimits;
  private readonly refusals: ReachedLimit[] = [];

  constructor(limits: TurnLimits, spent: Spent = { steps: 0, usage: NO_USAGE }) {
    this.limits = limits;
    this.steps = spent.steps;
    this.usage = spent.usage;
    this.hasUnknownCost = spent.hasUnknownCost;
  }

  get reached(): ReachedLimit | undefined {
    return limitReached(this.limits, this);
  }

  /** A model whose requests count against these limits, and are refused once one is reached. */
  meter(model: Model): Model {
    return wrapModel(model, async (request) => {
      const needsCost = await needsCosts(this.limits, model, request.signal);
      this.spendStep();
      let last: Usage | undefined;
      const reply = await metered(model, (usage) => {
        last = usage;
        this.usage = addUsage(this.usage, usage);
      }).complete({
        ...request,
        onEvent: (event) => {
          if (event.type === 'retry') checkBeforeRetry(this.limits, this);
          request.onEvent(event);
        },
      });
      if (needsCost && last?.cost === undefined) this.hasUnknownCost = true;
      return reply;
    });
  }

  /** Rejects if the cost limit could not hold for one of `models`, before work is set up for them. */
  async admit(models: readonly Model[], signal: AbortSignal): Promise<void> {
    for (const model of models) await needsCosts(this.limits, model, signal);
  }

  /** A turn whose request was refused ends as an `error`. This names the limit as its reason. */
  explain(result: TurnResult): TurnResult {
    if (result.reason !== 'error') return result;
    return { ...result, ...this.refusals.find(({ message }) => message === result.message) };
  }

  private spendStep(): void {
    const { reached } = this;
    if (reached) {
      this.refusals.push(reached);
      throw new HamsterError(reached.message);
    }
    this.steps += 1;
  }
}
