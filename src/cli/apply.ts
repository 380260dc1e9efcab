import type { Install } from '../checks/installs.ts';
import type { Side } from '../draft/merge/conflict.ts';
import { applyChanges } from '../operations/apply.ts';
import { seeToInstalls } from '../operations/installs.ts';
import { typedPaths } from '../operations/paths.ts';
import { describeCommitted } from '../operations/reports/commits.ts';
import { describeOtherDrafts, otherPendingDrafts } from '../operations/reports/history.ts';
import { describeApplied } from '../operations/reports/operations.ts';
import { HamsterError, UsageError } from '../platform/errors.ts';
import { editExternally } from '../ui/terminal/external-editor.ts';
import { makeCommit } from '../workspace/commit.ts';
import { messageFrom, messageTemplate } from '../workspace/commit-message.ts';
import { type CommitPlan, planCommit } from '../workspace/commit-plan.ts';
import { openRepository } from '../workspace/commit-repository.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { withDraft } from './open.ts';
import { type DraftOptions, draftOption, takeOption } from './options.ts';
import type { Subcommand } from './subcommand.ts';
import { hasTerminal } from './terminal/dialogue.ts';
import { interruption } from './terminal/interrupt.ts';
import { print, warn } from './terminal/output.ts';

interface ApplyFlags extends DraftOptions {
  take?: Side;
  install?: boolean;
  commit?: boolean;
  message?: string;
}

export const apply: Subcommand = (command) =>
  command
    .description('merge pending changes into your files: all of them, or none')
    .argument('[paths...]', 'only these files or folders; an ignored one is applied only if named')
    .addOption(takeOption('the side that wins where both changed the same lines'))
    .option('--install', 'then run the install that the changes need, in your real project')
    .option('--commit', 'then commit the applied changes, and none of your own')
    .option('-m, --message <text>', "the commit's message; without it, your editor opens")
    .addOption(draftOption())
    .action((typed: string[], options: ApplyFlags) => {
      const { commit, message } = options;
      if (message !== undefined && !commit) throw new UsageError('--message needs --commit.');
      if (message?.trim() === '') throw new UsageError("The commit's message is empty.");
      return withDraft(options, async (workspace) => {
        await workspace.sandbox.collect();
        const paths = typedPaths(workspace, typed);
        // What would stop the commit is found out while nothing has been written.
        if (commit) await openRepository(workspace.draft.project);
        const installs = await applyPaths(workspace, paths, options.take);
        const listener = { say: warn, signal: interruption };
        await seeToInstalls(workspace.draft.project, installs, options, listener);
        if (commit) await commitPaths(workspace, paths, message);
      });
    });

async function applyPaths(
  workspace: Workspace,
  paths: string[] | undefined,
  take: Side | undefined,
): Promise<Install[]> {
  const { draft } = workspace;
  const applied = await applyChanges(workspace, {
    paths,
    take,
    approver: { is: 'decided' },
    tell: warn,
  });
  print(describeApplied(draft, applied));
  describeOtherDrafts(otherPendingDrafts(draft.project, draft.id)).forEach(warn);
  return applied.installs;
}

async function commitPaths(
  { draft, setup }: Workspace,
  paths: string[] | undefined,
  given: string | undefined,
): Promise<void> {
  const plan = await planCommit(draft, setup.settings, paths);
  const message = given ?? (hasTerminal() ? await editMessage(plan) : plan.message);
  print(describeCommitted(await makeCommit(plan, message)));
}

async function editMessage({ message, entries }: CommitPlan): Promise<string> {
  const template = messageTemplate(message, [...entries.keys()]);
  const edited = await editExternally(template, 'COMMIT_EDITMSG', interruption);
  const written = edited && messageFrom(edited);
  if (written) return written;
  throw new HamsterError('There is no message, so nothing was committed.', {
    hint: 'The changes stay applied. `hamster apply --commit` commits them.',
  });
}
