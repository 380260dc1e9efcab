/** What the subcommands share that have a model read the project. */

import type { Command } from 'commander';
import type { FrontEnd } from '../agent/events.ts';
import type { Adviser } from '../briefs/advice/consult.ts';
import type { Setup } from '../workspace/setup.ts';
import { confirmProject, flagsFrom, openHere } from './open.ts';
import { addModelOptions, dollars, type ModelOptions, positiveInteger } from './options.ts';
import { interruption } from './terminal/interrupt.ts';

export interface ConsultFlags extends ModelOptions {
  maxSteps?: number;
  maxCost?: number;
  json?: boolean;
  yes?: boolean;
}

export function addConsultOptions(command: Command): Command {
  return addModelOptions(command)
    .option('--max-steps <n>', 'the most model requests in a turn', positiveInteger)
    .option('--max-cost <dollars>', 'the most that a turn may cost', dollars)
    .option('--json', 'print JSON')
    .option('-y, --yes', 'answer permission questions yes');
}

export function openWith(flags: ConsultFlags): Promise<Setup> {
  return openHere(flagsFrom(flags));
}

/** What the model does goes to standard error. Only its last words are a result. */
export async function adviserFor(setup: Setup, flags: ConsultFlags): Promise<Adviser> {
  await confirmProject(setup, flags);
  const { connectModel } = await import('../agent/connect.ts');
  const { makeFrontEnd } = await import('./terminal/front-end.ts');
  const { emit, ask } = makeFrontEnd({ yes: flags.yes });
  const frontEnd: FrontEnd = {
    ask,
    emit(event) {
      if (event.type !== 'message') emit(event);
    },
  };
  return { setup, model: await connectModel(setup), frontEnd, signal: interruption };
}
