import { InvalidArgumentError } from 'commander';
import { chosenOrNewDraft } from '../../operations/drafts.ts';
import { execInDraft } from '../../operations/exec.ts';
import { describeIsolation } from '../../operations/reports/changes.ts';
import { ExitCode } from '../../platform/errors.ts';
import { listSome } from '../../platform/wording.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { confirmProject, inWorkspace, openHere } from '../open.ts';
import { type DraftOptions, draftOption, positiveInteger, type Subcommand } from '../options.ts';
import { interruption } from '../terminal/interrupt.ts';
import { showProgress, warn } from '../terminal/output.ts';

interface ExecOptions extends DraftOptions {
  network?: boolean;
  publish?: number[];
  yes?: boolean;
}

export const exec: Subcommand = (command) =>
  command
    .description('run a command in the draft, with no model')
    .usage('[options] -- <command...>')
    .argument('<command...>', 'a program with its arguments, or one quoted shell line')
    .option('--network', 'let it use the network')
    .option('--publish <port>', 'let your browser reach this port of the draft', addPort)
    .option('-y, --yes', 'go on even in the home folder')
    .addOption(draftOption())
    .passThroughOptions()
    .action(async (words: string[], options: ExecOptions) => {
      const setup = await openHere();
      await confirmProject(setup, options);
      const draft = chosenOrNewDraft(setup.project, options.draft);
      await inWorkspace(setup, draft, (workspace) => runCommand(workspace, words, options));
    });

async function runCommand(
  workspace: Workspace,
  words: string[],
  { network, publish }: ExecOptions,
): Promise<void> {
  const { draft, sandbox } = workspace;
  const isolation = await sandbox.isolation();
  if (isolation.notes.length > 0 || process.stderr.isTTY) warn(describeIsolation(isolation));

  const result = await execInDraft(workspace, {
    command: words.length === 1 ? words.join() : words,
    network,
    publish,
    input: process.stdin,
    signal: interruption,
    onOutput(chunk, stream) {
      showProgress(undefined);
      process[stream].write(chunk);
    },
  }).finally(() => process.stdin.destroy());

  result.notes.forEach(warn);
  if (result.changed.length > 0) warn(`Changed in draft ${draft.id}: ${listSome(result.changed)}.`);
  // A command that is stopped may still choose to exit with 0.
  const code = result.ending === 'exited' ? result.code : result.code || ExitCode.failed;
  process.exitCode = result.ending === 'cancelled' ? ExitCode.interrupted : code;
}

function addPort(text: string, ports: number[] = []): number[] {
  const port = positiveInteger(text);
  if (port > 65_535) throw new InvalidArgumentError('A port is a number from 1 to 65535.');
  return [...ports, port];
}
