import { Argument } from 'commander';
import type { Agent } from '../agent/checked-turn.ts';
import { assure } from '../operations/qa/assure.ts';
import { qaJson } from '../operations/reports/qa.ts';
import { ExitCode } from '../platform/errors.ts';
import type { QaMode } from '../workflows/qa/modes.ts';
import { QA_MODES } from '../workflows/qa/modes.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { confirmProject, flagsFrom, inWorkspace, openHere } from './open.ts';
import { tellNextSteps, tellUsage } from './remarks.ts';
import type { Subcommand } from './subcommand.ts';
import { addSubjectOptions, draftFor, type SubjectFlags, withAgent } from './subject.ts';
import { interruption } from './terminal/interrupt.ts';
import { print, printJson, showProgress, warn } from './terminal/output.ts';

const MODE_HELP = 'by default diff for a draft with changes or on a feature branch, else full';

export const qa: Subcommand = (command) =>
  addSubjectOptions(command)
    .description("run the project's checks on a change, or on everything, and class what fails")
    .addArgument(new Argument('[mode]', MODE_HELP).choices(QA_MODES))
    .option('--fix', 'have the model fix the failures, in a draft')
    .action(async (mode: QaMode | undefined, flags: SubjectFlags) => {
      const setup = await openHere(flagsFrom(flags));
      await confirmProject(setup, flags);
      if (flags.fix) {
        await withAgent(setup, flags, (agent) =>
          runIn(agent.session.workspace, mode, flags, agent),
        );
      } else {
        await inWorkspace(setup, draftFor(setup, flags), (workspace) =>
          runIn(workspace, mode, flags),
        );
      }
    });

async function runIn(
  workspace: Workspace,
  mode: QaMode | undefined,
  { branch, base, json }: SubjectFlags,
  fixer?: Agent,
): Promise<void> {
  (await workspace.sandbox.isolation()).notes.forEach(warn);
  const voice = { say: json ? () => {} : print, notify: warn, progress: showProgress };
  const done = await assure(workspace, {
    mode,
    branch,
    base,
    fixer,
    signal: interruption,
    ...voice,
  });
  if (done.report.status !== 'passed') process.exitCode = ExitCode.failed;
  if (json) return printJson(qaJson(done, workspace.draft.id));
  if (done.fixing) tellUsage(done.fixing.usage);
  if (done.fixing?.paths.length) tellNextSteps();
}
