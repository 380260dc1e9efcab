import { findConflicts } from '../draft/apply.ts';
import { describeConflict } from '../draft/merge/conflict.ts';
import { describeIsolation, describePending } from '../operations/reports/changes.ts';
import { describeVerdict } from '../operations/reports/checks.ts';
import { describeOtherDrafts, otherPendingDrafts } from '../operations/reports/history.ts';
import { statusJson } from '../operations/reports/status.ts';
import { buildReview } from '../workspace/review.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { chosenOrNewDraft, inWorkspace, openHere } from './open.ts';
import { type DraftOptions, draftOption } from './options.ts';
import type { Subcommand } from './subcommand.ts';
import { print, printJson } from './terminal/output.ts';

export const status: Subcommand = (command) =>
  command
    .description('show what is pending, and how commands are isolated')
    .option('--json', 'print JSON')
    .addOption(draftOption())
    .action(async (options: DraftOptions & { json?: boolean }) => {
      const setup = await openHere();
      const draft = chosenOrNewDraft(setup, options);
      await inWorkspace(setup, draft, options.json ? showJson : showText);
    });

async function showText(workspace: Workspace): Promise<void> {
  const { draft, sandbox } = workspace;
  const review = await buildReview(workspace);
  print(describePending(draft.id, review));
  if (review.verdict) print(describeVerdict(review.verdict));
  for (const conflict of findConflicts(draft)) print(`Conflict in ${describeConflict(conflict)}.`);
  describeOtherDrafts(otherPendingDrafts(draft.project, draft.id)).forEach(print);
  print(describeIsolation(await sandbox.isolation()));
}

async function showJson(workspace: Workspace): Promise<void> {
  printJson(await statusJson(workspace));
}
