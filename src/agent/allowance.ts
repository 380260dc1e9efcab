import type { Model, Usage } from '../model/model.ts';
import { HamsterError } from '../platform/errors.ts';
import { count } from '../platform/wording.ts';
import type { TurnResult } from './events.ts';
import { addUsage, formatCost, metered, NO_USAGE } from './usage.ts';

export interface Limits {
  maxSteps?: number | undefined;
  maxCost?: number | undefined;
}

interface Reached {
  reason: 'cost-limit' | 'step-limit';
  message: string;
}

interface Spent {
  steps: number;
  usage: Usage;
}

export function limitReached(limits: Limits, { steps, usage }: Spent): Reached | undefined {
  const { maxCost = Infinity, maxSteps = Infinity } = limits;
  const cost = usage.cost ?? 0;
  if (cost >= maxCost) {
    const message = `Stopped at the cost limit, after ${formatCost(cost)}. Raise it with --max-cost.`;
    return { reason: 'cost-limit', message };
  }
  if (steps < maxSteps) return undefined;
  const message = `Stopped at the limit of ${count(maxSteps, 'step')}. Raise it with --max-steps.`;
  return { reason: 'step-limit', message };
}

/** One limit over several turns: a task with its repairs, or attempts that run side by side. */
export class Allowance {
  steps: number;
  usage: Usage;
  private readonly limits: Limits;
  private readonly refusals: Reached[] = [];

  constructor(limits: Limits, spent: Spent = { steps: 0, usage: NO_USAGE }) {
    this.limits = limits;
    this.steps = spent.steps;
    this.usage = spent.usage;
  }

  get reached(): Reached | undefined {
    return limitReached(this.limits, this);
  }

  /** A model that draws on this allowance, and takes no request once it is spent. */
  meter(model: Model): Model {
    return metered(model, {
      onRequest: () => this.spendStep(),
      onUsage: (usage) => {
        this.usage = addUsage(this.usage, usage);
      },
    });
  }

  /** A turn takes a refused request for an error. This gives it its true reason. */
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
