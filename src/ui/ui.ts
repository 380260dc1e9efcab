import type { ActionQueue } from './action-queue.ts';
import type { Composer } from './input/composer.ts';
import type { PromptStack } from './prompts/prompts.ts';
import type { Display } from './terminal/display.ts';
import type { EventView } from './transcript/event-view.ts';
import type { Transcript } from './transcript/transcript.ts';

/** The parts of the REPL that its flows work with. */
export interface Ui {
  display: Display;
  transcript: Transcript;
  events: EventView;
  composer: Composer;
  prompts: PromptStack;
  queue: ActionQueue;
  /** How long ago the last key was pressed. */
  idleMs(): number;
  /** Calls a user who has probably looked away. */
  alert(text: string): void;
}
