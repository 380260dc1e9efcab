/** Makes text safe to show, and fits it to the width of the terminal. */

import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import { withoutKeys } from '../platform/api-keys.ts';
import { printable } from '../platform/printable.ts';

/** A longer line is left for the terminal to wrap, which is faster. */
const LONGEST_WRAPPED = 10_000;
const NARROWEST = 8;
/** What a wrapped line's later rows align under: its indentation, and the first of two columns. */
const LEAD = /^ +(?:\S{1,20} {2,})?|^/;

/** Splits text into what a reader takes for characters. */
export const graphemes = new Intl.Segmenter();

/** Text from a user, a file, a command or the model, made fit to show. */
export function safe(text: string): string {
  return printable(withoutKeys(text));
}

/** One line of styled text as rows. A web address stays whole, so that it can be clicked. */
export function wrapLine(line: string, width: number): string[] {
  if (line.length > LONGEST_WRAPPED || stringWidth(line) <= width) return [line];
  return wrapAnsi(line, Math.max(width, NARROWEST), { hard: !line.includes('://') }).split('\n');
}

/**
 * Wraps styled text, with `marker` before the first row. Later rows of a line align as `LEAD` says.
 */
export function wrap(text: string, width: number, marker = ''): string[] {
  const margin = ' '.repeat(stringWidth(marker));
  const rows = text.split('\n').flatMap((line) => {
    const lead = LEAD.exec(line)?.[0] ?? '';
    const hang = ' '.repeat(stringWidth(lead));
    const wrapped = wrapLine(line.slice(lead.length), width - margin.length - hang.length);
    return wrapped.map((row, index) => (index === 0 ? lead : hang) + row);
  });
  return rows.map((row, index) => (index === 0 ? marker : margin) + row);
}

/** Plain text cut to `width` columns. */
export function clip(text: string, width: number): string {
  let kept = '';
  let used = 0;
  for (const { segment } of graphemes.segment(text.slice(0, width * 8))) {
    used += stringWidth(segment);
    if (used > width) return `${kept}…`;
    if (used < width) kept += segment;
  }
  return text.length > width * 8 ? `${kept}…` : text;
}

/** Joins short phrases into as few rows as hold them whole. */
export function pack(phrases: readonly string[], separator: string, width: number): string[] {
  const rows: string[] = [];
  for (const phrase of phrases) {
    const joined = rows.at(-1) + separator + phrase;
    if (rows.length > 0 && stringWidth(joined) <= width) rows[rows.length - 1] = joined;
    else rows.push(phrase);
  }
  return rows;
}

/** Where a window of `most` items starts, so that item `index` of `total` is in view. */
export function windowStart(index: number, total: number, most: number): number {
  return Math.max(Math.min(index - Math.floor(most / 2), total - most), 0);
}
