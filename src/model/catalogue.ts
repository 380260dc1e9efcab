/** The endpoint's list of models, and the choice of one from it. */

import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { distance } from 'fastest-levenshtein';
import * as z from 'zod';
import { replaceFile } from '../platform/durable-file.ts';
import { printableLine } from '../platform/printable.ts';
import { readStored } from '../platform/stored-json.ts';
import { listSome } from '../platform/wording.ts';
import { diagnose } from './diagnosis.ts';
import { checkKey, type Endpoint, findEndpoint, type ModelAccess } from './endpoint.ts';
import { getJson } from './lookup.ts';
import { DEFAULT_MODEL, ModelError } from './model.ts';

const DAY_MS = 24 * 60 * 60 * 1000;

const modelInfoSchema = z.object({
  id: z.string(),
  name: z.string(),
  contextSize: z.number().optional(),
  outputLimit: z.number().optional(),
  /** In US dollars for a million tokens. */
  prices: z
    .object({
      prompt: z.number(),
      completion: z.number(),
      cacheRead: z.number().optional(),
      cacheWrite: z.number().optional(),
    })
    .optional(),
  tools: z.boolean().optional(),
  images: z.boolean().optional(),
  reasons: z.boolean().optional(),
});

/** A fact is absent when the endpoint does not state it. The texts are the server's own. */
export type ModelInfo = z.output<typeof modelInfoSchema>;

const cacheSchema = z.object({
  /** Lists of format 1 lack the output limits. */
  format: z.literal(2),
  fetchedAt: z.number(),
  models: z.array(modelInfoSchema),
});

type CatalogueCache = z.output<typeof cacheSchema>;

const size = z.number().positive().optional().catch(undefined);
const names = z.array(z.string()).optional().catch(undefined);
/** Routers, whose price depends on the model that they pick, state it as -1. */
const price = z
  .union([z.number(), z.string().min(1).transform(Number)])
  .pipe(z.number().nonnegative())
  .transform((perToken) => Number((perToken * 1e6).toPrecision(12)));

const cachePrice = price.optional().catch(undefined);

const pricingSchema = z
  .object({
    prompt: price,
    completion: price,
    input_cache_read: cachePrice,
    input_cache_write: cachePrice,
  })
  .transform(({ input_cache_read: cacheRead, input_cache_write: cacheWrite, ...prices }) => ({
    ...prices,
    ...{ cacheRead, cacheWrite },
  }));

const word = z.string().optional().catch(undefined);

/** Each server has its own names for the same few facts. */
const entrySchema = z
  .object({
    id: z.string(),
    name: word,
    display_name: word,
    context_length: size,
    context_window: size,
    max_context_length: size,
    max_input_tokens: size,
    max_model_len: size,
    max_tokens: size,
    max_output_tokens: size,
    max_completion_tokens: size,
    top_provider: z.object({ max_completion_tokens: size }).optional().catch(undefined),
    pricing: pricingSchema.optional().catch(undefined),
    supported_parameters: names,
    capabilities: z.object({ reasoning: z.boolean() }).optional().catch(undefined),
    architecture: z.object({ input_modalities: names }).optional().catch(undefined),
  })
  .transform(
    (entry): ModelInfo => ({
      id: entry.id,
      name: entry.name ?? entry.display_name ?? entry.id,
      contextSize:
        entry.context_length ??
        entry.context_window ??
        entry.max_context_length ??
        entry.max_input_tokens ??
        entry.max_model_len,
      outputLimit:
        entry.top_provider?.max_completion_tokens ??
        entry.max_completion_tokens ??
        entry.max_output_tokens ??
        entry.max_tokens,
      prices: entry.pricing,
      tools: entry.supported_parameters?.includes('tools'),
      images: entry.architecture?.input_modalities?.includes('image'),
      reasons: entry.capabilities?.reasoning,
    }),
  );

/** Ollama with no model sends null. */
const listSchema = z.object({ data: z.array(z.unknown()).nullable() });

export interface ListOptions {
  signal?: AbortSignal;
  /** Asks the endpoint even if the stored list is under a day old. */
  refresh?: boolean;
}

/** The endpoint's models. If it cannot be reached, an older stored list will do. */
export async function listModels(
  access: ModelAccess,
  { signal, refresh = false }: ListOptions = {},
): Promise<ModelInfo[]> {
  const endpoint = findEndpoint(access);
  if (!endpoint.url) checkKey(endpoint);
  const digest = createHash('sha256').update(endpoint.url).digest('hex').slice(0, 16);
  const file = join(access.folders.state, 'cache', `models-${digest}.json`);
  const cache = readCache(file);
  if (cache && !refresh && Math.abs(Date.now() - cache.fetchedAt) < DAY_MS) return cache.models;

  try {
    const models = await fetchModels(endpoint, signal);
    // A list with no prices is a local server's: quick to ask for, and changed by each download.
    if (models.some((model) => model.prices)) writeCache(file, models);
    return models;
  } catch (error) {
    if (cache && !signal?.aborted) return cache.models;
    throw error;
  }
}

