import { inSlashWords } from '../operations/reports/wording.ts';
import { TEXT, withOptions } from './options.ts';
import type { SlashCommand } from './slash-command.ts';

export const init: SlashCommand = {
  name: 'init',
  usage: '[account]',
  summary: 'make .hamster/, where the briefs, blueprints and methods live',
  async run(argument, { session, dialogue }) {
    const { values, positionals } = withOptions(init, argument, { account: TEXT });
    const account = [values.account ?? [], positionals].flat().join(' ') || undefined;
    const { initPlan } = await import('../briefs/write/init-plan.ts');
    const { describeInitialized } = await import('../operations/reports/briefs.ts');
    const initialized = await initPlan(session.workspace.setup.project, account);
    dialogue.say(inSlashWords(describeInitialized(initialized)));
  },
};
