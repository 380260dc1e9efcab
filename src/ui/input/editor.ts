/**
 * A text field: its editing keys, and how its text is laid out. The first frame uses it, so it must
 * not import Ink or the agent.
 */

import stringWidth from 'string-width';
import { printable } from '../../platform/printable.ts';
import type { Point, Size } from '../terminal/screen.ts';
import type { Key } from '../terminal/terminal.ts';
import { graphemes, windowStart } from '../text.ts';
import { theme } from '../theme.ts';

interface EditorState {
  text: string;
  caret: number;
}

/** Finds an offset in the text. */
type Motion = (state: EditorState) => number;

const back: Motion = ({ text, caret }) => graphemes.segment(text).containing(caret - 1)?.index ?? 0;
const forward: Motion = ({ text, caret }) =>
  caret + (graphemes.segment(text).containing(caret)?.segment.length ?? 0);
const lineStart: Motion = ({ text, caret }) => text.slice(0, caret).lastIndexOf('\n') + 1;
const lineEnd: Motion = ({ text, caret }) => `${text}\n`.indexOf('\n', caret);

function backOver(word: RegExp): Motion {
  return ({ text, caret }) => [...text.slice(0, caret).matchAll(word)].at(-1)?.index ?? 0;
}

const wordBack = backOver(/[\p{L}\p{M}\p{N}_]+/gu);
const wordForward: Motion = ({ text, caret }) =>
  caret + (/^[^\p{L}\p{N}_]*[\p{L}\p{M}\p{N}_]*/u.exec(text.slice(caret))?.[0].length ?? 0);

const MOVES: Record<string, Motion> = {
  left: back,
  'ctrl+b': back,
  right: forward,
  'ctrl+f': forward,
  home: lineStart,
  'ctrl+a': lineStart,
  end: lineEnd,
  'ctrl+e': lineEnd,
  'alt+b': wordBack,
  'alt+left': wordBack,
  'ctrl+left': wordBack,
  'alt+f': wordForward,
  'alt+right': wordForward,
  'ctrl+right': wordForward,
};

const DELETES: Record<string, Motion> = { backspace: back, delete: forward, 'ctrl+d': forward };

/** These keep what they remove, for Ctrl-Y. At a line's edge they take the line break. */
const KILLS: Record<string, Motion> = {
  'ctrl+u': (state) => Math.min(lineStart(state), back(state)),
  'ctrl+k': (state) => Math.max(lineEnd(state), forward(state)),
  'ctrl+w': backOver(/\S+/g),
  'alt+backspace': wordBack,
  'alt+d': wordForward,
  'ctrl+delete': wordForward,
};

export const NEW_LINE_KEYS = ['ctrl+j', 'alt+enter', 'shift+enter', 'ctrl+enter'];

/** For an answer or a comment, where a long paste is not folded as it is in the message. */
export const LONGEST_FIELD_PASTE = 10_000;

const MOST_UNDOS = 100;

/** Text and a caret, edited with readline's keys. */
export class Editor implements EditorState {
  text = '';
  caret = 0;
  private killed = '';
  private readonly undos: EditorState[] = [];
  private isInWord = false;

  press({ name, text }: Key): void {
    const [move, remove, kill] = [MOVES[name], DELETES[name], KILLS[name]];
    if (name === 'text' || name === 'paste') this.insert(text);
    else if (name === 'ctrl+y') this.insert(this.killed);
    else if (name === 'ctrl+_') Object.assign(this, this.undos.pop());
    else if (move) this.caret = move(this);
    else if (remove) this.replaceTo(remove(this), '');
    else if (kill) this.killed = this.replaceTo(kill(this), '') || this.killed;
    this.isInWord = name === 'text' && text !== ' ';
  }

  insert(text: string): void {
    this.replaceTo(this.caret, text);
  }

