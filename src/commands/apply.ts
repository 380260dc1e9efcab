import { applyChanges } from '../operations/apply.ts';
import { askYesOrNo } from '../operations/ask-yes-or-no.ts';
import { offerInstalls } from '../operations/installs.ts';
import { describeApplied } from '../operations/reports/operations.ts';
import { inSlashWords } from '../operations/reports/slash-words.ts';
import { pathsOf, withTake } from './arguments.ts';
import type { SlashCommand } from './slash-command.ts';

export const apply: SlashCommand = {
  name: 'apply',
  usage: '[paths] [--take mine|draft]',
  summary: 'merge pending changes into your files: all of them, or none',
  async run(argument, host) {
    const { session, dialogue } = host;
    const { workspace } = session;
    const { draft } = workspace;
    const { words, take } = withTake(argument, ['mine', 'draft']);
    await workspace.sandbox.collect();
    const paths = pathsOf(workspace, words);

    const applied = await applyChanges(workspace, {
      paths,
      take,
      rejected: await host.rejectedPaths?.(),
      approver: { is: 'asked', confirm: (question) => askYesOrNo(dialogue, question) },
      tell: (text) => dialogue.say(text),
    });
    dialogue.say(applied ? inSlashWords(describeApplied(draft, applied)) : 'Nothing was applied.');
    await offerInstalls(draft.project, applied?.installs ?? [], dialogue);
  },
};
