import { describeCompaction } from '../agent/context/report.ts';
import type { SlashCommand } from './slash-command.ts';

export const compact: SlashCommand = {
  name: 'compact',
  usage: '[what to keep]',
  summary: 'replace earlier messages with a summary, to free context',
  async run(focus, { session, dialogue }) {
    const compacted = await session.compact(focus, dialogue.signal);
    dialogue.say(compacted ? describeCompaction(compacted) : 'There is too little to compact.');
  },
};
