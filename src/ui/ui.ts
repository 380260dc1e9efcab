import type { ActionQueue } from './action-queue.ts';
import type { Composer } from './input/composer.ts';
import type { PromptStack } from './prompts/prompts.ts';
import type { Display } from './terminal/display.ts';
import type { EventView } from './transcript/event-view.ts';
import type { Transcript } from './transcript/transcript.ts';

/** The parts of the REPL that its keys, prompts and commands share. */
export interface Ui {
  display: Display;
  transcript: Transcript;
  events: EventView;
  composer: Composer;
  prompts: PromptStack;
  queue: ActionQueue;
  /** How long ago the last key was pressed. */
  idleMs(): number;
  /** Rings the bell, if the user has been idle long enough to have looked away. */
  alert(text: string): void;
}
