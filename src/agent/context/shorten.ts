/** Makes one text fit a number of tokens. Each result says that something is missing. */

import type { TokenCounter } from './tokens.ts';

const GAP = '[… Part of this was left out to fit the context. …]';
const DROPPED = '[This output was dropped to make room. Repeat the call if you need it.]';
const NUMBERED_LINE = /^(\d+)\t/;
const MOST_NOTES_LENGTH = 1000;

/** Keeps the start and the end, where a command says what it is doing and how that went. */
export function shorten(text: string, tokens: number, counter: TokenCounter): string {
  return fit(text, tokens, counter, (length) =>
    [start(text, length / 2), GAP, end(text, length / 2)].filter(Boolean).join('\n'),
  );
}

/** Keeps the first lines of a read, and says where to go on. */
export function shortenRead(text: string, tokens: number, counter: TokenCounter): string {
  if (!NUMBERED_LINE.test(text)) return shorten(text, tokens, counter);
  return fit(text, tokens, counter, (length) => {
    const shown = start(text, length);
    const last = NUMBERED_LINE.exec(shown.slice(shown.lastIndexOf('\n') + 1))?.[1];
    if (last === undefined) return GAP;
    return `${shown}\n[Cut to fit the context; go on with start_line=${Number(last) + 1}]`;
  });
}

/** Keeps only a tool's closing notes, such as the exit code and the files that a command changed. */
export function dropOutput(text: string): string {
  const lines = text.slice(-MOST_NOTES_LENGTH).split('\n');
  const lastOutput = lines.findLastIndex((line) => !/^\[.*\]$/.test(line));
  const notes = lines.slice(lastOutput + 1).filter((line) => line !== DROPPED);
  return [DROPPED, ...notes].join('\n');
}

/** Each try is shorter than the last by a tenth or more, so the work is linear in the text. */
function fit(
  text: string,
  tokens: number,
  counter: TokenCounter,
  cutTo: (n: number) => string,
): string {
  let result = text;
  let length = text.length;
  for (let size = counter.text(text); size > tokens && length > 0; size = counter.text(result)) {
    length = Math.floor(length * 0.9 * Math.max(tokens / size, 0));
    result = cutTo(length);
  }
  return result.length < text.length ? result : text;
}

/** Whole lines if that keeps most of `length`, and never half a character. */
function start(text: string, length: number): string {
  const part = text.slice(0, length);
  const lineEnd = part.lastIndexOf('\n');
  return lineEnd > length / 2 ? part.slice(0, lineEnd) : part.replace(/[\ud800-\udbff]$/, '');
}

function end(text: string, length: number): string {
  const part = text.slice(text.length - Math.floor(length));
  const lineEnd = part.indexOf('\n');
  const isNear = lineEnd !== -1 && lineEnd < length / 2;
  return isNear ? part.slice(lineEnd + 1) : part.replace(/^[\udc00-\udfff]/, '');
}

/** The last of `items` whose sizes add up to no more than `room`. */
export function lastThatFit<T>(
  items: readonly T[],
  room: number,
  sizeOf: (item: T) => number,
): T[] {
  let left = room;
  const lastOver = items.findLastIndex((item) => {
    left -= sizeOf(item);
    return left < 0;
  });
  return items.slice(lastOver + 1);
}
