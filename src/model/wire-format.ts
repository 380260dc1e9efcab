/** What the three wire formats have in common. Each is one file, loaded only when it is used. */

import * as z from 'zod';
import type { Effort, Quirks } from '../config/providers.ts';
import type { Settings } from '../config/settings.ts';
import type { Endpoint } from './endpoint.ts';
import type { Fields, ModelRequest } from './model.ts';
import type { ReplyProgress } from './reply-progress.ts';
import type { RawCall } from './tool-calls.ts';

/** Where a request goes, and on what terms. */
export interface Target {
  endpoint: Endpoint;
  settings: Settings;
  modelId: string;
  /** The provider's, and those that its refusals have shown. */
  quirks: Quirks;
  /** With none, the server applies the model's own. */
  maxOutputTokens: number | undefined;
  effort: Effort | undefined;
}

/** The options that OpenAI's and Anthropic's clients share. */
export interface ClientOptions {
  baseURL: string;
  apiKey: string;
  defaultHeaders: Record<string, string | null>;
  defaultQuery: Record<string, string>;
  fetch: typeof fetch;
  maxRetries: number;
  timeout: number;
  logLevel: 'off';
}

/** A part of a reply as it arrived. */
export type RawPart =
  | { kind: 'message' | 'block'; fields: Fields }
  | { kind: 'text'; text: string; fields: Fields }
  | ({ kind: 'call' } & RawCall);

export interface ReplyReader {
  /** One event of a stream, or a whole reply from a server that does not stream. */
  take(event: unknown): void;
  finish(): RawPart[];
}

export interface WireFormatModule {
  /** The same history always gives the same bytes, or no provider's cache would be hit. */
  post(request: ModelRequest, target: Target, options: ClientOptions): Promise<Response>;
  readReply(progress: ReplyProgress): ReplyReader;
}

/** Options for a client's `post`. It would test any other body for `FormData`, which loads `fetch`. */
export function asJson(
  body: object,
  headers: Record<string, string> = {},
): { body: string; headers: Record<string, string> } {
  return {
    body: JSON.stringify(body),
    headers: { 'content-type': 'application/json', ...headers },
  };
}

/** A count or a cost. One that makes no sense does not spoil the reply. */
export const amount = z.number().nonnegative().optional().catch(undefined);

/** OpenRouter adds these to the usage in each wire format. */
export const costFields = {
  cost: amount,
  is_byok: z.boolean().optional().catch(undefined),
  cost_details: z.object({ upstream_inference_cost: amount }).nullish().catch(undefined),
};

/**
 * With the user's own provider key, `cost` is only OpenRouter's fee and the provider bills the
 * rest. Without one, the provider's figure may be there too, but `cost` already holds it.
 */
export function reportedCost(usage: z.output<z.ZodObject<typeof costFields>>): number | undefined {
  if (!usage.is_byok) return usage.cost;
  const upstream = usage.cost_details?.upstream_inference_cost;
  return upstream === undefined ? undefined : upstream + (usage.cost ?? 0);
}

/**
 * The clients read keys, addresses, headers and more from variables as they are made, and no option
 * turns all of that off. Those values are for the maker's own servers, not for any endpoint.
 */
export function withoutClientVariables<Client>(make: () => Client): Client {
  const names = Object.keys(process.env).filter((name) => /^(OPENAI|ANTHROPIC)_/i.test(name));
  const hidden = Object.fromEntries(names.map((name) => [name, process.env[name]]));
  for (const name of names) delete process.env[name];
  try {
    return make();
  } finally {
    Object.assign(process.env, hidden);
  }
}
