/** Takes the terminal, and turns what it sends into keys and pastes. Every key starts here. */

import { setImmediate as nextTurn } from 'node:timers/promises';
import { Screen } from './screen.ts';

const MARK_PASTES = '\x1b[?2004h';
const RESTORE = '\x1b[?2004l\x1b[?25h';
const CLEAR_LINE = '\r\x1b[K';

/** The keyboard, the screen and the terminal's modes. */
export class Terminal {
  readonly screen = new Screen();
  private readonly decoder = new KeyDecoder();
  private readonly early: Key[] = [];
  private listener: ((keys: Key[]) => void) | undefined;
  private pauseTimer: NodeJS.Timeout | undefined;
  private isTaken = false;
  private hasRead = false;
  private readonly gone = new AbortController();

  constructor() {
    process.stdin.once('end', () => this.gone.abort());
  }

  /** Aborted when the terminal is closed, which a process is not always sent a signal for. */
  get hangUp(): AbortSignal {
    return this.gone.signal;
  }

  take(): void {
    if (this.isTaken) return;
    this.isTaken = true;
    process.on('exit', this.release);
    process.stdin.setRawMode(true).setEncoding('utf8').on('data', this.read).resume();
    process.stdout.write(CLEAR_LINE + MARK_PASTES);
  }

  /** Leaves the terminal as it was found. */
  readonly release = (): void => {
    if (!this.isTaken) return;
    this.isTaken = false;
    process.off('exit', this.release);
    this.screen.leave();
    process.stdout.write(RESTORE);
    // On a terminal that has been closed, the change fails with an error event, not an exception.
    const ignore = (): void => {};
    process.stdin.on('error', ignore).setRawMode(false).off('error', ignore);
    process.stdin.off('data', this.read).pause();
  };

  /** Shows the keys that are typed until there is a listener, and keeps them for it. */
  preview(show: (keys: readonly Key[]) => void): void {
    this.listener = (keys) => {
      this.early.push(...keys);
      show(this.early);
    };
    show(this.early);
  }

  /**
   * Reads what has been typed so far. Loading code blocks the event loop, and keys wait meanwhile.
   */
  async catchUp(): Promise<void> {
    // Input is polled between two turns of the event loop.
    await nextTurn();
    await nextTurn();
  }

  /** The listener first gets all that was typed before it came. */
  listen(listener: (keys: Key[]) => void): void {
    this.listener = listener;
    listener(this.early.splice(0));
  }

  /** A bell, and a desktop notification where the terminal has them. */
  alert(text: string): void {
    process.stdout.write(`\x1b]9;${text}\x1b\\\x07`);
  }

  private readonly read = (chunk: string): void => {
    clearTimeout(this.pauseTimer);
    // Until the terminal was taken, it turned Enter into a line feed.
    const typed = this.hasRead ? chunk : chunk.replace(/\n$/, '\r');
    this.hasRead = true;
    this.listener?.(this.decoder.push(typed));
    const { pauseMs } = this.decoder;
    if (pauseMs === undefined) return;
    this.pauseTimer = setTimeout(() => this.listener?.(this.decoder.flush()), pauseMs);
  };
}

export interface Key {
  /** `text`, `paste`, or a key's name: `enter`, `up`, `ctrl+a`, `alt+b`, `shift+tab`. */
  name: string;
  /** The character, the pasted text, or the key's own sequence. */
  text: string;
}

const ESC = '\x1b';
const PASTE_START = `${ESC}[200~`;
const PASTE_END = `${ESC}[201~`;
const SEQUENCE = new RegExp(`^(?:${ESC}(?:\\[[0-?]*[@-~]|O[A-Z]|[^${ESC}])?|.)`, 'su');
const UNFINISHED = new RegExp(`^${ESC}(?:\\[[0-?]*|O)?$`);

const ESCAPE_PAUSE_MS = 30;
const PASTE_PAUSE_MS = 5000;

