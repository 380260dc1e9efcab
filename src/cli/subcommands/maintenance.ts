/** The subcommands that examine and look after this system: `setup`, `doctor` and `clean`. */

import { Option } from 'commander';
import { diagnose } from '../../operations/doctor/diagnose.ts';
import { describeDiagnoses } from '../../operations/doctor/diagnosis.ts';
import { describeCleanUp } from '../../operations/reports/clean-up.ts';
import { checkReadiness, setUp } from '../../operations/setup.ts';
import { ExitCode } from '../../platform/errors.ts';
import { cleanUp } from '../../workspace/clean-up/clean-up.ts';
import { openHere, openQuietly, openUserSettings } from '../open.ts';
import { type ModelOptions, providerOption, type Subcommand } from '../options.ts';
import { terminalDialogue } from '../terminal/dialogue.ts';
import { interruption } from '../terminal/interrupt.ts';
import { print, printJson, showProgress } from '../terminal/output.ts';

export const setup: Subcommand = (command) =>
  command
    .description('check the key, jail, git, checks and plan, and offer to fix what is missing')
    .option('-y, --yes', 'make .hamster/ and a git repository, if missing, without asking')
    .addOption(new Option('--json', 'print JSON, and fix nothing').conflicts('yes'))
    .action(async ({ json, yes }: { json?: boolean; yes?: boolean }) => {
      const setup = await openHere();
      const findings = json
        ? await checkReadiness(setup)
        : await setUp({ setup, dialogue: terminalDialogue, yes, reload: () => openQuietly() });
      const ok = findings.every(({ status }) => status !== 'failed');
      if (json) printJson({ ok, findings });
      if (!ok) process.exitCode = ExitCode.failed;
    });

interface DoctorFlags extends Pick<ModelOptions, 'provider'> {
  model?: string | true;
  json?: boolean;
}

export const doctor: Subcommand = (command) =>
  command
    .description('show what works on this system, and how to fix what does not')
    .option('-m, --model [id]', 'also try tools, images, caching and cost, in three paid requests')
    .addOption(providerOption())
    .option('--json', 'print JSON')
    .action(async ({ provider, model, json }: DoctorFlags) => {
      const flags = { provider, model: model === true ? undefined : model };
      const trial =
        model === undefined ? undefined : { signal: interruption, onProgress: showProgress };
      const findings = await diagnose(process.cwd(), flags, trial);
      showProgress(undefined);
      const ok = findings.every(({ status }) => status !== 'failed');
      if (json) printJson({ ok, findings });
      else print(describeDiagnoses(findings));
      if (!ok) process.exitCode = ExitCode.failed;
    });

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
