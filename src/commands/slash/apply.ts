import { installsAfter } from '../../workspace/installs.ts';
import { draftWarnings } from '../../workspace/review.ts';
import { applyCautions } from '../apply-cautions.ts';
import { askYesOrNo } from '../ask-yes-or-no.ts';
import { offerInstalls } from '../installs.ts';
import { describeApplied } from '../reports/operations.ts';
import type { SlashCommand } from '../slash-command.ts';
import { pathsOf, withTake } from './arguments.ts';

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

    const cautions = await applyCautions(draft, paths, await host.rejectedPaths?.());
    const question = [...cautions, 'Apply anyway?'].join(' ');
    if (cautions.length > 0 && !(await askYesOrNo(dialogue, question))) {
      dialogue.say('Nothing was applied.');
      return;
    }

    for (const warning of draftWarnings(workspace)) dialogue.say(warning);
    const applied = await workspace.apply({ paths, take });
    dialogue.say(describeApplied(draft, applied));
    await offerInstalls(draft.project, installsAfter(applied.writes), dialogue);
  },
};
