import { describeRetro, retroJson } from '../operations/reports/retro.ts';
import type { Narrative } from '../workflows/retro/narrative.ts';
import type { Retro } from '../workflows/retro/retro.ts';
import { takeRetro } from '../workflows/retro/retro.ts';
import { parseWindow } from '../workflows/retro/window.ts';
import type { Setup } from '../workspace/setup.ts';
import { flagsFrom, openHere } from './open.ts';
import { addModelOptions, type ModelOptions } from './options.ts';
import { tellUsage } from './remarks.ts';
import type { Subcommand } from './subcommand.ts';
import { interruption } from './terminal/interrupt.ts';
import { print, printJson, showProgress, warn } from './terminal/output.ts';

interface RetroFlags extends ModelOptions {
  narrative: boolean;
  json?: boolean;
}

export const retro: Subcommand = (command) =>
  addModelOptions(command, 'the model that writes the narrative')
    .description("look back on the team's work, as git records it")
    .argument('[period]', 'days, such as 7, 14 or 30, or hours, such as 24h', '7')
    .option('--no-narrative', 'give the figures alone, and send nothing to a model')
    .option('--json', 'print JSON')
    .action(async (period: string, { narrative: isWanted, json, ...flags }: RetroFlags) => {
      const window = parseWindow(period);
      const setup = await openHere(flagsFrom(flags));
      const taken = await takeRetro(setup.project, window);
      if (!json) print(describeRetro(taken, window));

      const narrative =
        isWanted && taken.metrics.commits > 0 ? await write(taken, setup) : undefined;
      if (narrative && 'missing' in narrative) warn(narrative.missing);
      if (json) return printJson(retroJson(taken, narrative));
      if (!narrative || 'missing' in narrative) return;
      print(`\n${narrative.text}`);
      tellUsage(narrative.usage);
    });

async function write(taken: Retro, setup: Setup): Promise<Narrative> {
  const { connectModel } = await import('../agent/connect.ts');
  const { narrate } = await import('../workflows/retro/narrative.ts');
  showProgress('Writing the narrative');
  const { maskModel } = await import('../agent/masked-model.ts');
  const { Secrets } = await import('../sandbox/project-secrets.ts');
  const model = maskModel(await connectModel(setup), () => new Secrets(setup).findMask());
  return narrate(taken, model, interruption).finally(() => showProgress(undefined));
}
