/**
 * Finds a patch's target: exactly, else ignoring line endings and trailing whitespace, else also
 * under one uniform change of indent. Never by similarity. All strings hold one byte a character.
 */

import { isUtf8 } from 'node:buffer';
import { HamsterError } from '../../platform/errors.ts';

export type Tolerance = 'exact' | 'whitespace' | 'indent';

export interface TargetMatch {
  start: number;
  end: number;
  tolerance: Tolerance;
  shift?: IndentShift;
}

const MOST_MATCHES = 100_000;
/** Of characters or lines. Only a long target among repeated text comes near it. */
const MOST_COMPARISONS = 30_000_000;
const MOST_LINES = 300_000;

/** Whether a file is short enough to look through line by line, for a target that is not exact. */
export function allowsLooseSearch(text: string): boolean {
  return text.split('\n', MOST_LINES + 1).length <= MOST_LINES;
}

/** The matches of the strictest kind that has any. They may overlap. */
export function findMatches(text: string, target: string): TargetMatch[] {
  for (const find of [findExact, findIgnoringLineEnds, findShifted]) {
    if (find === findIgnoringLineEnds && !allowsLooseSearch(text)) break;
    const matches = find(text, target).filter((match) => !splitsCharacter(text, match));
    if (matches.length > 0) return matches;
  }
  return [];
}

function findExact(text: string, target: string): TargetMatch[] {
  return occurrences(text, target).map((start) => ({
    // A target that begins with a newline means the whole line ending.
    start: target.startsWith('\n') && text[start - 1] === '\r' ? start - 1 : start,
    end: start + target.length,
    tolerance: 'exact',
  }));
}

function findIgnoringLineEnds(text: string, target: string): TargetMatch[] {
  const lines = linesOf(text);
  const wanted = target.split('\n').map(trimEnd);
  const [first = '', last = ''] = [wanted[0], wanted.at(-1)];
  // Without its trailing space, `let x ` would also match `let xy`.
  const mustEndLine = last !== '' && !target.endsWith(last);
  if (wanted.length === 1) return [];

  const matches: TargetMatch[] = [];
  const middle = wanted.slice(1, -1);
  const isEqual = limitedComparison();
  for (const [index, head] of lines.entries()) {
    const tail = lines[index + wanted.length - 1];
    if (!tail || !head.text.endsWith(first) || !tail.text.startsWith(last)) continue;
    if (mustEndLine && tail.text !== last) continue;
    if (!middle.every((line, at) => isEqual(lines[index + 1 + at]?.text, line))) continue;
    const start = first === '' ? head.end : head.start + head.text.length - first.length;
    matches.push({ start, end: tail.start + last.length, tolerance: 'whitespace' });
  }
  return matches;
}

function findShifted(text: string, target: string): TargetMatch[] {
  const lines = linesOf(text);
  const endsWithNewline = target.endsWith('\n');
  const wanted = (endsWithNewline ? target.slice(0, -1) : target).split('\n').map(trimEnd);
  const bare = wanted.map(trimStart);
  if (bare.every((line) => line === '')) return [];

  const matches: TargetMatch[] = [];
  const isEqual = limitedComparison();
  for (const [index, head] of lines.entries()) {
    if (!bare.every((line, at) => isEqual(lines[index + at]?.bare, line))) continue;
    const found = lines.slice(index, index + wanted.length);
    const foundText = found.map((line) => line.text);
    const shift = indentShift(wanted, foundText, text);
    const tail = found.at(-1) ?? head;
    const end = endsWithNewline
      ? lines[index + wanted.length]?.start
      : tail.start + tail.text.length;
    if (shift && end !== undefined) {
      matches.push({ start: head.start, end, tolerance: 'indent', shift });
    }
  }
  return matches;
}

interface TrimmedLine {
  start: number;
  /** Where its line ending begins. */
  end: number;
  /** Without trailing whitespace. */
  text: string;
  /** Without its indent too. */
  bare: string;
}

