import type { Dialogue, Option } from '../../operations/dialogue.ts';
import { withoutKeys } from '../../platform/api-keys.ts';
import { InputGuard } from '../input-guard.ts';
import { safe, wrap } from '../text.ts';
import { theme } from '../theme.ts';
import type { Ui } from '../ui.ts';
import { ListPrompt } from './list-prompt.tsx';
import { TextPrompt } from './text-prompt.tsx';

/** A list that opens later than this after the last key follows work, not a request for it. */
const EXPECTED_WITHIN_MS = 5000;

/** How commands talk to the user in the REPL. */
export function dialogueOf(ui: Ui): Dialogue {
  const { transcript, events, prompts, tasks, composer, alert, idleMs } = ui;

  function record(question: string, answer: string): void {
    transcript.add(wrap(`${theme.muted(safe(question))} ${safe(answer)}`, transcript.width));
  }

  return {
    get signal(): AbortSignal {
      return tasks.signal;
    },

    say: (text) => transcript.say(text),

    showLive(draw): void {
      events.board = draw;
    },

    async ask(question, { secret = false } = {}): Promise<string | undefined> {
      alert('Hamster has a question.');
      const answer = await prompts.open<string>(
        (settle) => new TextPrompt(question, secret, settle),
        tasks.signal,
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
        tasks.signal,
      );
      if (chosen) record(question, chosen.label);
      return chosen?.value;
    },
  };
}
