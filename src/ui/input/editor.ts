import type { Key } from '../terminal/keys.ts';
import { graphemes } from '../text.ts';
import { layOut, offsetAt, pointOf } from './layout.ts';

interface State {
  text: string;
  caret: number;
}

/** Finds an offset in the text. */
type Motion = (state: State) => number;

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
export class Editor implements State {
  text = '';
  caret = 0;
  private killed = '';
  private readonly undos: State[] = [];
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

  /** Empties the editor for good: undo cannot bring back what may have been a secret. */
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
