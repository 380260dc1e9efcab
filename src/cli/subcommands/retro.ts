import type { Model } from '../../model/model.ts';
import { retroJson, runRetro } from '../../operations/retro.ts';
import { Secrets } from '../../sandbox/index.ts';
import type { Setup } from '../../workspace/setup.ts';
import { flagsFrom, openHere } from '../open.ts';
import { addModelOptions, type ModelOptions, type Subcommand } from '../options.ts';
import { interruption } from '../terminal/interrupt.ts';
import { print, printJson, showProgress, warn } from '../terminal/output.ts';
import { tellUsage } from '../terminal/remarks.ts';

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
      const setup = await openHere(flagsFrom(flags));
      const { retro: taken, narrative } = await runRetro(setup.project, {
        period,
        narrator: isWanted ? () => connectNarrator(setup) : undefined,
        onFigures: json ? undefined : print,
        signal: interruption,
      }).finally(() => showProgress(undefined));

      if (narrative && 'missing' in narrative) warn(narrative.missing);
      if (json) return printJson(retroJson(taken, narrative));
      if (!narrative || 'missing' in narrative) return;
      print(`\n${narrative.text}`);
      tellUsage(narrative.usage);
    });

async function connectNarrator(setup: Setup): Promise<Model> {
  const { connectModel } = await import('../../agent/connect.ts');
  const { maskModel } = await import('../../agent/masked-model.ts');
  showProgress('Writing the narrative');
  return maskModel(await connectModel(setup), () => new Secrets(setup).findMask());
}
