import { Console } from 'node:console';
import type { SettingsInput } from '../../config/settings.ts';
import { ExitCode, HamsterError, UsageError } from '../../platform/errors.ts';
import { flagsFrom, openHere, openQuietly } from '../open.ts';
import { type AgentOptions, addTurnOptions, checkFlagsFrom, type Subcommand } from '../options.ts';
import { hasTerminal, terminalDialogue } from '../terminal/dialogue.ts';
import { interruption } from '../terminal/interrupt.ts';
import { warn } from '../terminal/output.ts';

export const acp: Subcommand = (command) =>
  addTurnOptions(command)
    .description('serve an editor over the Agent Client Protocol, on stdio')
    .option('--set-key', 'set up a key or a local model in this terminal, in place of serving')
    .action((options: AgentOptions & { setKey?: boolean }) => {
      const flags = { ...flagsFrom(options), ...checkFlagsFrom(options) };
      return options.setKey ? setUpKey(flags) : serve(flags);
    });

async function serve(flags: SettingsInput): Promise<void> {
  // Standard output is the protocol's alone, whatever a library chooses to log.
  globalThis.console = new Console(process.stderr);
  if (process.stdin.isTTY) warn('This command is for an editor to start. Ctrl-D ends it.');

  const { serveEditor, streamOnPipes } = await import('../../protocols/acp/serve.ts');
  await serveEditor(streamOnPipes(process.stdin, process.stdout), {
    openSetup: (cwd) => openQuietly(flags, cwd),
    cwd: process.cwd(),
    log: warn,
    signal: interruption,
  });

  if (interruption.aborted) process.exitCode = ExitCode.interrupted;
}

/** An editor runs this in a terminal of its own, and takes exit code 0 for success. */
async function setUpKey(flags: SettingsInput): Promise<void> {
  if (!hasTerminal()) {
    throw new UsageError('--set-key needs a terminal.', 'Pipe a key into `hamster set-key`.');
  }
  const { guideToKey } = await import('../../operations/first-run.ts');
  if (!(await guideToKey(await openHere(flags), terminalDialogue))) {
    throw new HamsterError('No key or model server was set up.');
  }
}
