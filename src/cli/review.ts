import { decideByIds, describeDecided } from '../operations/code-review/decide.ts';
import { isClear, reviewCode } from '../operations/code-review/review-code.ts';
import { typedPaths } from '../operations/paths.ts';
import { codeReviewJson } from '../operations/reports/code-review.ts';
import { ExitCode } from '../platform/errors.ts';
import { confirmProject, flagsFrom, openHere } from './open.ts';
import { checkFlagsFrom } from './options.ts';
import { tellNextSteps, tellUsage } from './remarks.ts';
import type { Subcommand } from './subcommand.ts';
import { addSubjectOptions, type SubjectFlags, withAgent } from './subject.ts';
import { terminalDialogue } from './terminal/dialogue.ts';
import { print, printJson } from './terminal/output.ts';

interface ReviewFlags extends SubjectFlags {
  acknowledge?: string[];
  falsePositive?: string[];
  reopen?: string[];
}

export const review: Subcommand = (command) =>
  addSubjectOptions(command)
    .description("have a model review the current draft's changes, or else the branch's")
    .argument('[paths...]', 'only these files or folders')
    .option('--fix', 'fix every open critical finding, in a draft')
    .option('--no-checks', "do not run the project's checks on the fixes")
    .option('--acknowledge <ids...>', 'accept these findings of an earlier review as they are')
    .option('--false-positive <ids...>', 'mark these findings as mistaken')
    .option('--reopen <ids...>', 'take back what was decided about these findings')
    .action(runReview);

async function runReview(typed: string[], flags: ReviewFlags): Promise<void> {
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
    const paths = typedPaths(workspace, typed);
    const done = await reviewCode(agent, terminalDialogue, { ...flags, paths });
    if (!isClear(done)) process.exitCode = ExitCode.failed;
    if (flags.json) return printJson(codeReviewJson(done));
    tellUsage(done.outcome.usage);
    if (done.fixes && workspace.draft.changes.size > 0) tellNextSteps();
  });
}
