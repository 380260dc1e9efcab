import { typedPaths } from '../operations/paths.ts';
import { describeDiscarded } from '../operations/reports/operations.ts';
import { withDraft } from './open.ts';
import { type DraftOptions, draftOption } from './options.ts';
import type { Subcommand } from './subcommand.ts';
import { print } from './terminal/output.ts';

export const discard: Subcommand = (command) =>
  command
    .description('drop pending changes; undo brings them back')
    .argument('[paths...]', 'only these files or folders')
    .addOption(draftOption())
    .action((typed: string[], options: DraftOptions) =>
      withDraft(options, async (workspace) => {
        const dropped = await workspace.discard(typedPaths(workspace, typed));
        print(describeDiscarded(workspace.draft, dropped));
      }),
    );
