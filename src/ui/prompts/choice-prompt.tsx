import type { ReactNode } from 'react';
import type { Option } from '../../operations/dialogue.ts';
import { Lines } from '../components/lines.tsx';
import { InputGuard } from '../input-guard.ts';
import type { Key } from '../terminal/keys.ts';
import type { Size } from '../terminal/screen.ts';
import { safe, wrap } from '../text.ts';
import { theme } from '../theme.ts';
import type { Prompt, Settle } from './prompts.ts';

export interface Choice<T> extends Option<T> {
  /** The character that picks it. */
  key: string;
}

export interface ChoiceHooks<T> {
  settle: Settle<Choice<T>>;
  onEscape(): void;
  onStrayInput(text: string): void;
}

/** A few answers to a question that the user did not ask for, so it is always guarded. */
export class ChoicePrompt<T> implements Prompt {
  readonly guard = new InputGuard();
  readonly invitation: string;

  private readonly choices: Choice<T>[];
  private readonly hooks: ChoiceHooks<T>;
  /** Undefined until the prompt has had a key, so that the first Down lands on the first choice. */
  private selected: number | undefined;

  constructor(choices: Choice<T>[], hooks: ChoiceHooks<T>) {
    this.choices = choices;
    this.hooks = hooks;
    this.invitation = `Type ${choices.map(({ key }) => key).join(', ')} and Enter, or Tab to choose`;
  }

  press({ name, text }: Key): void {
    const last = this.choices.length - 1;
    const named = this.choices.findIndex(({ key }) => key === text.toLowerCase());
    if (name === 'escape') this.hooks.onEscape();
    else if (name === 'enter') this.hooks.settle(this.choices[this.selected ?? 0]);
    else if (name === 'up') this.selected = Math.max((this.selected ?? 0) - 1, 0);
    else if (name === 'down') this.selected = Math.min((this.selected ?? -1) + 1, last);
    else if (named !== -1) this.selected = named;
    else if (name === 'text') this.hooks.onStrayInput(text);
  }

  focus(): void {
    this.selected ??= 0;
  }

  answer({ text }: Key): void {
    const choice = this.choices.find(({ key }) => key === text.toLowerCase());
    if (choice) this.hooks.settle(choice);
    else this.hooks.onStrayInput(text);
  }

  view({ columns, rows }: Size): ReactNode {
    const rowsEach = Math.max(Math.floor(rows / this.choices.length), 1);
    const lines = this.choices.flatMap(({ key, label }, index) => {
      const isSelected = this.guard.isFocused && index === (this.selected ?? 0);
      const marker = `${isSelected ? '❯' : ' '} ${theme.key(key)}  `;
      const all = wrap(safe(label), columns - 1, marker);
      const shown = all.slice(0, rowsEach).join('\n') + (all.length > rowsEach ? '…' : '');
      return (isSelected ? theme.selected(shown) : shown).split('\n');
    });
    return <Lines lines={lines} />;
  }
}