  /** Replaces what lies between the caret and `offset`, and returns it. */
  replaceTo(offset: number, replacement: string): string {
    const { text, caret } = this;
    // Undo takes back typing a word at a time.
    if (!this.isInWord || offset !== caret) this.undos.push({ text, caret });
    if (this.undos.length > MOST_UNDOS) this.undos.shift();

    const [start, end] = [Math.min(caret, offset), Math.max(caret, offset)];
    this.text = text.slice(0, start) + replacement + text.slice(end);
    this.caret = start + replacement.length;
    return text.slice(start, end);
  }

  set(text: string): void {
    this.isInWord = false;
    this.caret = this.text.length;
    this.replaceTo(0, text);
  }

  /** Empties the editor and its undo list, since the text may have been a secret. */
  reset(): void {
    this.set('');
    this.undos.length = 0;
  }

  /** Moves up or down as the text is shown. False if there is no row to go to. */
  moveRow(step: number, width: number): boolean {
    const layout = layOut(this.text, width);
    const { x, y } = pointOf(layout, this.caret);
    const offset = offsetAt(layout, { x, y: y + step });
    this.caret = offset ?? this.caret;
    return offset !== undefined;
  }
}

export const MARKER_WIDTH = 2;

export interface FieldView {
  lines: string[];
  /** Set while the field has the keyboard. */
  caret: Point | undefined;
}

/** Edited text after a marker, scrolled so that the caret is within `rows`. */
export function viewField(
  { text, caret }: { text: string; caret: number },
  { columns, rows }: Size,
  placeholder = '',
  marker = '› ',
): FieldView {
  const layout = layOut(text, columns - MARKER_WIDTH);
  const { x, y } = pointOf(layout, caret);
  const start = windowStart(y, layout.length, rows);
  const shown =
    text === '' ? [theme.muted(placeholder)] : rowsOf(layout.slice(start, start + rows));
  const first = theme.accent(start > 0 ? '↑ ' : marker);
  const lines = shown.map((row, index) => (index === 0 ? first : '  ') + row);
  return { lines, caret: { x: x + MARKER_WIDTH, y: y - start } };
}

interface Cell {
  /** Where it starts in the text. */
  offset: number;
  shown: string;
  width: number;
}

/** Edited text as rows of cells. Each line ends in an empty cell, where the caret can stand. */
export type TextLayout = Cell[][];

export function layOut(text: string, width: number): TextLayout {
  let start = 0;
  return text.split('\n').flatMap((line) => {
    const cells = cellsOf(line, start);
    start += line.length + 1;
    return breakRows(cells, width);
  });
}

export function rowsOf(layout: TextLayout): string[] {
  return layout.map((cells) => cells.map(({ shown }) => shown).join(''));
}

export function pointOf(layout: TextLayout, offset: number): Point {
  const y = layout.findLastIndex(([first]) => (first?.offset ?? 0) <= offset);
  return { x: widthOf(layout[y]?.filter((cell) => cell.offset < offset) ?? []), y };
}

/** The offset nearest to a point, or undefined if there is no such row. */
function offsetAt(layout: TextLayout, { x, y }: Point): number | undefined {
  let right = 0;
  for (const cell of layout[y] ?? []) {
    right += cell.width;
    if (right > x) return cell.offset;
  }
  return layout[y]?.at(-1)?.offset;
}

function cellsOf(line: string, start: number): Cell[] {
  const cells = Array.from(graphemes.segment(line), ({ segment, index }) => {
    const shown = segment === '\t' ? '  ' : printable(segment);
    return { offset: start + index, shown, width: stringWidth(shown) };
  });
  return [...cells, { offset: start + line.length, shown: '', width: 0 }];
}

/** Breaks after a space where there is one. */
function breakRows(cells: Cell[], width: number): TextLayout {
  const rows: TextLayout = [];
  let row: Cell[] = [];
  let used = 0;
  for (const cell of cells) {
    if (used + cell.width > width && row.length > 0) {
      const end = row.findLastIndex(({ shown }) => shown === ' ') + 1 || row.length;
      rows.push(row.slice(0, end));
      row = row.slice(end);
      used = widthOf(row);
    }
    row.push(cell);
    used += cell.width;
  }
  return [...rows, row];
}

function widthOf(cells: Cell[]): number {
  return cells.reduce((sum, { width }) => sum + width, 0);
}