function linesOf(text: string): TrimmedLine[] {
  let next = 0;
  return text.split('\n').map((raw) => {
    const start = next;
    next += raw.length + 1;
    const trimmed = trimEnd(raw);
    const end = start + raw.length - (raw.endsWith('\r') ? 1 : 0);
    return { start, end, text: trimmed, bare: trimStart(trimmed) };
  });
}

function occurrences(text: string, target: string): number[] {
  const starts: number[] = [];
  const most = Math.min(MOST_MATCHES, MOST_COMPARISONS / target.length);
  for (let at = text.indexOf(target); at !== -1; at = text.indexOf(target, at + 1)) {
    if (starts.push(at) > most) throw tooRepetitive();
  }
  return starts;
}

function limitedComparison(): (line: string | undefined, wanted: string) => boolean {
  let comparisons = 0;
  return (line, wanted) => {
    if (++comparisons > MOST_COMPARISONS) throw tooRepetitive();
    return line === wanted;
  };
}

function tooRepetitive(): HamsterError {
  return new HamsterError('target_text fits, or nearly fits, too many places to compare.', {
    hint: 'Choose text that is rarer in the file, or change the file with a command.',
  });
}

/** In GBK, Big5 and Shift JIS, the second byte of a character can look like ASCII. */
function splitsCharacter(text: string, { start }: TargetMatch): boolean {
  if (!/[@-~]/.test(text.charAt(start)) || text.charCodeAt(start - 1) < 0x81) return false;
  let runStart = start;
  while (text.charCodeAt(runStart - 1) >= 0x80) runStart -= 1;
  const run = Buffer.from(text.slice(runStart, start), 'latin1');
  return run.length % 2 === 1 && !isUtf8(run);
}

// String's own trims would also take 0xA0, which is a part of many UTF-8 characters.
function trimEnd(line: string): string {
  let end = line.length;
  while (end > 0 && ' \t\r'.includes(line.charAt(end - 1))) end -= 1;
  return line.slice(0, end);
}

function trimStart(line: string): string {
  return line.replace(/^[ \t]+/, '');
}

/** How a patch's indents map to the file's: a number of columns, and maybe tabs for spaces. */
export interface IndentShift {
  columns: number;
  tabWidth: number;
  usesTabs: boolean;
}

const TAB_WIDTHS = [4, 2, 8, 3];

/** The one shift that turns every line of `wanted` into its line of `found`, if there is one. */
function indentShift(
  wanted: readonly string[],
  found: readonly string[],
  file: string,
): IndentShift | undefined {
  const pairs = wanted
    .map((line, index) => ({ line, actual: found[index] ?? '' }))
    .filter(({ line }) => line !== '');
  const sample = pairs.map(({ actual }) => indentOf(actual)).find(Boolean);
  const usesTabs = sample ? sample.includes('\t') : /^\t/m.test(file);

  const shifts = TAB_WIDTHS.flatMap((tabWidth): IndentShift[] => {
    const gaps = pairs.map(
      ({ line, actual }) => widthOf(actual, tabWidth) - widthOf(line, tabWidth),
    );
    const [columns = 0] = gaps;
    return gaps.every((gap) => gap === columns) ? [{ columns, tabWidth, usesTabs }] : [];
  });
  return shifts.sort((a, b) => Math.abs(a.columns) - Math.abs(b.columns))[0];
}

/** `line` with the file's indent, or undefined if it would start left of the margin. */
export function reindent(line: string, shift: IndentShift): string | undefined {
  if (/^[ \t]*\r?\n?$/.test(line)) return line;
  const { columns, tabWidth, usesTabs } = shift;
  const width = widthOf(line, tabWidth) + columns;
  if (width < 0) return undefined;
  const tabs = usesTabs ? Math.floor(width / tabWidth) : 0;
  return (
    '\t'.repeat(tabs) + ' '.repeat(width - tabs * tabWidth) + line.slice(indentOf(line).length)
  );
}

function indentOf(line: string): string {
  return /^[ \t]*/.exec(line)?.[0] ?? '';
}

function widthOf(line: string, tabWidth: number): number {
  return indentOf(line).replaceAll('\t', ' '.repeat(tabWidth)).length;
}
