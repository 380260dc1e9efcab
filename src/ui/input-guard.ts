/**
 * A stray key never approves anything.
 *
 * A permission question or the review opens above the user's message, and the keyboard stays with
 * the message. The REPL passes every key through an `InputGuard` first, so a prompt gets only keys
 * that were meant for it. There are three ways in, and none depends on timing:
 *
 * - Tab, or an arrow while the message is empty, hands the keyboard to the prompt.
 * - One character alone, then Enter (`y`, Enter), gives that character to the prompt, and the
 *   keyboard with it.
 * - While the message is empty, a prompt may claim a character that approves nothing without Enter.
 *
 * Habits are not ways in: not Tab then Enter at the end of a message that was begun before the
 * prompt could be seen, and not Down on the way back from Up.
 *
 * Esc always reaches the prompt, where it must decline. A prompt hands back text that means nothing
 * to it (`onStrayInput`), and the keyboard goes back to the message too. So it does for a paste,
 * unless the prompt has a text field open and claims it.
 */

import type { Key } from './terminal/terminal.ts';

export type KeyRoute =
  /** The key edits the message. */
  | 'message'
  /** The key is the prompt's. */
  | 'prompt'
  /** The key hands the keyboard to the prompt, and does nothing more. */
  | 'focus'
  /** The message is one character, which is the prompt's. */
  | 'answer'
  /** The message is to be sent, and the prompt is not answered. */
  | 'send'
  | 'nowhere';

export interface MessageState {
  text: string;
  /** Whether Tab would complete a word. */
  isCompleting: boolean;
  /** Whether the prompt claims the key. */
  isClaimed?: boolean;
}

/** A message begun this long after a prompt opened was written by someone who has seen it. */
const SEEN_AFTER_MS = 2000;

/** Up is missing: Up, Enter is how people repeat their last message. */
const WAYS_IN = ['down', 'left', 'right', 'pageup', 'pagedown'];

const RECALL_STEPS: Record<string, number> = { up: 1, down: -1 };

/** Guards one prompt, from the moment that it opens. */
export class InputGuard {
  /** Whether the prompt has the keyboard. */
  isFocused = false;
  /** Whether the last key was an Enter that was held back. One more sends the message. */
  isHoldingEnter = false;

  private readonly openedAt: number;
  private hasSeenPrompt = false;
  /** Whether the last key was a Tab that may have been meant to complete a word. */
  private isTabInDoubt = false;
  /** How far back in the history the last keys would have gone. */
  private recalled = 0;
  private previous: { key: Key; wasFirst: boolean } | undefined;

  constructor(now: number = performance.now()) {
    this.openedAt = now;
  }

  route(key: Key, message: MessageState, now: number = performance.now()): KeyRoute {
    const isFirst = message.text === '';
    if (isFirst) this.hasSeenPrompt = now - this.openedAt >= SEEN_AFTER_MS;
    if (key.name === 'paste' && !message.isClaimed) this.isFocused = false;
    if (key.name === 'enter' && this.isTabInDoubt) this.isFocused = false;

    const route = this.isFocused ? 'prompt' : this.routeUnfocused(key, message);
    const isUnaware = !isFirst && !this.hasSeenPrompt && !this.isHoldingEnter;
    this.isTabInDoubt = key.name === 'tab' && (route === 'focus' ? isUnaware : this.isTabInDoubt);
    if (route === 'prompt' || route === 'focus' || route === 'answer') this.isFocused = true;
    this.isHoldingEnter = key.name === 'enter' && route === 'nowhere' && !isFirst;
    const step = route === 'nowhere' ? RECALL_STEPS[key.name] : undefined;
    this.recalled = step ? this.recalled + step : 0;
    this.previous = { key, wasFirst: isFirst };
    return route;
  }

  /** Gives the keyboard back to the message. */
  release(): void {
    this.isFocused = false;
    this.previous = undefined;
  }

  private routeUnfocused({ name }: Key, { text, isCompleting, isClaimed }: MessageState): KeyRoute {
    if (name === 'enter') return this.routeEnter(text);
    if (name === 'escape') return isCompleting ? 'message' : 'prompt';
    if (name === 'tab') return isCompleting ? 'message' : 'focus';
    if (text !== '') return 'message';
    if (name === 'up' || (name === 'down' && this.recalled > 0)) return 'nowhere';
    return isClaimed || WAYS_IN.includes(name) ? 'prompt' : 'message';
  }

  private routeEnter(text: string): KeyRoute {
    if (text === '') return 'nowhere';
    if (this.previous?.wasFirst && this.previous.key.name === 'text') return 'answer';
    const isMeant = this.isHoldingEnter || this.hasSeenPrompt || text.startsWith('/');
    return isMeant ? 'send' : 'nowhere';
  }
}
