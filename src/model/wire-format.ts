/**
 * What the three wire formats have in common, such as a reply under way. Each format is one file,
 * loaded only when it is used.
 */

import * as z from 'zod';
import type { Effort, Quirks } from '../config/providers.ts';
import type { Settings } from '../config/settings.ts';
import { printableLine } from '../platform/printable.ts';
import { count } from '../platform/wording.ts';
import { sourceOf } from './attachments.ts';
import { diagnose, LATER_HINT } from './diagnosis.ts';
import type { Endpoint } from './endpoint.ts';
import {
  type AssistantMessage,
  type AttachedPart,
  type Fields,
  ModelError,
  type ModelRequest,
  type Reply,
} from './model.ts';
import type { Tokens } from './prices.ts';
import { callIds, finishCalls, type RawCall } from './tool-calls.ts';
import { tooLarge } from './watchdog.ts';

/** Where a request goes, and on what terms. */
export interface RequestTarget {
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
  post(request: ModelRequest, target: RequestTarget, options: ClientOptions): Promise<Response>;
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

const MOST_CHARACTERS = 2_000_000;
const MOST_CALLS = 500;
const DEEPEST_NESTING = 100;

/** `unknown` is a word that Hamster does not know. Gateways end turns with calls so, but not answers. */
type StopReason = 'done' | 'output-limit' | 'context-full' | 'filtered' | 'broken' | 'unknown';

/** By the reason that any provider gives. Only a reply that is known to be whole counts as one. */
const ENDINGS: [RegExp, StopReason][] = [
  [
    /^(stop(_sequence)?|end(_turn)?|eos(_token)?|completed?|tool[_-](calls?|use)|function_call)$/i,
    'done',
  ],
  [/^((model_)?length|max_(output_)?tokens)$/i, 'output-limit'],
  [/context_window/, 'context-full'],
  [/malformed|abort|failed|pause|cancel/i, 'broken'],
  [/filter|refusal|safety|recitation|blocklist|prohibited/i, 'filtered'],
];

/** One reply under way, in any wire format: its words are passed on, and its size is limited. */
export class ReplyProgress {
  /** Unset until the server has said why the model stopped. */
  ending: StopReason | undefined;
  /** Whether the last event has come. Usage may follow the ending. */
  isOver = false;
  tokens: Tokens | undefined;
  characters = 0;

  #reason = '';
  readonly #request: ModelRequest;
  readonly #target: RequestTarget;

  constructor(request: ModelRequest, target: RequestTarget) {
    this.#request = request;
    this.#target = target;
  }

  show(type: 'text' | 'reasoning', text: string): void {
    this.count(text);
    if (text) this.#request.onEvent({ type, text });
  }

  count(text: string): void {
    this.characters += text.length;
    this.checkCharacters(this.characters);
  }

  checkCharacters(characters: number): void {
    if (characters > MOST_CHARACTERS) throw tooLarge(count(MOST_CHARACTERS, 'character'));
  }

  /** The first reason stands, since some servers repeat a plain one with the usage. */
  end(reason: string): void {
    if (this.ending !== undefined) return;
    this.#reason = reason;
    this.ending = ENDINGS.find(([words]) => words.test(reason))?.[1] ?? 'unknown';
  }

  checkCalls(calls: number): void {
    if (calls > MOST_CALLS) throw tooLarge(count(MOST_CALLS, 'tool call'));
  }

  /** For an error inside a stream, which voids the reply even after its ending. */
  fail(body: unknown): never {
    this.ending = undefined;
    throw diagnose({ body }, this.#target.endpoint, this.#target.modelId);
  }

  finish(arrived: RawPart[]): Reply {
    this.#checkEnding(arrived.some(({ kind }) => kind === 'call'));
    // By the Responses API, llama.cpp calls a reply completed even when it has used up the limit.
    const { endpoint, maxOutputTokens = Number.POSITIVE_INFINITY } = this.#target;
    const isSpent = (this.tokens?.completion ?? 0) >= maxOutputTokens;
    if (endpoint.wireFormat === 'responses' && isSpent) this.ending = 'output-limit';
    const message = this.#buildMessage(arrived);
    const { text, toolCalls } = message;
    if (this.ending === 'output-limit' || toolCalls.some(({ defect }) => defect === 'cut-off')) {
      const outputLimit = this.#target.maxOutputTokens;
      return { message, cutOff: true, ...(outputLimit && { outputLimit }) };
    }
    if (text.trim() || toolCalls.length > 0) return { message, cutOff: false };
    // An empty reply may be billed in full, so it gets few retries.
    throw new ModelError('empty', 'The model sent an empty reply.', {
      hint: LATER_HINT,
      retry: { mostAttempts: 3 },
    });
  }

  #checkEnding(hasCalls: boolean): void {
    const { ending } = this;
    const reason = printableLine(this.#reason.slice(0, 100));
    if (ending === 'filtered') {
      const message =
        reason === 'refusal'
          ? 'The model refused the request.'
          : "The provider's content filter stopped the reply.";
      throw new ModelError('refused', message, {
        hint: 'Reword the request, or choose another model.',
      });
    }
    if (ending === 'context-full') {
      throw new ModelError('context-overflow', "The model's context filled up during its reply.", {
        hint: 'Start a new conversation, or choose a model with a larger context.',
      });
    }
    if (ending === 'broken' || (ending === 'unknown' && !hasCalls)) {
      // It may be billed in full, so it gets few retries.
      throw new ModelError('dropped', `The reply was broken off (${reason}).`, {
        hint: LATER_HINT,
        retry: { mostAttempts: 3 },
      });
    }
  }

  #buildMessage(arrived: RawPart[]): AssistantMessage {
    const parts = arrived.filter((part) => part.kind !== 'call' || part.name || part.json.trim());
    const calls = parts.filter((part) => part.kind === 'call');
    this.checkCalls(calls.length);
    const usedIds = this.#request.messages.flatMap(callIds);
    const message: AssistantMessage = {
      role: 'assistant',
      text: parts.map((part) => (part.kind === 'text' ? part.text : '')).join(''),
      toolCalls: finishCalls(calls, usedIds, this.ending === 'output-limit'),
    };
    if (parts.every(({ fields }) => Object.keys(fields).length === 0)) return message;

    const { endpoint, modelId: model } = this.#target;
    return {
      ...message,
      attached: { model, source: sourceOf(endpoint), parts: parts.map(stored) },
    };
  }
}

function stored(part: RawPart): AttachedPart {
  const { kind, fields } = part;
  return part.kind === 'text' ? { kind, fields, length: part.text.length } : { kind, fields };
}

/** What is kept is written as JSON again, and a very deep value would overflow the stack. */
export function parseEvent<Schema extends z.ZodType>(
  schema: Schema,
  event: unknown,
): z.output<Schema> {
  const parsed = isShallow(event, DEEPEST_NESTING) ? schema.safeParse(event) : undefined;
  if (parsed?.success) return parsed.data;
  throw garbled();
}

function isShallow(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return true;
  return levels > 0 && Object.values(value).every((inner) => isShallow(inner, levels - 1));
}

function garbled(): ModelError {
  return new ModelError('dropped', 'The reply arrived garbled.', { hint: LATER_HINT, retry: {} });
}
