import { pendingPatches } from '../draft/diff/pending-patches.ts';
import { hasFolder } from '../draft/entry.ts';
import { selectChanges } from '../draft/selection.ts';
import { typedPaths } from '../operations/paths.ts';
import { printable } from '../platform/printable.ts';
import { listSome } from '../platform/wording.ts';
import { theme } from '../ui/theme.ts';
import { withDraft } from './open.ts';
import { type DraftOptions, draftOption } from './options.ts';
import type { Subcommand } from './subcommand.ts';
import { warn } from './terminal/output.ts';

export const diff: Subcommand = (command) =>
  command
    .description('show pending changes, in a form that `git apply` takes')
    .argument('[paths...]', 'only these files or folders')
    .addOption(draftOption())
    .action((typed: string[], options: DraftOptions) =>
      withDraft(options, async (workspace) => {
        const { draft, sandbox } = workspace;
        await sandbox.collect();
        const paths = typedPaths(workspace, typed);
        const changes = new Map([...draft.changes, ...(await workspace.readPicked(paths))]);
        for (const patch of pendingPatches({ project: draft.project, changes }, paths)) {
          process.stdout.write(process.stdout.isTTY ? forTerminal(patch) : patch);
        }
        const folders = [...selectChanges(changes, paths)].filter(([, change]) =>
          hasFolder(change),
        );
        if (folders.length > 0) {
          const names = listSome(folders.map(([path]) => `${path}/`));
          warn(`A patch cannot hold these folders, which \`hamster status\` describes: ${names}.`);
        }
      }),
    );

/** A pipe gets the exact bytes. A terminal gets colour, escapes as text, and no binary data. */
function forTerminal(patch: Buffer): string {
  const text = printable(patch.toString()).replace(/^GIT binary patch\n.*/ms, 'Binary file\n');
  return text.replace(/^.+$/gm, (line) => {
    if (/^(diff --git|--- (a\/|"|\/dev)|\+\+\+ (b\/|"|\/dev))/.test(line))
      return theme.strong(line);
    if (line.startsWith('@@')) return theme.code(line);
    if (line.startsWith('+')) return theme.added(line);
    return line.startsWith('-') ? theme.removed(line) : line;
  });
}
