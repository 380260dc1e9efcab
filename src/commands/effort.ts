import { EFFORTS } from '../config/providers.ts';
import { saveProjectSetting } from '../config/save-settings.ts';
import { oneOf } from './arguments.ts';
import type { SlashCommand } from './slash-command.ts';

const LEVELS = ['default', ...EFFORTS] as const;

export const effort: SlashCommand = {
  name: 'effort',
  usage: '[level]',
  summary: 'choose how much the model reasons',
  async run(argument, { session, dialogue }) {
    const { settings, folders, project } = session.workspace.setup;
    const question = `How much should the model reason? It is ${settings.effort ?? 'its default'} now.`;
    const options = LEVELS.map((value) => ({ label: value, value }));
    const level = argument
      ? oneOf(argument, LEVELS, '/effort')
      : await dialogue.choose(question, options);
    if (!level) return;

    const chosen = level === 'default' ? undefined : level;
    session.choose({ effort: chosen });
    saveProjectSetting(folders, project.root, 'effort', chosen ?? null);
    dialogue.say(
      chosen
        ? `The effort is now ${chosen}. It is saved as your choice for this project.`
        : 'The model now decides how much to reason. No effort is saved for this project.',
    );
  },
};
