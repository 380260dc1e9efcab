import type { Side } from '../draft/merge/conflict.ts';
import type { Direction } from '../draft/undo.ts';
import { describeStepped } from '../operations/reports/operations.ts';
import { withDraft } from './open.ts';
import { type DraftOptions, draftOption, positiveInteger, takeOption } from './options.ts';
import type { Subcommand } from './subcommand.ts';
import { print } from './terminal/output.ts';

export const undo = stepping('undo', 'take back the last turn, command, apply, discard or sync');
export const redo = stepping('redo', 'do again what undo took back');

function stepping(direction: Direction, description: string): Subcommand {
  return (command) =>
    command
      .description(description)
      .argument('[N]', 'how many operations', positiveInteger, 1)
      .addOption(takeOption('the side that wins where you have edited the same lines since'))
      .addOption(draftOption())
      .action((steps: number, options: DraftOptions & { take?: Side }) =>
        withDraft(options, async (workspace) => {
          const stepped = await workspace.step(direction, { steps, take: options.take });
          print(describeStepped(workspace.draft, direction, stepped));
        }),
      );
}
