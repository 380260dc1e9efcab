/** Tokens and their cost. The server's page bundles this file, so it imports nothing of Node. */

import { type Model, type Usage, wrapModel } from '../model/model.ts';

export const NO_USAGE: Usage = { promptTokens: 0, completionTokens: 0, cachedTokens: 0 };

export function addUsage(a: Usage, b: Usage): Usage {
  const hasCost = a.cost !== undefined || b.cost !== undefined;
  return {
    promptTokens: a.promptTokens + b.promptTokens,
    completionTokens: a.completionTokens + b.completionTokens,
    cachedTokens: a.cachedTokens + b.cachedTokens,
    ...(hasCost && { cost: (a.cost ?? 0) + (b.cost ?? 0) }),
    ...((a.isEstimate || b.isEstimate) && { isEstimate: true }),
  };
}

/** `model`, with `onUsage` told what each request cost. */
export function metered(model: Model, onUsage: (usage: Usage) => void): Model {
  return wrapModel(model, (request) =>
    model.complete({
      ...request,
      onEvent(event) {
        if (event.type === 'usage') onUsage(event.usage);
        request.onEvent(event);
      },
    }),
  );
}

/** A session's model, for work apart from its conversation. Each request is charged to that. */
export function chargingModel(session: {
  maskedModel: Model;
  conversation: { charge(usage: Usage): void };
}): Model {
  const { maskedModel, conversation } = session;
  return metered(maskedModel, (usage) => conversation.charge(usage));
}

export type Cost = Pick<Usage, 'cost' | 'isEstimate'>;

/** `$0.0231`, or `~$0.0231` for an estimate. Undefined if the cost is not known. */
export function formatCost({ cost, isEstimate }: Cost): string | undefined {
  if (cost === undefined) return undefined;
  return `${isEstimate ? '~' : ''}$${cost.toFixed(cost > 0 && cost < 0.1 ? 4 : 2)}`;
}

/** The same where there is room to spell it out. */
export function describeCost(spent: Cost): string | undefined {
  const amount = formatCost(spent);
  return amount && spent.isEstimate ? `${amount} (estimated)` : amount;
}
