import type { Resolution } from '../draft/merge/conflict.ts';
import { typedPaths } from '../operations/paths.ts';
import { describeSynced } from '../operations/reports/operations.ts';
import { withDraft } from './open.ts';
import { type DraftOptions, draftOption, takeOption } from './options.ts';
import type { Subcommand } from './subcommand.ts';
import { print } from './terminal/output.ts';

export const sync: Subcommand = (command) =>
  command
    .description('merge your newer saves into the draft')
    .argument('[paths...]', 'only these files or folders')
    .addOption(
      takeOption('the side that wins a conflict; both leaves markers', ['mine', 'draft', 'both']),
    )
    .addOption(draftOption())
    .action((typed: string[], options: DraftOptions & { take?: Resolution }) =>
      withDraft(options, async (workspace) => {
        const synced = await workspace.sync({
          paths: typedPaths(workspace, typed),
          take: options.take,
        });
        print(describeSynced(workspace.draft, synced));
      }),
    );
