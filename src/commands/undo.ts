import type { Direction } from '../draft/undo.ts';
import { describeStepped } from '../operations/reports/operations.ts';
import { wholeNumber, withTake } from './arguments.ts';
import type { SlashCommand } from './slash-command.ts';

export const undo = stepping('undo', 'take back the last N operations; the conversation stays');
export const redo = stepping('redo', 'do again what /undo took back');

function stepping(direction: Direction, summary: string): SlashCommand {
  return {
    name: direction,
    usage: '[N] [--take mine|draft]',
    summary,
    async run(argument, { session: { workspace }, dialogue }) {
      const { words, take } = withTake(argument, ['mine', 'draft']);
      const steps = wholeNumber(words.join(' ') || '1');
      const stepped = await workspace.step(direction, { steps, take });
      dialogue.say(describeStepped(workspace.draft, direction, stepped));
    },
  };
}
