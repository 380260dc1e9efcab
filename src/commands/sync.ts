import { describeSynced } from '../operations/reports/operations.ts';
import { pathsOf, withTake } from './arguments.ts';
import type { SlashCommand } from './slash-command.ts';

export const sync: SlashCommand = {
  name: 'sync',
  usage: '[paths] [--take mine|draft|both]',
  summary: 'merge your newer saves into the draft',
  async run(argument, { session: { workspace }, dialogue }) {
    const { words, take } = withTake(argument, ['mine', 'draft', 'both']);
    const synced = await workspace.sync({ paths: pathsOf(workspace, words), take });
    dialogue.say(describeSynced(workspace.draft, synced));
  },
};
