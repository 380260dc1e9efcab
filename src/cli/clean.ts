import { describeCleanUp } from '../operations/reports/clean-up.ts';
import { cleanUp } from '../workspace/clean-up/clean-up.ts';
import type { Subcommand } from './subcommand.ts';
import { interruption } from './terminal/interrupt.ts';
import { print, printJson } from './terminal/output.ts';
import { openUserSettings } from './user-settings.ts';

export const clean: Subcommand = (command) =>
  command
    .description('remove old views and file versions that no work needs, in all projects')
    .option('--dry-run', 'only say what would be removed')
    .option('--json', 'print JSON')
    .action(async ({ dryRun = false, json }: { dryRun?: boolean; json?: boolean }) => {
      const { settings, folders } = openUserSettings();
      const report = await cleanUp({
        stateFolder: folders.state,
        capBytes: settings.storage.maxMb * 1024 ** 2,
        dryRun,
        signal: interruption,
      });
      if (json) printJson(report);
      else print(describeCleanUp(report, dryRun));
    });
