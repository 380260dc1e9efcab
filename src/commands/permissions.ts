import { describeRules, removeRule } from '../operations/permissions.ts';
import { UsageError } from '../platform/errors.ts';
import { Rules } from '../tools/permission/rules.ts';
import { wholeNumber } from './arguments.ts';
import type { SlashCommand } from './slash-command.ts';

const HOW_TO_REMOVE = 'To remove a rule, type /permissions --remove N.';

export const permissions: SlashCommand = {
  name: 'permissions',
  usage: '[--remove N]',
  summary: 'list or remove the "always" answers saved for this project',
  async run(argument, { session, dialogue }) {
    const { project } = session.workspace.draft;
    if (argument === '') {
      const advice = new Rules(project).list().length > 0 ? [HOW_TO_REMOVE] : [];
      dialogue.say([describeRules(project), ...advice].join('\n'));
      return;
    }
    const typed = /^(?:--)?remove[=\s]+(.*)$/.exec(argument)?.[1];
    if (typed === undefined) throw new UsageError(HOW_TO_REMOVE);
    dialogue.say(await removeRule(project, wholeNumber(typed)));
  },
};
