import type { SessionSource } from '../../agent/live-session.ts';
import { recordedModel } from '../../agent/recorded-model.ts';
import { runRepl } from '../../ui/repl.tsx';
import type { Terminal } from '../../ui/terminal/terminal.ts';
import { interruption } from '../terminal/interrupt.ts';
import { INTRODUCTION, inScratch, PARTING } from './scratch.ts';

/** The pause between a reply's words, slow enough to read along. */
const WORD_MS = 25;

const ADVICE = 'When the review opens, apply the fix. Then try /undo, `!node --test` and /exit.';

/** The demo in the REPL, where the review and all that follows are the user's. */
export function playDemo(terminal: Terminal): Promise<void> {
  return inScratch(async ({ recording, openSetup }) => {
    const model = recordedModel(recording, WORD_MS);
    const source: SessionSource = { openSetup, connect: async () => model };
    const setup = await openSetup();
    setup.notices.push(INTRODUCTION, ADVICE);
    const opening = { task: recording.task, parting: PARTING };
    await runRepl({ terminal, setup, place: {}, source, signal: interruption, ...opening });
  });
}
