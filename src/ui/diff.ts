/**
 * Draws a diff as terminal rows, with line numbers and changed words marked. A long line is
 * wrapped, since a review must not hide any of it.
 */

import { diffArrays } from 'diff';
import { distance } from 'fastest-levenshtein';
import type { FileDiff } from '../draft/diff/file-diff.ts';
import type { Hunk } from '../draft/diff/hunks.ts';
import { decodeLine } from '../draft/text.ts';
import { describeSize } from '../operations/reports/changes.ts';
import { printableLine } from '../platform/printable.ts';
import { count } from '../platform/wording.ts';
import { type Style, theme } from './theme.ts';
import { cutEnd, piecesOf } from './widths.ts';

export interface DiffSize {
  columns: number;
  /** Includes the line that says how many more there are. */
  maxLines?: number | undefined;
}

/** One file's diff as terminal lines, none wider than `columns`. It does not name the file. */
export function renderDiff(diff: FileDiff, { columns, maxLines = Infinity }: DiffSize): string[] {
  const remark = (text: string): string => theme.muted(cutEnd(text, columns));
  if (diff.hunks.length === 0) return [remark(`(${describeSize(diff)})`)];

  const space = { columns, digits: digitsFor(diff) };
  const gap: LazyRow = () => remark('⋮'.padStart(space.digits));
  const rows = diff.hunks.flatMap((hunk, index) => [
    ...(index > 0 ? [gap] : []),
    ...linesOf(hunk).flatMap((line) => [...rowsOf(line, space)]),
  ]);
  if (rows.length <= maxLines) return rows.map((row) => row());

  const shown = rows.slice(0, Math.max(maxLines - 1, 0)).map((row) => row());
  return [...shown, remark(`… ${count(rows.length - shown.length, 'more line')}`)];
}

/** One line of a hunk, ready to show. */
export interface DiffLine {
  /** `+`, `-`, a space, or a backslash for a remark about the line above. */
  sign: string;
  /** In the old file for a removed line, else in the new one. */
  number: number | undefined;
  /** Safe for a terminal. */
  text: string;
  /** The text that this line replaces, or is replaced by. */
  partner?: string;
}

export function linesOf(hunk: Hunk): DiffLine[] {
  let [oldNumber, newNumber] = [hunk.oldStart, hunk.newStart];
  const lines = hunk.lines.map((line): DiffLine => {
    const sign = line.charAt(0);
    if (sign === '\\') return { sign, number: undefined, text: line.slice(1).trim() };
    const number = sign === '-' ? oldNumber : newNumber;
    if (sign !== '+') oldNumber += 1;
    if (sign !== '-') newNumber += 1;
    return { sign, number, text: shownLine(line.slice(1)) };
  });

  const spelledOut = (index: number): string =>
    printableLine(decodeLine(hunk.lines[index]?.slice(1) ?? ''));
  for (const [from, to] of replacements(lines)) {
    const [removed, added] = [lines[from], lines[to]];
    if (!removed || !added) continue;
    // They differ only in tabs or line endings, and would look the same.
    if (removed.text === added.text)
      [removed.text, added.text] = [spelledOut(from), spelledOut(to)];
    [removed.partner, added.partner] = [added.text, removed.text];
  }
  return lines;
}

/**
 * Makes a line fit to show. Diffs hold a line as one character for each byte, so it is decoded
 * first.
 */
export function shownLine(line: string): string {
  const text = /[\x80-\xff]/.test(line) ? decodeLine(line) : line;
  return printableLine(text.replace(/\r?\n?$/, '').replaceAll('\t', '    '));
}

interface SignedLine {
  sign: string;
  text: string;
}

/** Indexes of lines. */
type LinePair = [removed: number, added: number];

/** Past this many candidates, lines are paired by their places alone. */
const MOST_COMPARED = 100;
const COMPARED_LENGTH = 200;

function* replacements(lines: readonly SignedLine[]): Generator<LinePair> {
  let removed: number[] = [];
  let added: number[] = [];
  for (const [index, { sign }] of [...lines, { sign: ' ' }].entries()) {
    if (sign === '-') removed.push(index);
    if (sign === '+') added.push(index);
    if (sign !== ' ') continue;
    yield* pairUp(removed, added, lines);
    [removed, added] = [[], []];
  }
}

/**
 * Finds which added line replaced which removed one. Each line of the shorter run takes the most
 * similar line of the longer run, keeping their order.
 */
