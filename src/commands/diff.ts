import { describeWhatIsLeft } from '../operations/reports/operations.ts';
import { buildReview } from '../workspace/review.ts';
import { pathsOf, wordsOf } from './arguments.ts';
import type { SlashCommand } from './slash-command.ts';

export const diff: SlashCommand = {
  name: 'diff',
  usage: '[paths]',
  summary: 'show the pending changes',
  async run(argument, host) {
    const { workspace } = host.session;
    const { files } = await buildReview(workspace, pathsOf(workspace, wordsOf(argument)));
    if (files.length > 0) host.showDiffs(files);
    else host.dialogue.say(describeWhatIsLeft(workspace.draft));
  },
};
