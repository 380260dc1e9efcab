/** `hamster review` and `hamster qa`, which both examine a draft or a branch, and can fix it. */

import { Argument, type Command } from 'commander';
import type { Agent } from '../../agent/checked-turn.ts';
import { connectModel } from '../../agent/connect.ts';
import type { FrontEnd } from '../../agent/events.ts';
import { Session } from '../../agent/session.ts';
import {
  codeReviewJson,
  decideByIds,
  describeDecided,
  isClear,
  reviewCode,
} from '../../operations/code-review.ts';
import { draftToExamine } from '../../operations/drafts.ts';
import { performQa, qaJson } from '../../operations/qa.ts';
import { ExitCode } from '../../platform/errors.ts';
import { QA_MODES, type QaMode } from '../../workflows/qa/modes.ts';
import type { Setup } from '../../workspace/setup.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { confirmProject, flagsFrom, inWorkspace, openHere } from '../open.ts';
import {
  type AgentOptions,
  addModelOptions,
  checkFlagsFrom,
  dollars,
  draftOption,
  positiveInteger,
  type Subcommand,
} from '../options.ts';
import { terminalDialogue } from '../terminal/dialogue.ts';
import { makeFrontEnd } from '../terminal/front-end.ts';
import { interruption } from '../terminal/interrupt.ts';
import { print, printJson, showProgress, warn } from '../terminal/output.ts';
import { tellNextSteps, tellUsage } from '../terminal/remarks.ts';

interface ReviewFlags extends SubjectFlags {
  acknowledge?: string[];
  falsePositive?: string[];
  reopen?: string[];
}

export const codeReview: Subcommand = (command) =>
  addSubjectOptions(command)
    .description("have a model review the current draft's changes, or else the branch's")
    .argument('[paths...]', 'only these files or folders')
    .option('--fix', 'fix every open critical finding, in a draft')
    .option('--no-checks', "do not run the project's checks on the fixes")
    .option('--acknowledge <ids...>', 'accept these findings of an earlier review as they are')
    .option('--false-positive <ids...>', 'mark these findings as mistaken')
    .option('--reopen <ids...>', 'take back what was decided about these findings')
    .action(runCodeReview);

async function runCodeReview(typed: string[], flags: ReviewFlags): Promise<void> {
  const setup = await openHere({ ...flagsFrom(flags), ...checkFlagsFrom(flags) });
  const decided = await decideByIds(setup.project, {
    acknowledged: flags.acknowledge,
    'false-positive': flags.falsePositive,
    open: flags.reopen,
  });
  if (decided.length > 0)
    return flags.json ? printJson({ decided }) : print(describeDecided(decided));

  await confirmProject(setup, flags);
  await withAgent(setup, flags, async (agent) => {
    const { workspace } = agent.session;
    const paths = { names: typed, from: 'shell' as const };
    const done = await reviewCode(agent, terminalDialogue, { ...flags, paths });
    if (!isClear(done)) process.exitCode = ExitCode.failed;
    if (flags.json) return printJson(codeReviewJson(done));
    tellUsage(done.outcome.usage);
    if (done.fixes && workspace.draft.changes.size > 0) tellNextSteps();
  });
}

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
        await inWorkspace(setup, draftToExamine(setup.project, flags), (workspace) =>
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
  const done = await performQa(workspace, {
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

export interface SubjectFlags extends AgentOptions {
  branch?: boolean;
  base?: string;
  fix?: boolean;
  json?: boolean;
  yes?: boolean;
}

function addSubjectOptions(command: Command): Command {
  command
    .option('--branch', 'take the branch, though the current draft has changes')
    .option('--base <ref>', 'take the branch, against this in place of the default branch')
    .addOption(draftOption());
  return addModelOptions(command)
    .option('--max-steps <n>', 'the most model requests in a turn', positiveInteger)
    .option('--max-cost <dollars>', 'the most that a review, or the fixes, may cost', dollars)
    .option('--json', 'print JSON')
    .option('-y, --yes', 'answer permission questions yes');
}

async function withAgent(
  setup: Setup,
  flags: SubjectFlags,
  work: (agent: Agent) => Promise<void>,
): Promise<void> {
  const { ask, emit } = makeFrontEnd({ yes: flags.yes });
  // The model's words would otherwise come before the JSON on standard output.
  const frontEnd: FrontEnd = {
    ask,
    emit: (event) => (flags.json && event.type === 'message' ? undefined : emit(event)),
  };
  const model = await connectModel(setup);
  const session = new Session({
    setup,
    model,
    frontEnd,
    draft: draftToExamine(setup.project, flags),
  });
  try {
    await work({ session, frontEnd });
  } finally {
    await session.close();
  }
}
