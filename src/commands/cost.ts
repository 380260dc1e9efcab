import { describeUsage } from '../operations/reports/agent.ts';
import type { SlashCommand } from './slash-command.ts';

export const cost: SlashCommand = {
  name: 'cost',
  summary: 'show the tokens and money that this conversation has used',
  run(_, { session, dialogue }) {
    const { usage, lastUsage } = session.conversation;
    const lines = [`This conversation: ${describeUsage(usage)}`];
    if (lastUsage.promptTokens > 0) lines.push(`Its last request:  ${describeUsage(lastUsage)}`);
    if (usage.cost === undefined) {
      lines.push(
        'The endpoint reports no prices. `price.input` and `price.output` give an estimate.',
      );
    }
    dialogue.say(usage.promptTokens > 0 ? lines.join('\n') : 'No tokens have been used yet.');
  },
};
