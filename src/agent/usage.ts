import type { Model, Reply, Usage } from '../model/model.ts';
import type { Session } from './session.ts';
import type { Turn } from './turn.ts';

export const NO_USAGE: Usage = { promptTokens: 0, completionTokens: 0, cachedTokens: 0 };

export function addUsage(a: Usage, b: Usage): Usage {
  const hasCost = a.cost !== undefined || b.cost !== undefined;
  return {
    promptTokens: a.promptTokens + b.promptTokens,
    completionTokens: a.completionTokens + b.completionTokens,
    cachedTokens: a.cachedTokens + b.cachedTokens,
    ...(hasCost && { cost: (a.cost ?? 0) + (b.cost ?? 0) }),
  };
}

export function recordUsage(turn: Turn, usage: Usage, purpose?: { isAside: boolean }): void {
  turn.tally.usage = addUsage(turn.tally.usage, usage);
  turn.conversation.add({ type: 'usage', usage, ...purpose });
  turn.emit({ type: 'usage', usage });
}

/** `model`, with `onUsage` told what each request cost, and `onRequest` able to refuse one. */
export function metered(
  model: Model,
  { onRequest, onUsage }: { onRequest?(): void; onUsage(usage: Usage): void },
): Model {
  return {
    get id(): string {
      return model.id;
    },
    contextSize: (signal) => model.contextSize(signal),
    outputLimit: (signal) => model.outputLimit(signal),
    pricing: (signal) => model.pricing(signal),
    async complete(request): Promise<Reply> {
      onRequest?.();
      return model.complete({
        ...request,
        onEvent(event) {
          if (event.type === 'usage') onUsage(event.usage);
          request.onEvent(event);
        },
      });
    },
  };
}

/** The session's model, for work apart from its conversation, which is charged request by request. */
export function chargingModel({ maskedModel, conversation }: Session): Model {
  return metered(maskedModel, { onUsage: (usage) => conversation.charge(usage) });
}

export function formatCost(dollars: number): string {
  return `$${dollars.toFixed(dollars > 0 && dollars < 0.1 ? 4 : 2)}`;
}
