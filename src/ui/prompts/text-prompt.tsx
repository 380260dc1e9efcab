import type { ReactNode } from 'react';
import { mask, maskKeys } from '../../platform/api-keys.ts';
import { Field } from '../components/field.tsx';
import { Lines } from '../components/lines.tsx';
import { Editor, LONGEST_FIELD_PASTE } from '../input/editor.ts';
import { viewField } from '../input/field-view.ts';
import type { Key } from '../terminal/keys.ts';
import type { Size } from '../terminal/screen.ts';
import { safe, wrap } from '../text.ts';
import { theme } from '../theme.ts';
import type { Prompt, Settle } from './prompts.ts';

const MOST_ROWS = 5;

/** Asks for a line of text. */
export class TextPrompt implements Prompt {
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
      { columns, rows: Math.max(Math.min(rows - title.length, MOST_ROWS), 1) },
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
