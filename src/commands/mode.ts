import { MODES } from '../config/modes.ts';
import type { Mode } from '../config/sections/agent.ts';
import { oneOf } from './arguments.ts';
import type { SlashCommand } from './slash-command.ts';

export const MODE_MEANING: Record<Mode, string> = {
  draft: 'reads, edits and jailed commands run without asking',
  ask: 'every tool call asks first',
  plan: 'the model looks and plans, and changes nothing',
};

export const mode: SlashCommand = {
  name: 'mode',
  usage: `[${MODES.join('|')}]`,
  summary: 'choose what runs without asking',
  async run(argument, { session, dialogue }) {
    const options = MODES.map((value) => ({ label: `${value}: ${MODE_MEANING[value]}`, value }));
    const chosen = argument
      ? oneOf(argument, MODES, '/mode')
      : await dialogue.choose(`Which mode? It is ${session.mode} now.`, options);
    if (!chosen) return;
    session.mode = chosen;
    dialogue.say(`The mode is now ${chosen}: ${MODE_MEANING[chosen]}.`);
  },
};