const CONTROLS: Record<string, string> = {
  '\r': 'enter',
  '\t': 'tab',
  '\b': 'backspace',
  '\x7f': 'backspace',
  '\x1f': 'ctrl+_',
  [ESC]: 'escape',
};

/** By the final letter of a sequence, or else by its number. */
const SPECIALS: Record<string, string> = {
  A: 'up',
  B: 'down',
  C: 'right',
  D: 'left',
  F: 'end',
  H: 'home',
  Z: 'shift+tab',
  1: 'home',
  3: 'delete',
  4: 'end',
  5: 'pageup',
  6: 'pagedown',
  7: 'home',
  8: 'end',
  13: 'enter',
};

const MODIFIERS: Record<string, string> = { 2: 'shift+', 3: 'alt+', 5: 'ctrl+', 9: 'alt+' };

/** A sequence or a paste may be split across reads, so the decoder keeps what is unfinished. */
export class KeyDecoder {
  private rest = '';
  private pasted: string[] | undefined;

  /**
   * After a pause of this length no more is coming: the Esc key was pressed, or a paste lost its
   * end marker. Undefined if nothing is unfinished.
   */
  get pauseMs(): number | undefined {
    if (this.pasted) return PASTE_PAUSE_MS;
    return this.rest === ESC ? ESCAPE_PAUSE_MS : undefined;
  }

  push(chunk: string): Key[] {
    if (!this.pasted && this.rest === '' && isUnmarkedPaste(chunk)) return [pasteOf(chunk)];
    this.rest += chunk;
    const keys: Key[] = [];
    for (let key = this.next(); key; key = this.next()) keys.push(key);
    return keys;
  }

  /** Ends what is unfinished. Call it once `pauseMs` has passed with no input. */
  flush(): Key[] {
    if (this.pasted) return this.push(PASTE_END);
    if (this.rest !== ESC) return [];
    this.rest = '';
    return [keyOf(ESC)];
  }

  private next(): Key | undefined {
    if (this.pasted) return this.continuePaste(this.pasted);
    if (this.rest === '' || UNFINISHED.test(this.rest)) return undefined;
    const sequence = SEQUENCE.exec(this.rest)?.[0] ?? this.rest;
    this.rest = this.rest.slice(sequence.length);
    if (sequence !== PASTE_START) return keyOf(sequence);
    this.pasted = [];
    return this.next();
  }

  private continuePaste(pasted: string[]): Key | undefined {
    const end = this.rest.indexOf(PASTE_END);
    if (end === -1) {
      pasted.push(this.rest.slice(0, -PASTE_END.length));
      this.rest = this.rest.slice(-PASTE_END.length);
      return undefined;
    }
    const text = pasted.join('') + this.rest.slice(0, end);
    this.rest = this.rest.slice(end + PASTE_END.length);
    this.pasted = undefined;
    return pasteOf(text);
  }
}

export function keyOf(sequence: string): Key {
  return { name: nameOf(sequence), text: sequence };
}

/**
 * Text after Enter within one read cannot have been typed, so it is a paste that the terminal did
 * not mark.
 */
function isUnmarkedPaste(chunk: string): boolean {
  return !chunk.includes(ESC) && /[\r\n]\P{Cc}/u.test(chunk);
}

function pasteOf(text: string): Key {
  return { name: 'paste', text: text.replace(/\r\n?/g, '\n') };
}

function nameOf(sequence: string): string {
  const control = CONTROLS[sequence];
  if (control) return control;
  if (!sequence.startsWith(ESC)) {
    const code = sequence.charCodeAt(0);
    return code < 0x20 ? `ctrl+${String.fromCharCode(code + 0x60)}` : 'text';
  }

  const rest = sequence.slice(1);
  if ([...rest].length === 1) return `alt+${CONTROLS[rest] ?? rest}`;
  const [first = '', modifier = '', third] = rest.slice(1, -1).split(';');
  const special = SPECIALS[rest.slice(-1)] ?? SPECIALS[third ?? first];
  return special ? (MODIFIERS[modifier] ?? '') + special : 'unknown';
}
