/** A model's context size, output limit and prices. */

import * as z from 'zod';
import { chooseModel, listModelsIfAny, type ModelInfo } from './catalogue.ts';
import { type Endpoint, findEndpoint, type ModelAccess } from './endpoint.ts';
import { findKnownModel, type KnownModel, makerOf } from './known-models.ts';
import { getJson } from './lookup.ts';
import { type Pricing, UNCHOSEN_MODEL } from './model.ts';
import { isFree, ownPrices, type Prices } from './prices.ts';

/** What Ollama loads a model with on most machines. It drops older messages without a word. */
const OLLAMA_USUAL_SIZE = 4096;

const size = z.number().positive();

const llamaSchema = z.object({ default_generation_settings: z.object({ n_ctx: size }) });

const ollamaSchema = z.object({
  models: z.array(z.object({ name: z.string(), context_length: size.optional() })),
});

const lmStudioSchema = z.object({
  models: z.array(
    z.object({
      key: z.string(),
      max_context_length: size.optional(),
      loaded_instances: z.array(z.object({ config: z.object({ context_length: size }) })).catch([]),
    }),
  ),
});

/** Where each local server states the size that it really runs a model with. */
const LOCAL_SOURCES: Record<string, (body: unknown, modelId: string) => number | undefined> = {
  '/props': (body) => llamaSchema.safeParse(body).data?.default_generation_settings.n_ctx,

  '/api/v1/models': (body, modelId) => {
    const model = lmStudioSchema.safeParse(body).data?.models.find(({ key }) => key === modelId);
    return model?.loaded_instances[0]?.config.context_length ?? model?.max_context_length;
  },

  '/api/ps': (body, modelId) => {
    const loaded = ollamaSchema.safeParse(body).data?.models;
    const model = loaded?.find(({ name }) => name === modelId || name === `${modelId}:latest`);
    return loaded && (model?.context_length ?? OLLAMA_USUAL_SIZE);
  },
};

/** What the settings, the endpoint and Hamster's own list tell of one model, in that order. */
export class ModelFacts {
  hasReportedCost = false;
  readonly #access: ModelAccess;
  readonly #endpoint: Endpoint;
  /** The endpoint's list, as of the last look. */
  #models: readonly ModelInfo[] = [];
  #looking: { signal: AbortSignal | undefined; done: Promise<unknown> } | undefined;

  constructor(access: ModelAccess) {
    this.#access = access;
    this.#endpoint = findEndpoint(access);
  }

  /** This may ask the network, so run it beside the first request, not before it. */
  async contextSize(modelId: string, signal?: AbortSignal): Promise<number | undefined> {
    if (this.#access.settings.contextSize) return this.#access.settings.contextSize;
    const id = await this.#lookUp(modelId, signal);
    if (id === undefined) return undefined;
    const size = this.#listed(id)?.contextSize ?? this.#known(id)?.contextSize;
    const mayBeLocal = this.#endpoint.provider?.isLocal ?? true;
    return size ?? (mayBeLocal ? askLocalServer(this.#endpoint, id, signal) : undefined);
  }

  async outputLimit(modelId: string, signal?: AbortSignal): Promise<number | undefined> {
    const { maxOutputTokens } = this.#access.settings;
    return maxOutputTokens ?? this.outputLimitSoFar((await this.#lookUp(modelId, signal)) ?? '');
  }

  /** The same, without asking the network. */
  outputLimitSoFar(modelId: string): number | undefined {
    const [listed, known] = [this.#listed(modelId), this.#known(modelId)];
    const limit = listed?.outputLimit ?? known?.outputLimit;
    // Some models may fill their whole context, and a request for that much would never fit.
    const half = Math.floor((listed?.contextSize ?? known?.contextSize ?? Infinity) / 2);
    return this.#access.settings.maxOutputTokens ?? (limit && Math.min(limit, half));
  }

  async pricing(modelId: string, signal?: AbortSignal): Promise<Pricing> {
    const own = ownPrices(this.#access.settings);
    if (this.reportsCost(modelId)) return 'reported';
    if (own) return isFree(own) ? 'free' : 'estimated';

    const id = this.#known(modelId) ? modelId : ((await this.#lookUp(modelId, signal)) ?? modelId);
    if (this.reportsCost(id)) return 'reported';
    if (this.pricesSoFar(id)) return 'estimated';
    return this.#runsHere(id) ? 'free' : 'unknown';
  }

  /** OpenRouter does, and a list with prices in its form shows a proxy in front of it. */
  reportsCost(modelId: string): boolean {
    const { provider, place } = this.#endpoint;
    const isProxy = this.#access.settings.dialect === 'openrouter' || this.#listed(modelId)?.prices;
    return this.hasReportedCost || place === 'openrouter' || Boolean(!provider && isProxy);
  }

  /** Undefined if the endpoint's list does not tell. */
  async reasons(modelId: string, signal: AbortSignal): Promise<boolean | undefined> {
    if (this.#models.length === 0) await this.#lookUp(modelId, signal);
    return this.#listed(modelId)?.reasons;
  }

  /** For a reply that reports no cost. */
  pricesSoFar(modelId: string): Prices | undefined {
    const listed = this.#listed(modelId)?.prices;
    const stated = listed && { ...listed, input: listed.prompt, output: listed.completion };
    return ownPrices(this.#access.settings) ?? stated ?? this.#known(modelId)?.prices;
  }

  /** An address on this machine may be a proxy's, and Ollama passes its cloud models on. */
  #runsHere(modelId: string): boolean {
    const { provider, place } = this.#endpoint;
    if (place !== 'this-machine' || /[:-]cloud$/.test(modelId)) return false;
    return provider ? provider.isLocal : !makerOf(modelId);
  }

  /** Reads the endpoint's list, once for questions that come together. Returns the model's id. */
  async #lookUp(modelId: string, signal: AbortSignal | undefined): Promise<string | undefined> {
    if (!this.#looking || this.#looking.signal !== signal) {
      const done = listModelsIfAny(this.#access, { signal })
        .then((models) => {
          if (models.length > 0) this.#models = models;
        })
        .finally(() => {
          this.#looking = undefined;
        });
      this.#looking = { signal, done };
    }
    await this.#looking.done;
    const isUnchosen = modelId === UNCHOSEN_MODEL && this.#access.settings.model === undefined;
    return isUnchosen ? chooseModel(this.#models, this.#endpoint) : modelId;
  }

  /** Routing variants such as `:nitro` are not listed apart from their model. */
  #listed(modelId: string): ModelInfo | undefined {
    const find = (wanted: string): ModelInfo | undefined =>
      this.#models.find(({ id }) => id === wanted);
    return find(modelId) ?? find(modelId.replace(/:\w+$/, ''));
  }

  #known(modelId: string): KnownModel | undefined {
    return findKnownModel(this.#endpoint.provider?.name, modelId);
  }
}

async function askLocalServer(
  endpoint: Endpoint,
  modelId: string,
  signal?: AbortSignal,
): Promise<number | undefined> {
  const root = endpoint.url.replace(/\/v1$/, '');
  const sizes = await Promise.all(
    Object.entries(LOCAL_SOURCES).map(async ([path, read]) => {
      const body = await getJson(endpoint, root + path, signal).catch(() => undefined);
      return read(body, modelId);
    }),
  );
  signal?.throwIfAborted();
  return sizes.find((found) => found !== undefined);
}
