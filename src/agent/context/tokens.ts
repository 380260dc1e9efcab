/** Sizes of requests in tokens: a ceiling that costs nothing, and a count that needs tiktoken. */

import { plainReasoning } from '../../model/attachments.ts';
import type { Message, ToolSchema } from '../../model/model.ts';

/** tiktoken's time grows with the square of an unbroken run, so it gets text in pieces. */
const PIECE_LENGTH = 256;
/** The markers that a chat template puts round a message or a call. */
const FRAME_TOKENS = 8;
const IMAGE_TOKENS = 1600;

export interface Ruler {
  text(text: string): number;
  message(message: Message): number;
}

/** No token is shorter than a byte, so bytes are a ceiling on tokens. */
export const inBytes = rulerOf((text) => Buffer.byteLength(text));

let tokenRuler: Promise<Ruler> | undefined;

/** Counts in `cl100k_base`, which takes some 300 ms to load. */
export function inTokens(): Promise<Ruler> {
  tokenRuler ??= loadTokenRuler();
  return tokenRuler;
}

export function sum<T>(items: readonly T[], sizeOf: (item: T) => number): number {
  return items.reduce((total, item) => total + sizeOf(item), 0);
}

export function sizeOfTools(schemas: readonly ToolSchema[], ruler: Ruler): number {
  return sum(schemas, (schema) => ruler.text(JSON.stringify(schema)) + FRAME_TOKENS);
}

async function loadTokenRuler(): Promise<Ruler> {
  const tiktoken = await import('tiktoken');
  const encoder = tiktoken.get_encoding('cl100k_base');
  return rulerOf((text) => {
    let tokens = 0;
    for (let start = 0; start < text.length; start += PIECE_LENGTH) {
      tokens += encoder.encode_ordinary(text.slice(start, start + PIECE_LENGTH)).length;
    }
    return tokens;
  });
}

function rulerOf(text: Ruler['text']): Ruler {
  const known = new WeakMap<Message, number>();
  return {
    text,
    message(message) {
      const size = known.get(message) ?? FRAME_TOKENS + text(message.text) + extras(message, text);
      known.set(message, size);
      return size;
    },
  };
}

function extras(message: Message, text: Ruler['text']): number {
  switch (message.role) {
    case 'user':
      return (message.images?.length ?? 0) * IMAGE_TOKENS;
    case 'assistant':
      return (
        text(plainReasoning(message)) +
        sum(message.toolCalls, (call) => FRAME_TOKENS + text(call.name + call.arguments))
      );
    case 'tool':
      return 0;
  }
}
