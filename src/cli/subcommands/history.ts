/** The subcommands that move through a draft's history, and between drafts. */

import type { Side } from '../../draft/merge/conflict.ts';
import type { Direction } from '../../draft/undo.ts';
import {
  describeDraftRow,
  draftRows,
  type EarlierDraftsChoice,
  settleEarlierDrafts,
  useDraft,
} from '../../operations/drafts.ts';
import { showHistory, undoOrRedo } from '../../operations/history.ts';
import { describeStepped } from '../../operations/reports/changes.ts';
import { UsageError } from '../../platform/errors.ts';
import { NO_DRAFT, openQuietly, withDraft } from '../open.ts';
import {
  type DraftOptions,
  draftOption,
  positiveInteger,
  type Subcommand,
  takeOption,
} from '../options.ts';
import { warningDialogue } from '../terminal/dialogue.ts';
import { print, printJson, warn } from '../terminal/output.ts';

export const undo = stepping('undo', 'take back the last turn, command, apply, discard or sync');
export const redo = stepping('redo', 'do again what undo took back');

function stepping(direction: Direction, description: string): Subcommand {
  return (command) =>
    command
      .description(description)
      .argument('[N]', 'how many operations', positiveInteger, 1)
      .addOption(takeOption('the side that wins where you have edited the same lines since'))
      .addOption(draftOption())
      .action((steps: number, flags: DraftOptions & { take?: Side }) =>
        withDraft(flags, async (workspace) => {
          const stepped = await undoOrRedo(workspace, direction, { steps, take: flags.take });
          print(describeStepped(workspace.draft, direction, stepped));
        }),
      );
}

export const history: Subcommand = (command) =>
  command
    .description("list the draft's last 30 days, or go back to a state")
    .option(
      '--restore <number>',
      'make the draft what it was after this operation',
      positiveInteger,
    )
    .option('--json', 'print JSON')
    .addOption(draftOption())
    .action((flags: DraftOptions & { restore?: number; json?: boolean }) =>
      withDraft(flags, async (workspace) => {
        const { rows, text } = await showHistory(workspace, flags.restore);
        if (flags.json) printJson({ draft: workspace.draft.id, operations: rows });
        else print(text);
      }),
    );

export const drafts: Subcommand = (command) =>
  command
    .description("list this project's drafts; * marks the current one")
    .option('--use <id>', 'make this draft the current one')
    .option(
      '--adopt [path]',
      'take the drafts, settings and trust that this project had before a move or a fresh clone',
    )
    .option('--dismiss', 'stop offering those')
    .option('--json', 'print JSON')
    .action(async (flags: EarlierDraftsChoice & { use?: string; json?: boolean }) => {
      if (flags.adopt !== undefined && flags.dismiss) {
        throw new UsageError('Choose either --adopt or --dismiss.');
      }
      const project = await settleEarlierDrafts(await openQuietly(), flags, warningDialogue);
      if (flags.use !== undefined) await useDraft(project, flags.use);
      const { rows, problems } = draftRows(project);
      problems.forEach(warn);
      if (flags.json) printJson(rows);
      else print(rows.map(describeDraftRow).join('\n') || NO_DRAFT);
    });