function* pairUp(
  removed: number[],
  added: number[],
  lines: readonly SignedLine[],
): Generator<LinePair> {
  const isGrowing = removed.length <= added.length;
  const [short, long] = isGrowing ? [removed, added] : [added, removed];
  const textOf = (index: number): string => lines[index]?.text.slice(0, COMPARED_LENGTH) ?? '';
  const gap = (a: string, b: string): number => distance(a, b) / Math.max(a.length, b.length, 1);

  let spare = short.length * long.length > MOST_COMPARED ? 0 : long.length - short.length;
  let next = 0;
  for (const line of short) {
    const candidates = long.slice(next, next + spare + 1);
    const gaps = spare > 0 ? candidates.map((other) => gap(textOf(line), textOf(other))) : [0];
    const skipped = gaps.indexOf(Math.min(...gaps));
    const partner = candidates[skipped] ?? line;
    yield isGrowing ? [line, partner] : [partner, line];
    next += skipped + 1;
    spare -= skipped;
  }
}

/** Marking words is slow, so a row is painted only once it is to be shown. */
export type LazyRow = () => string;

export interface RowSpace {
  columns: number;
  /** The width of the line numbers. */
  digits: number;
}

const plain: Style = (text) => text;

export function digitsFor({ hunks }: FileDiff): number {
  const last = hunks.at(-1);
  if (!last) return 1;
  return String(Math.max(last.oldStart + last.oldLines, last.newStart + last.newLines) - 1).length;
}

export function* rowsOf(line: DiffLine, { columns, digits }: RowSpace): Generator<LazyRow> {
  for (const [start, end] of piecesOf(line.text, columns - digits - 3)) {
    yield () => {
      const number = start === 0 ? String(line.number ?? '') : '';
      return `${theme.muted(number.padStart(digits))} ${paint(line, start, end)}`;
    };
  }
}

function paint(line: DiffLine, start: number, end: number): string {
  const { sign, text } = line;
  const [style, wordStyle] = stylesOf(sign);
  const within = (position: number): number => Math.min(Math.max(position, start), end);
  let painted = style(`${sign} `);
  let position = start;
  for (const span of changedWords(line)) {
    const [from, to] = [within(span[0]), within(span[1])];
    painted += style(text.slice(position, from)) + wordStyle(text.slice(from, to));
    position = to;
  }
  return painted + style(text.slice(position, end));
}

function stylesOf(sign: string): [line: Style, word: Style] {
  if (sign === '+') return [theme.added, theme.addedWord];
  if (sign === '-') return [theme.removed, theme.removedWord];
  return sign === '\\' ? [theme.muted, plain] : [plain, plain];
}

export type TextRange = [start: number, end: number];

const WORD = /[\p{L}\p{N}\p{M}_]+|\s+|\^[@-_]|./gu;
const LONGEST_LINE = 2000;
const MOST_EDITS = 60;
/**
 * If two lines share less than this part of the shorter one, marking their words would be noise.
 */
const LEAST_SHARED = 0.4;

/** The parts of a line that its partner lacks. */
function changedWords({ sign, text, partner }: DiffLine): TextRange[] {
  if (partner === undefined || Math.max(text.length, partner.length) > LONGEST_LINE) return [];
  const words = (line: string): string[] => line.match(WORD) ?? [];
  const [from, to] = sign === '-' ? [text, partner] : [partner, text];
  const parts = diffArrays(words(from), words(to), { maxEditLength: MOST_EDITS }) ?? [];

  const spans: TextRange[] = [];
  let position = 0;
  let shared = 0;
  for (const { value, added, removed } of parts) {
    if (sign === '-' ? added : removed) continue;
    const part = value.join('');
    if (added || removed) spans.push([position, position + part.length]);
    else shared += lengthWithoutSpaces(part);
    position += part.length;
  }
  const isSimilar =
    shared >= LEAST_SHARED * Math.min(lengthWithoutSpaces(text), lengthWithoutSpaces(partner));
  return isSimilar ? joinNeighbours(spans, text) : [];
}

function lengthWithoutSpaces(text: string): number {
  return text.replaceAll(' ', '').length;
}

/** Two changed words with only a space or a sign between them read as one change. */
function joinNeighbours(spans: TextRange[], text: string): TextRange[] {
  const joined: TextRange[] = [];
  for (const [start, end] of spans) {
    const last = joined.at(-1);
    if (last && /^\s*[\p{P}\p{S}]?$/u.test(text.slice(last[1], start))) last[1] = end;
    else joined.push([start, end]);
  }
  return joined;
}