/** The same, for a caller that can do without: empty if the endpoint gives no list. */
export function listModelsIfAny(access: ModelAccess, options: ListOptions): Promise<ModelInfo[]> {
  return listModels(access, options).catch(() => {
    options.signal?.throwIfAborted();
    return [];
  });
}

async function fetchModels(endpoint: Endpoint, signal?: AbortSignal): Promise<ModelInfo[]> {
  // Anthropic lists only twenty unless it is asked for more.
  const query = endpoint.provider?.name === 'anthropic' ? '?limit=1000' : '';
  const body = await getJson(endpoint, `${endpoint.url}/models${query}`, signal);
  const list = listSchema.safeParse(body).data;
  if (!list) throw diagnose({ status: 200, body }, endpoint);
  const models = (list.data ?? []).flatMap((entry) => entrySchema.safeParse(entry).data ?? []);
  if (endpoint.provider?.name !== 'gemini') return models;
  return models.map((model) => ({ ...model, id: model.id.replace(/^models\//, '') }));
}

function readCache(file: string): CatalogueCache | undefined {
  try {
    return readStored(file, cacheSchema);
  } catch {
    // It holds nothing of the user's, so a damaged copy is simply fetched again.
    return undefined;
  }
}

function writeCache(file: string, models: ModelInfo[]): void {
  const cache: CatalogueCache = { format: 2, fetchedAt: Date.now(), models };
  try {
    replaceFile(file, JSON.stringify(cache));
  } catch {
    // A full or read-only disk costs only another download.
  }
}

/** The newest Claude Sonnet that is listed under its own id. */
export function newestSonnet(models: readonly ModelInfo[]): string | undefined {
  const versioned = models.flatMap(({ id }) => {
    const version = /^(?:anthropic\/)?claude-sonnet-(\d+(?:[.-]\d\d?)*)$/.exec(id)?.[1];
    return version ? [{ id, version }] : [];
  });
  versioned.sort((a, b) => b.version.localeCompare(a.version, 'en', { numeric: true }));
  return versioned[0]?.id;
}

/** The model for an endpoint with no default, when the user named none. */
export function chooseModel(models: readonly ModelInfo[], endpoint: Endpoint): string | undefined {
  // Azure lists the models that could be deployed, but a request must name a deployment.
  if (endpoint.provider?.name === 'azure') return undefined;
  const mayBeOpenRouter = models.length === 0 && !endpoint.provider;
  if (mayBeOpenRouter || models.some(({ id }) => id === DEFAULT_MODEL)) return DEFAULT_MODEL;

  const usable = models.filter(({ id, tools }) => tools !== false && !/embed/i.test(id));
  // Among several models that may cost money, the choice is the user's.
  const mayGuess = endpoint.place === 'this-machine' || usable.length === 1;
  return newestSonnet(usable) ?? (mayGuess ? usable[0]?.id : undefined);
}

export function mustChoose(models: readonly ModelInfo[], endpoint: Endpoint): ModelError {
  const ids = printableLine(listSome(models.map(({ id }) => id)));
  const isAzure = endpoint.provider?.name === 'azure';
  const which = isAzure ? "Give your deployment's name." : `It has ${ids || 'none yet'}.`;
  return new ModelError('unknown-model', `No model is set for ${endpoint.name}.`, {
    hint: `Name one with HAMSTER_MODEL or the \`model\` setting. ${which}`,
  });
}

/** Up to three listed ids that resemble `wanted`, the likeliest first. */
export function nearestModels(wanted: string, models: readonly ModelInfo[]): string[] {
  const typed = wanted.toLowerCase();
  const gap = (id: string): number => {
    const whole = id.toLowerCase();
    const withoutVendor = whole.slice(whole.indexOf('/') + 1);
    const edits = Math.min(distance(typed, whole), distance(typed, withoutVendor));
    return whole.includes(typed) ? edits / whole.length : edits;
  };
  return models
    .filter(({ id, tools }) => id !== wanted && tools !== false)
    .map(({ id }) => ({ id, gap: gap(id) }))
    .filter((model) => model.gap <= Math.max(2, typed.length / 3))
    .sort((a, b) => a.gap - b.gap)
    .slice(0, 3)
    .map(({ id }) => id);
}
