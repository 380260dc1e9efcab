import { diagnose } from '../operations/doctor/diagnose.ts';
import { describeFindings } from '../operations/doctor/finding.ts';
import { ExitCode } from '../platform/errors.ts';
import { type ModelOptions, providerOption } from './options.ts';
import type { Subcommand } from './subcommand.ts';
import { interruption } from './terminal/interrupt.ts';
import { print, printJson, showProgress } from './terminal/output.ts';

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
      else print(describeFindings(findings));
      if (!ok) process.exitCode = ExitCode.failed;
    });
