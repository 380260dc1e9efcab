import { describeHistory, historyRows } from '../operations/reports/history.ts';
import { describeRestored } from '../operations/reports/operations.ts';
import { withDraft } from './open.ts';
import { type DraftOptions, draftOption, positiveInteger } from './options.ts';
import type { Subcommand } from './subcommand.ts';
import { print, printJson } from './terminal/output.ts';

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
    .action((options: DraftOptions & { restore?: number; json?: boolean }) =>
      withDraft(options, async (workspace) => {
        const { draft, sandbox } = workspace;
        if (options.restore) await workspace.restore(options.restore);
        else await sandbox.collect();

        if (options.json) printJson({ draft: draft.id, operations: historyRows(draft) });
        else
          print(
            options.restore ? describeRestored(draft, options.restore) : describeHistory(draft),
          );
      }),
    );
