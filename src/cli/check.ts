import { typedPaths } from '../operations/paths.ts';
import {
  describeCheckStart,
  describeOutputs,
  describeVerdict,
  verdictJson,
} from '../operations/reports/checks.ts';
import { ExitCode, HamsterError } from '../platform/errors.ts';
import { checkWorkspace } from '../workspace/checks.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { chosenOrNewDraft, confirmProject, inWorkspace, openHere } from './open.ts';
import { type DraftOptions, draftOption } from './options.ts';
import type { Subcommand } from './subcommand.ts';
import { interruption } from './terminal/interrupt.ts';
import { print, printJson, showProgress, warn } from './terminal/output.ts';

interface CheckFlags extends DraftOptions {
  json?: boolean;
  yes?: boolean;
}

export const check: Subcommand = (command) =>
  command
    .description("run the project's checks on what apply would write")
    .argument('[paths...]', 'as if only these files or folders were applied')
    .option('--json', 'print JSON')
    .option('-y, --yes', 'go on even in the home folder')
    .addOption(draftOption())
    .action(async (typed: string[], flags: CheckFlags) => {
      const setup = await openHere();
      await confirmProject(setup, flags);
      const draft = chosenOrNewDraft(setup, flags);
      await inWorkspace(setup, draft, (workspace) => checkAndShow(workspace, typed, flags));
    });

async function checkAndShow(
  workspace: Workspace,
  typed: string[],
  flags: CheckFlags,
): Promise<void> {
  const { draft, sandbox, setup } = workspace;
  (await sandbox.isolation()).notes.forEach(warn);
  const paths = typedPaths(workspace, typed);
  const verdict = await checkWorkspace(workspace, {
    selection: { paths, picked: await workspace.readPicked(paths) },
    seconds: setup.settings.checks.timeout,
    signal: interruption,
    // Typing this command is the consent.
    refuse: async () => undefined,
    onStart: (line, isBaseline) => showProgress(describeCheckStart(line, isBaseline)),
    notify: warn,
  }).catch((error) => {
    if (!interruption.aborted) throw error;
    throw new HamsterError('Interrupted.', { exitCode: ExitCode.interrupted });
  });

  if (flags.json) printJson({ draft: draft.id, verdict: verdictJson(verdict) });
  if (!verdict) return;
  if (verdict.status !== 'passed' || verdict.stale) process.exitCode = ExitCode.failed;
  if (flags.json) return;
  describeOutputs(verdict).forEach(warn);
  print(`Draft ${draft.id}: ${describeVerdict(verdict)}`);
}
