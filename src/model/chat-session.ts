import { printableLine } from '../platform/printable.ts';
import { count } from '../platform/wording.ts';
import { attempt } from './attempt.ts';
import { listModelsIfAny } from './catalogue.ts';
import type { Target } from './chat-request.ts';
import { chooseModel, mustChoose, nearestModels, newestSonnet } from './choose-model.ts';
import { outputShare } from './diagnosis.ts';
import { type Endpoint, findEndpoint, type ModelAccess } from './endpoint.ts';
import {
  DEFAULT_MODEL,
  type Message,
  type ModelRequest,
  type Reply,
  UNCHOSEN_MODEL,
} from './model.ts';
import { ModelError, type ModelErrorKind } from './model-error.ts';
import { checkPairing } from './pairing.ts';
import { withRetries } from './retry.ts';

/** Below this many tokens, a reply is too short to be worth paying for. */
const LEAST_USEFUL_OUTPUT = 256;

/** Completes requests to one model, and cures those refusals that a changed request can. */
export class ChatSession {
  modelId: string;
  readonly #access: ModelAccess;
  readonly #endpoint: Endpoint;
  /** Reasoning that the provider has refused, and would refuse in every later request too. */
  readonly #staleReasoning = new Set<string>();

  constructor(access: ModelAccess, modelId: string) {
    this.modelId = modelId;
    this.#access = access;
    this.#endpoint = findEndpoint(access);
  }

  async complete(request: ModelRequest): Promise<Reply> {
    checkPairing(request.messages);
    const cured = new Set<ModelErrorKind>();
    let target = await this.#firstTarget(request);
    for (;;) {
      const sent = { ...request, messages: this.#withoutStaleReasoning(request.messages) };
      try {
        return await withRetries(() => attempt(sent, target), target.settings.request, request);
      } catch (error) {
        if (!(error instanceof ModelError) || cured.has(error.kind)) throw error;
        cured.add(error.kind);
        target = await this.#cure(error, sent, target);
      }
    }
  }

  async #firstTarget(request: ModelRequest): Promise<Target> {
    const { signal, onEvent } = request;
    const { settings } = this.#access;
    if (settings.model === undefined && this.modelId === UNCHOSEN_MODEL) {
      const models = await listModelsIfAny(this.#access, { signal });
      const chosen = chooseModel(models, this.#endpoint);
      if (chosen === undefined) throw mustChoose(models, this.#endpoint);
      const text = `No model is set, so Hamster uses ${printableLine(chosen)}.`;
      if (chosen !== DEFAULT_MODEL) onEvent({ type: 'notice', text });
      this.modelId = chosen;
    }
    const room = outputShare(settings.contextSize ?? Number.POSITIVE_INFINITY);
    const maxOutputTokens = Math.min(
      settings.maxOutputTokens ?? 16_384,
      request.maxOutputTokens ?? room,
    );
    return { endpoint: this.#endpoint, settings, modelId: this.modelId, maxOutputTokens };
  }

  /** The terms on which to send the request again. Throws if there are none. */
  async #cure(error: ModelError, request: ModelRequest, target: Target): Promise<Target> {
    if (error.kind === 'unknown-model') {
      this.modelId = await this.#replaceModel(error, request, target.modelId);
      return { ...target, modelId: this.modelId };
    }
    if (error.kind === 'stale-reasoning' && this.#dropReasoning(request.messages)) return target;

    const { fittingOutput = 0 } = error;
    if (fittingOutput < LEAST_USEFUL_OUTPUT || fittingOutput >= target.maxOutputTokens) throw error;
    if (error.kind === 'no-credit') {
      const text = `Credit is low, so this reply is limited to ${count(fittingOutput, 'token')}.`;
      request.onEvent({ type: 'notice', text });
    }
    return { ...target, maxOutputTokens: fittingOutput };
  }

  /** Only Hamster's own choice is ever replaced. For the user's, near ids are suggested. */
  async #replaceModel(error: ModelError, request: ModelRequest, refused: string): Promise<string> {
    const models = await listModelsIfAny(this.#access, { signal: request.signal, refresh: true });
    const others = models.filter(({ id }) => id !== refused);
    const replacement = this.#access.settings.model ? undefined : newestSonnet(others);
    if (replacement) {
      request.onEvent({ type: 'notice', text: `${error.message} Hamster uses ${replacement}.` });
      return replacement;
    }

    const near = printableLine(nearestModels(refused, models).join(', '));
    if (!near) throw error;
    throw new ModelError(error.kind, error.message, {
      hint: `Did you mean ${near}? ${error.hint}`,
    });
  }

  /** Whether there was any reasoning to drop. */
  #dropReasoning(messages: readonly Message[]): boolean {
    const blocks = messages.flatMap((message) => reasoningKey(message) ?? []);
    for (const block of blocks) this.#staleReasoning.add(block);
    return blocks.length > 0;
  }

  #withoutStaleReasoning(messages: readonly Message[]): readonly Message[] {
    if (this.#staleReasoning.size === 0) return messages;
    return messages.map((message) => {
      const isStale = this.#staleReasoning.has(reasoningKey(message) ?? '');
      return isStale ? { ...message, reasoning: undefined } : message;
    });
  }
}

function reasoningKey(message: Message): string | undefined {
  if (message.role !== 'assistant' || !message.reasoning) return undefined;
  return JSON.stringify(message.reasoning.details);
}
