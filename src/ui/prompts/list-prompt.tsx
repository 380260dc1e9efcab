import type { ReactNode } from 'react';
import type { Option } from '../../operations/dialogue.ts';
import { maskKeys } from '../../platform/api-keys.ts';
import { Field } from '../components/field.tsx';
import { Lines } from '../components/lines.tsx';
import { menuLines } from '../components/menu.ts';
import { Editor } from '../input/editor.ts';
import { viewField } from '../input/field-view.ts';
import type { InputGuard } from '../input-guard.ts';
import type { Key } from '../terminal/keys.ts';
import type { Size } from '../terminal/screen.ts';
import { safe, wrap } from '../text.ts';
import { theme } from '../theme.ts';
import type { Prompt, Settle } from './prompts.ts';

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
export class ListPrompt<T> implements Prompt {
  readonly guard: InputGuard | undefined;
  readonly invitation = 'Tab goes to the list';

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
