import { Option } from 'commander';
import { checkReadiness, setUp } from '../../operations/setup.ts';
import { ExitCode } from '../../platform/errors.ts';
import { openHere, openQuietly } from '../open.ts';
import type { Subcommand } from '../options.ts';
import { terminalDialogue } from '../terminal/dialogue.ts';
import { printJson } from '../terminal/output.ts';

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
