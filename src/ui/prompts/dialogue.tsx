/** How an operation talks to the user in the REPL: plain text, a text field, or a list. */

import type { ReactNode } from 'react';
import type { Dialogue, Option } from '../../operations/dialogue.ts';
import { mask, maskKeys, withoutKeys } from '../../platform/api-keys.ts';
import { Field, Lines, menuLines } from '../components.tsx';
import { Editor, LONGEST_FIELD_PASTE, viewField } from '../input/editor.ts';
import { InputGuard } from '../input-guard.ts';
import type { Size } from '../terminal/screen.ts';
import type { Key } from '../terminal/terminal.ts';
import { safe, wrap } from '../text.ts';
import { theme } from '../theme.ts';
import type { Ui } from '../ui.ts';
import type { Settle, UserPrompt } from './prompts.ts';

/**
 * A list that opens longer than this after the last key may surprise the user, so it is guarded.
 */
const EXPECTED_WITHIN_MS = 5000;

/** Each answer that is no secret is recorded in the transcript. */
export function dialogueOf(ui: Ui): Dialogue {
  const { transcript, events, prompts, queue, composer, alert, idleMs } = ui;

  function record(question: string, answer: string): void {
    transcript.add(wrap(`${theme.muted(safe(question))} ${safe(answer)}`, transcript.width));
  }

  return {
    get signal(): AbortSignal {
      return queue.signal;
    },

    say: (text) => transcript.say(text),

    showLive(draw): void {
      events.board = draw;
    },

    async ask(question, { secret = false } = {}): Promise<string | undefined> {
      alert('Hamster has a question.');
      const answer = await prompts.open<string>(
        (settle) => new TextPrompt(question, secret, settle),
        queue.signal,
      );
      if (answer !== undefined && !secret) record(question, answer);
      return secret ? answer : answer && withoutKeys(answer);
    },

    async choose<T>(question: string, options: Option<T>[]): Promise<T | undefined> {
      alert('Hamster has a question.');
      const isExpected = composer.editor.text === '' && idleMs() < EXPECTED_WITHIN_MS;
      const guard = isExpected ? undefined : new InputGuard();
      const chosen = await prompts.open<Option<T>>(
        (settle) => new ListPrompt(question, options, settle, guard),
        queue.signal,
      );
      if (chosen) record(question, chosen.label);
      return chosen?.value;
    },
  };
}

const MOST_ROWS = 10;
const LONGEST_QUERY = 200;

const STEPS: Record<string, number> = {
  up: -1,
  'ctrl+p': -1,
  down: 1,
  'ctrl+n': 1,
  'ctrl+r': 1,
  pageup: -MOST_ROWS,
  pagedown: MOST_ROWS,
};

/** A list to choose from. Typing narrows it to the options that hold every word. */
export class ListPrompt<T> implements UserPrompt {
  readonly guard: InputGuard | undefined;
  readonly focusHint = 'Tab goes to the list';

  private readonly question: string;
  private readonly options: Option<T>[];
  private readonly settle: Settle<Option<T>>;
  private readonly query = new Editor();
  private matches: Option<T>[];
  private selected = 0;

  constructor(
    question: string,
    options: Option<T>[],
    settle: Settle<Option<T>>,
    guard?: InputGuard,
  ) {
    this.question = question;
    this.options = options;
    this.matches = options;
    this.settle = settle;
    this.guard = guard;
  }

  press(key: Key): void {
    const step = STEPS[key.name];
    const chosen = this.matches[this.selected];
    if (key.name === 'escape') this.settle(undefined);
    else if (key.name === 'enter' && chosen) this.settle(chosen);
    else if (step)
      this.selected = Math.max(Math.min(this.selected + step, this.matches.length - 1), 0);
    else this.search({ ...key, text: key.text.slice(0, LONGEST_QUERY) });
  }

  view({ columns, rows }: Size): ReactNode {
    const { matches, options, query } = this;
    const title = ['', ...wrap(theme.strong(safe(this.question)), columns)];
    const room = Math.max(Math.min(rows - title.length - 2, MOST_ROWS), 1);
    const list = menuLines(matches, this.selected, room, ({ label }) =>
      safe(label.slice(0, columns * 2)).replace(/\s*\n\s*/g, ' ↵ '),
    );
    if (matches.length === 0) list.push(theme.muted('  Nothing matches.'));
    else if (options.length > room)
      list.push(theme.muted(`  ${this.selected + 1} of ${matches.length}`));

    const field = viewField(
      { text: maskKeys(query.text), caret: query.caret },
      { columns, rows: 1 },
      'Type to search · Enter chooses · Esc leaves',
    );
    return (
      <>
        <Lines lines={[...title, ...list]} />
        {this.guard?.isFocused !== false && <Field {...field} />}
      </>
    );
  }

  private search(key: Key): void {
    const before = this.query.text;
    this.query.press(key);
    if (this.query.text === before) return;
    const words = this.query.text.toLowerCase().split(/\s+/);
    const holdsAll = (label: string): boolean => words.every((word) => label.includes(word));
    this.matches = this.options.filter(({ label }) => holdsAll(label.toLowerCase()));
    this.selected = 0;
  }
}

const MOST_ANSWER_ROWS = 5;

/** Asks for a line of text. */
export class TextPrompt implements UserPrompt {
  private readonly question: string;
  private readonly isSecret: boolean;
  private readonly settle: Settle<string>;
  private readonly editor = new Editor();
  private refusedPaste = false;

  constructor(question: string, isSecret: boolean, settle: Settle<string>) {
    this.question = question;
    this.isSecret = isSecret;
    this.settle = settle;
  }

  press(key: Key): void {
    this.refusedPaste = key.text.length > LONGEST_FIELD_PASTE;
    if (key.name === 'enter') this.settle(this.editor.text.trim() || undefined);
    else if (key.name === 'escape') this.settle(undefined);
    else if (!this.refusedPaste) this.editor.press(key);
  }

  view({ columns, rows }: Size): ReactNode {
    const { text, caret } = this.editor;
    const title = ['', ...wrap(theme.strong(safe(this.question)), columns)];
    if (this.refusedPaste) title.push(theme.error('That paste is too long for an answer.'));
    const field = viewField(
      { text: this.isSecret ? mask(text) : maskKeys(text), caret },
      { columns, rows: Math.max(Math.min(rows - title.length, MOST_ANSWER_ROWS), 1) },
      `${this.isSecret ? 'It stays hidden' : 'Enter answers'} · Esc skips`,
    );
    return (
      <>
        <Lines lines={title} />
        <Field {...field} />
      </>
    );
  }
}
