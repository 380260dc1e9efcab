/** A pasted `.env`. Its values mean what they mean to `dotenv`, and no error repeats one. */

import { parse } from 'dotenv';
import { count, formatSize, headline, listSome } from '../../platform/wording.ts';
import { LIMITS } from '../inputs.ts';
import { Refusal } from '../refusal.ts';

export type VariableValues = Record<string, string>;

/** The programs that set up the jail get the variables too, and these would run code in them. */
const STEERS_THE_JAIL = /^(LD_.*|DYLD_.*|GCONV_PATH|BASH_ENV|SHELLOPTS|BASHOPTS)$/;
/** The parser's time grows with the square of such a run. */
const LONGEST_BLANK = 500;

/** `skipped` tells the user of the lines that set nothing. */
export function readPaste(text: string): {
  variables: VariableValues;
  skipped: string | undefined;
} {
  if (text.includes('\0')) throw refuse('The paste is not UTF-8 text.', 'Save it as UTF-8.');
  if (text.match(/\s+/g)?.some((blank) => blank.length > LONGEST_BLANK)) {
    throw refuse(`The paste has over ${LONGEST_BLANK} blank characters in a row.`, 'Remove them.');
  }
  const variables = parse(text);
  const lines = findSkippedLines(text, variables);
  const skipped = lines.length > 0 ? listSome(lines, 10) : undefined;
  const hint = 'Each line should look like KEY=value, with no space in the key.';
  if (skipped && Object.keys(variables).length === 0) {
    throw refuse(`The paste holds no variable: see ${skipped}.`, hint);
  }
  for (const [name, value] of Object.entries(variables)) checkVariable(name, value);
  return { variables, skipped: skipped && `Skipped in the paste: ${skipped}. ${hint}` };
}

/**
 * A line that sets nothing by itself may still be part of a value in quotes. The parser is asked
 * again with each such line marked, and with each key made unique, so that no value is replaced.
 */
function findSkippedLines(text: string, variables: VariableValues): string[] {
  const doubtful = new Map<number, string>();
  const lines = text.split(/\r\n?|\n/);
  const marked = lines.map((line, place) => {
    if (/^\s*(#|$)/.test(line)) return line;
    if (Object.keys(parse(line)).length > 0) return line.replace(/^\s*(export\s+)?/, `${place}.`);
    doubtful.set(place, line);
    return `\0${place}\0${line}`;
  });
  const parsed = parse(marked.join('\n'));
  // After a line such as `Database:`, the parser takes the next one for its value.
  for (const key of Object.keys(parsed)) {
    const place = Number.parseInt(key, 10);
    const isLost = !Object.hasOwn(variables, key.slice(`${place}.`.length));
    if (isLost) doubtful.set(place, lines[place] ?? '');
  }
  const values = Object.values(parsed).join('');
  for (const [, place] of values.matchAll(/\0(\d+)\0/g)) doubtful.delete(Number(place));
  return [...doubtful]
    .sort(([a], [b]) => a - b)
    .map(([place, line]) => {
      // Only what looks like a key is repeated: any other text may be a secret.
      const key = /^\s*(?:export\s+)?([\p{L}_$][\p{L}\d_$ .-]{0,60})=[^=]/u.exec(line)?.[1];
      return `line ${place + 1}${key ? ` (${key.trim()})` : ''}`;
    });
}

function checkVariable(name: string, value: string): void {
  if (STEERS_THE_JAIL.test(name)) {
    const message = `${headline(name)} would change the programs that start the sandbox.`;
    throw refuse(message, 'Take it out, and set it in the command that needs it.');
  }
  if (sizeOf(name, value) > LIMITS.valueBytes) {
    const message = `${headline(name)} is over the limit of ${formatSize(LIMITS.valueBytes)}.`;
    throw refuse(message, 'Have the install command fetch so large a value.');
  }
}

export function sizeOf(name: string, value: string): number {
  return Buffer.byteLength(name + value);
}

/** `sizes` are those of all that an environment would have. */
export function checkRoom(sizes: readonly number[]): void {
  const hint = 'Remove some.';
  if (sizes.length > LIMITS.variables) {
    throw refuse(`An environment can have at most ${count(LIMITS.variables, 'variable')}.`, hint);
  }
  if (sizes.reduce((sum, size) => sum + size, 0) > LIMITS.variableBytes) {
    const limit = formatSize(LIMITS.variableBytes);
    throw refuse(`An environment's variables can take at most ${limit} together.`, hint);
  }
}

function refuse(message: string, hint: string): Refusal {
  return new Refusal('invalid', message, `${hint} Nothing was changed.`);
}
