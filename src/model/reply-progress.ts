import type * as z from 'zod';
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

/** One reply under way, in any wire format: its words are passed on, and its size is limited. */
export class ReplyProgress {
  /** Unset until the server has said why the model stopped. */
  ending: 'done' | 'output-limit' | 'filtered' | undefined;
  /** Whether the last event has come. Usage may follow the ending. */
  isOver = false;
  tokens: Tokens | undefined;
  characters = 0;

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
    if (this.characters > MOST_CHARACTERS) throw tooLarge(count(MOST_CHARACTERS, 'character'));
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
    if (this.ending === 'filtered') {
      throw new ModelError('refused', "The provider's content filter stopped the reply.", {
        hint: 'Reword the request, or choose another model.',
      });
    }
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

export function parseEvent<Schema extends z.ZodType>(
  schema: Schema,
  event: unknown,
): z.output<Schema> {
  const parsed = schema.safeParse(event);
  if (parsed.success) return parsed.data;
  throw garbled();
}

export function garbled(): ModelError {
  return new ModelError('dropped', 'The reply arrived garbled.', { hint: LATER_HINT, retry: {} });
}
