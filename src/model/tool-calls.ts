/** Tool calls: put together from a stream's fragments, and paired with their results. */

import { randomBytes } from 'node:crypto';
import { parseJson } from '../platform/parse-json.ts';
import { printableLine } from '../platform/printable.ts';
import { mergeFields } from './attachments.ts';
import { type Fields, type Message, ModelError, type ToolCall } from './model.ts';

/** A tool call, or a part of one, as the server sent it. Missing texts are empty. */
export interface RawCall {
  index?: number | undefined;
  id: string;
  name: string;
  json: string;
  /** Whatever else the provider put on the call. */
  fields: Fields;
}

/**
 * Adds a fragment to the call that it continues, or starts a new call. Neither the index nor the id
 * settles which: servers leave out either, share them between calls, or change the id each time.
 */
export function addFragment(calls: RawCall[], part: RawCall): void {
  const peers = calls.filter((call) => part.index === undefined || call.index === part.index);
  const call = peers.findLast(({ id }) => id !== '' && id === part.id) ?? peers.at(-1);

  if (call === undefined || announcesAnother(call, part)) {
    calls.push(part);
  } else if (part.json.trimStart().startsWith('{') && isWhole(call.json)) {
    addSecondObject(calls, call, part);
  } else {
    call.id ||= part.id;
    call.name ||= part.name;
    call.json += part.json;
    call.fields = mergeFields(call.fields, part.fields);
  }
}

function announcesAnother(call: RawCall, part: RawCall): boolean {
  if (!part.name || !call.name) return false;
  if (part.name !== call.name) return true;
  const hasOwnId = part.id !== '' && part.id !== call.id;
  return hasOwnId && (isWhole(call.json) || (!call.json && !part.json));
}

/** Arguments begin again for a call that has all of its own. */
function addSecondObject(calls: RawCall[], call: RawCall, part: RawCall): void {
  const isRepeat = part.json === call.json && part.id === call.id;
  const wasPlaceholder = call.json === '{}' && !part.name;
  if (isRepeat || wasPlaceholder) call.json = part.json;
  else calls.push({ ...part, index: call.index, name: call.name });
}

/** Calls fit to run and to send back, with ids that are not in `usedIds`. */
export function finishCalls(
  calls: readonly RawCall[],
  usedIds: Iterable<string>,
  hitOutputLimit: boolean,
): ToolCall[] {
  const used = new Set(usedIds);
  return calls.map((call, position) => {
    const id = call.id && !used.has(call.id) ? call.id : `call_${randomBytes(9).toString('hex')}`;
    used.add(id);
    // Providers reject a history with any other character in a tool's name.
    const name = call.name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed';
    // A gateway may close the JSON of a call that was cut, so being whole proves nothing here.
    const wasCut = hitOutputLimit && position === calls.length - 1;
    const defect = wasCut ? 'cut-off' : findDefect(call);
    if (defect) return { id, name, arguments: '{}', defect };
    return { id, name, arguments: call.json.trim() || '{}' };
  });
}

function findDefect({ name, json }: RawCall): ToolCall['defect'] {
  if (json.trim() === '' || isWhole(json)) return name ? undefined : 'malformed';
  return endsEarly(json) ? 'cut-off' : 'malformed';
}

function isWhole(json: string): boolean {
  return json.trimEnd().endsWith('}') && parseJson(json) !== undefined;
}

/** Whether an object is still open at the end. Some providers call such a cut `stop`. */
function endsEarly(json: string): boolean {
  let depth = 0;
  let inString = false;
  for (const [mark] of json.matchAll(/\\.|["{}]/gs)) {
    if (mark === '"') inString = !inString;
    if (!inString && mark === '{') depth++;
    if (!inString && mark === '}') depth--;
  }
  return depth > 0;
}

/** Providers demand that each tool call be followed at once by its one result. */
export function checkPairing(messages: readonly Message[]): void {
  const seen = new Set<string>();
  for (const id of messages.flatMap(callIds)) {
    if (seen.has(id)) throw broken(id, 'is there twice');
    seen.add(id);
  }

  let waiting = new Set<string>();
  for (const message of messages) {
    if (message.role !== 'tool') {
      if (waiting.size > 0) break;
      waiting = new Set(callIds(message));
    } else if (!waiting.delete(message.callId)) {
      throw broken(message.callId, 'has a stray result');
    }
  }
  const [unanswered] = waiting;
  if (unanswered !== undefined) throw broken(unanswered, 'has no result');
}

export function callIds(message: Message): string[] {
  return message.role === 'assistant' ? message.toolCalls.map((call) => call.id) : [];
}

function broken(callId: string, problem: string): ModelError {
  const message = `The conversation cannot be sent: tool call ${printableLine(callId)} ${problem}.`;
  return new ModelError('broken-history', message, {
    hint: 'Start a new conversation. The draft is as it was.',
  });
}
