import { Option } from 'commander';
import { UNCOMMITTED } from '../operations/ship/request.ts';
import { addShipOptions, runShip, type ShipFlags } from './shipping.ts';
import type { Subcommand } from './subcommand.ts';

export const ship: Subcommand = (command) =>
  addShipOptions(command)
    .description("build a brief's tasks in parallel waves, as checked commits on a new branch")
    .addOption(
      new Option(
        '--uncommitted <which>',
        'what of your uncommitted work becomes the first commit',
      ).choices(UNCOMMITTED),
    )
    .action((words: string[], flags: ShipFlags) =>
      runShip({ ...flags, brief: words.join(' '), resumes: false }),
    );
