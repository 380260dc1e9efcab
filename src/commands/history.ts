import { describeHistory } from '../operations/reports/history.ts';
import { describeRestored } from '../operations/reports/operations.ts';
import { UsageError } from '../platform/errors.ts';
import { wholeNumber } from './arguments.ts';
import type { SlashCommand } from './slash-command.ts';

export const history: SlashCommand = {
  name: 'history',
  usage: '[--restore N]',
  summary: "list the draft's last 30 days, or go back to a state",
  async run(argument, { session: { workspace }, dialogue }) {
    if (argument === '') {
      await workspace.sandbox.collect();
      dialogue.say(describeHistory(workspace.draft));
      return;
    }
    const typed = /^--restore[=\s]+(.*)$/.exec(argument)?.[1];
    if (typed === undefined) throw new UsageError('To go back, type /history --restore N.');
    const number = wholeNumber(typed);
    await workspace.restore(number);
    dialogue.say(describeRestored(workspace.draft, number));
  },
};
