import { chargingModel } from '../agent/usage.ts';
import { FLAG, withOptions } from './options.ts';
import type { SlashCommand } from './slash-command.ts';

const OPTIONS = { json: FLAG, 'no-narrative': FLAG } as const;

export const retro: SlashCommand = {
  name: 'retro',
  usage: '[7|14|30|24h] [--no-narrative] [--json]',
  summary: "look back on the team's work, as git records it",
  async run(argument, { session, dialogue }) {
    const { values, positionals } = withOptions(retro, argument, OPTIONS, 1);
    const { parseWindow } = await import('../workflows/retro/window.ts');
    const { takeRetro } = await import('../workflows/retro/retro.ts');
    const { narrate } = await import('../workflows/retro/narrative.ts');
    const { describeRetro, retroJson } = await import('../operations/reports/retro.ts');

    const window = parseWindow(positionals[0]);
    const taken = await takeRetro(session.workspace.setup.project, window);
    if (!values.json) dialogue.say(describeRetro(taken, window));
    const isDue = !values['no-narrative'] && taken.metrics.commits > 0;
    const narrative = isDue
      ? await narrate(taken, chargingModel(session), dialogue.signal)
      : undefined;
    if (values.json) dialogue.say(JSON.stringify(retroJson(taken, narrative), null, 2));
    else if (narrative) dialogue.say('missing' in narrative ? narrative.missing : narrative.text);
  },
};
