import { describeDiscarded } from '../operations/reports/operations.ts';
import { pathsOf, wordsOf } from './arguments.ts';
import type { SlashCommand } from './slash-command.ts';

export const discard: SlashCommand = {
  name: 'discard',
  usage: '[paths]',
  summary: 'drop pending changes; /undo brings them back',
  async run(argument, { session: { workspace }, dialogue }) {
    const dropped = await workspace.discard(pathsOf(workspace, wordsOf(argument)));
    dialogue.say(describeDiscarded(workspace.draft, dropped));
  },
};
