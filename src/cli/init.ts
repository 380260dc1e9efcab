import { initPlan } from '../briefs/write/init-plan.ts';
import { describeInitialized } from '../operations/reports/briefs.ts';
import { confirmProject, openHere } from './open.ts';
import type { Subcommand } from './subcommand.ts';
import { print, printJson } from './terminal/output.ts';

export const init: Subcommand = (command) =>
  command
    .description('make .hamster/, where the briefs, blueprints and methods live')
    .option('--account <name>', "the team's folder in it; by default, named after the project")
    .option('--json', 'print JSON')
    .option('-y, --yes', 'go on even in the home folder')
    .action(async (flags: { account?: string; json?: boolean; yes?: boolean }) => {
      const setup = await openHere();
      await confirmProject(setup, flags);
      const initialized = await initPlan(setup.project, flags.account);
      if (flags.json) printJson(initialized);
      else print(describeInitialized(initialized));
    });
