import { resolve } from 'node:path';
import { Argument } from 'commander';
import { UsageError } from '../../platform/errors.ts';
import { count } from '../../platform/wording.ts';
import { type ClientName, clients } from '../../protocols/plugin/clients.ts';
import type { Subcommand } from '../options.ts';
import { print, warn } from '../terminal/output.ts';

export const plugin: Subcommand = (command) => {
  command.description("give another coding agent Hamster's skills, workers and MCP server");
  command
    .command('export')
    .description('write the plugin, with every manifest; it never replaces a file of yours')
    .argument('<folder>', 'where to write it')
    .action(exportTo);
  command
    .command('install')
    .description("install the plugin in a client, by the client's own commands")
    .addArgument(new Argument('<client>', 'which one').choices(Object.keys(clients)))
    .option('--print', 'show those commands, and run none')
    .action(async (name: ClientName, flags: { print?: boolean }) => {
      const { installPlugin } = await import('../../protocols/plugin/install.ts');
      await installPlugin(clients[name], { print: flags.print ?? false, say: print, warn });
    });
};

async function exportTo(typed: string): Promise<void> {
  if (typed.trim() === '') throw new UsageError("The folder's name is empty.");
  const { buildTree } = await import('../../protocols/plugin/tree.ts');
  const { writeTree } = await import('../../protocols/plugin/write-tree.ts');
  const [folder, tree] = [resolve(typed), await buildTree()];
  writeTree(folder, tree);
  print(`Wrote ${count(tree.size, 'file')} to ${folder}.`);
}
