/**
 * One rule for what a provider attaches to its reply, be it reasoning, a signature or a field that
 * Hamster has never heard of: it is stored with the message, and goes back unchanged to the same
 * model of the same provider, and to no other.
 */

import type { Endpoint } from './endpoint.ts';
import type { AssistantMessage, Attached, Fields, Message, ToolCall } from './model.ts';

/** A part of an assistant message, with what was attached to it. */
export type MessagePiece =
  | { kind: 'message' | 'block'; fields: Fields }
  | { kind: 'text'; text: string; fields: Fields }
  | { kind: 'call'; call: ToolCall; fields: Fields };

/** No other block is sent, so a history from a container cannot have a provider fetch an address. */
const REASONING_BLOCKS: unknown[] = ['reasoning', 'thinking', 'redacted_thinking'];

export function sourceOf({ wireFormat, provider, name }: Endpoint): string {
  return `${wireFormat} ${provider?.name ?? name}`;
}

export function isFrom({ model, source }: Attached, endpoint: Endpoint, modelId: string): boolean {
  const isSameSource = source ? source === sourceOf(endpoint) : endpoint.wireFormat === 'chat';
  return isSameSource && model === modelId;
}

/** A message in the order in which it was written. Blank text, which providers refuse, is left out. */
export function piecesOf({ text, toolCalls, attached }: AssistantMessage): MessagePiece[] {
  const parts = attached?.parts ?? [];
  const calls = [...toolCalls];
  const lastText = parts.findLast(({ kind }) => kind === 'text');
  let start = 0;
  const pieces = parts.flatMap((part): MessagePiece[] => {
    const { kind, fields, length = 0 } = part;
    if (kind === 'call') return calls.splice(0, 1).map((call) => ({ kind, fields, call }));
    if (kind === 'message') return [{ kind, fields }];
    if (kind === 'block') return REASONING_BLOCKS.includes(fields.type) ? [{ kind, fields }] : [];
    // Compaction may have changed the text, so the last stretch takes whatever is left.
    const stretch = text.slice(start, part === lastText ? undefined : start + length);
    start += length;
    return [{ kind, fields, text: stretch }];
  });
  if (!lastText) pieces.push({ kind: 'text', text, fields: {} });
  pieces.push(...calls.map((call): MessagePiece => ({ kind: 'call', call, fields: {} })));

  const kept = pieces.filter((piece) => piece.kind !== 'text' || piece.text.trim());
  // Reasoning that led to nothing, as when it was cut off, is refused too.
  while (kept.at(-1)?.kind === 'block') kept.pop();
  return kept;
}

/** Adds the streamed `more` to `fields`: text goes on, lists grow, and objects are merged. */
export function mergeFields(fields: Fields, more: Fields): Fields {
  const merged = new Map(Object.entries(fields));
  for (const [name, value] of Object.entries(more)) {
    if (value === null || value === undefined) continue;
    merged.set(name, mergeValue(name, merged.get(name), value));
  }
  return Object.fromEntries(merged);
}

function mergeValue(name: string, old: unknown, value: unknown): unknown {
  if (typeof old === 'string' && typeof value === 'string') {
    // Servers repeat a signature or a label on each piece, but prose may truly repeat itself.
    return old === value && !/^reasoning(_content)?$/.test(name) ? old : old + value;
  }
  if (Array.isArray(old) && Array.isArray(value)) return old.concat(value);
  return isFields(old) && isFields(value) ? mergeFields(old, value) : value;
}

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Reasoning that goes back as ordinary text, and so takes room in the context. */
export function plainReasoning({ attached }: AssistantMessage): string {
  const fields = attached?.parts.find(({ kind }) => kind === 'message')?.fields;
  const text = fields?.reasoning_content ?? fields?.reasoning;
  return typeof text === 'string' ? text : '';
}

/**
 * For a message whose history has changed. Claude ties its reasoning to the exact messages before
 * it, and refuses it after others. Gemini refuses a call that comes back without its reasoning.
 */
export function withoutBoundReasoning(message: Message): Message {
  const isBound = message.role === 'assistant' && /claude/i.test(message.attached?.model ?? '');
  return isBound ? { ...message, attached: undefined } : message;
}
