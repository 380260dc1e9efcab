import { describeWhatIsLeft } from '../operations/reports/operations.ts';
import type { SlashCommand } from './slash-command.ts';

export const pick: SlashCommand = {
  name: 'pick',
  summary: 'open the review: take or reject by file and by hunk',
  async run(_, host) {
    const { draft, sandbox } = host.session.workspace;
    await sandbox.collect();
    if (draft.changes.size > 0) await host.review();
    else host.dialogue.say(describeWhatIsLeft(draft));
  },
};
