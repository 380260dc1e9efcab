import * as z from 'zod';
import { HamsterError } from '../platform/errors.ts';
import { parseJson } from '../platform/parse-json.ts';
import { printableLine } from '../platform/printable.ts';
import type { SettingEntry } from './list-settings.ts';

/** A comma between items, not one inside a pattern such as `*.{js,ts}`. */
const ITEM_SEPARATOR = /,(?![^{}]{0,200}\})/;

const switchSchema = z.stringbool();

/**
 * The value that `given` means for a setting, in the form that its schema takes. Text may stand
 * for a number, a switch or a list, since a variable or an argument can hold nothing else.
 * The error leaves the value out: it could be a secret that was pasted in the wrong place.
 */
export function readValue({ key, schema }: SettingEntry, given: unknown, place: string): unknown {
  const readings = typeof given === 'string' ? readingsOf(given.trim()) : [given];
  const value = readings.find(
    (reading) => reading !== undefined && schema.safeParse(reading).success,
  );
  if (value !== undefined) return value;

  const issue = schema.safeParse(readings[0]).error?.issues[0];
  const part = issue?.path.map((step) => `[${JSON.stringify(step)}]`).join('') ?? '';
  const problem = issue?.message.replace(/^Invalid (input|option): /, '') ?? 'expected a value';
  throw new HamsterError(printableLine(`${place}: "${key}"${part} is not valid: ${problem}.`), {
    hint: 'Correct the value, or remove it to use the default.',
  });
}

function readingsOf(text: string): unknown[] {
  const json = parseJson(text);
  if (text.startsWith('[') && json !== undefined) return [json, text];
  const single = [text, json, switchSchema.safeParse(text).data];
  if (text.startsWith('[')) return single;

  const items = text
    .split(ITEM_SEPARATOR)
    .map((item) => item.trim())
    .filter(Boolean);
  return [...single, items.map((item) => parseJson(item) ?? item), items];
}
