import type * as z from 'zod';
import { printableLine } from '../platform/printable.ts';
import { count } from '../platform/wording.ts';
import { sourceOf } from './attachments.ts';
import { diagnose, LATER_HINT } from './diagnosis.ts';
import type { AssistantMessage, AttachedPart, ModelRequest, Reply } from './model.ts';
import { ModelError } from './model-error.ts';
import { callIds } from './pairing.ts';
import type { Tokens } from './prices.ts';
import { finishCalls } from './tool-calls.ts';
import { tooLarge } from './watchdog.ts';
import type { RawPart, Target } from './wire-format.ts';

const MOST_CHARACTERS = 2_000_000;
const MOST_CALLS = 500;
const DEEPEST_NESTING = 100;

/** `unknown` is a word that Hamster does not know. Gateways end turns with calls so, but not answers. */
type Ending = 'done' | 'output-limit' | 'context-full' | 'filtered' | 'broken' | 'unknown';

/** By the reason that any provider gives. Only a reply that is known to be whole counts as one. */
const ENDINGS: [RegExp, Ending][] = [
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
  ending: Ending | undefined;
  /** Whether the last event has come. Usage may follow the ending. */
  isOver = false;
  tokens: Tokens | undefined;
  characters = 0;

  #reason = '';
  readonly #request: ModelRequest;
  readonly #target: Target;

  constructor(request: ModelRequest, target: Target) {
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
