import type { ReactNode } from 'react';
import type { InputGuard } from '../input-guard.ts';
import type { Size } from '../terminal/screen.ts';
import type { Key } from '../terminal/terminal.ts';

/** Something that waits for the user, above their message or in its place. */
export interface UserPrompt {
  /**
   * With a guard, the message stays in view, and keeps the keyboard until the guard hands it over.
   */
  guard?: InputGuard | undefined;
  /** Tells the user how to reach the prompt while the message has the keyboard. */
  focusHint?: string;
  /** Whether sending a message closes it. */
  closesOnSend?: boolean;
  /** Whether an empty message should be hidden to give it more rows, while it has the keyboard. */
  wantsRoom?: boolean;
  view(size: Size): ReactNode;
  press(key: Key): void;
  /** Whether it takes a paste, or a first character, that would otherwise be the message's. */
  claims?(key: Key): boolean;
  /** Called when Tab hands the keyboard to the prompt. */
  focus?(): void;
  /** Takes a character that was confirmed with Enter. By default, like any other key. */
  answer?(key: Key): void;
}

export type Settle<T> = (value: T | undefined) => void;

/** The open prompts. One may open over another, as when the review asks for a comment. */
export class PromptStack {
  readonly stack: UserPrompt[] = [];
  private readonly closers = new Map<UserPrompt, () => void>();
  private readonly onChange: () => void;

  constructor(onChange: () => void) {
    this.onChange = onChange;
  }

  /** Undefined if the prompt is dismissed, or `signal` aborts. */
  open<T>(make: (settle: Settle<T>) => UserPrompt, signal: AbortSignal): Promise<T | undefined> {
    if (signal.aborted) return Promise.resolve(undefined);
    return new Promise((resolve) => {
      const dismiss = (): void => settle(undefined);
      const settle: Settle<T> = (value) => {
        if (!this.closers.delete(prompt)) return;
        this.stack.splice(this.stack.indexOf(prompt), 1);
        signal.removeEventListener('abort', dismiss);
        this.onChange();
        resolve(value);
      };
      const prompt = make(settle);
      signal.addEventListener('abort', dismiss);
      this.closers.set(prompt, dismiss);
      this.stack.push(prompt);
      this.onChange();
    });
  }

  dismiss(prompt: UserPrompt): void {
    this.closers.get(prompt)?.();
  }
}
