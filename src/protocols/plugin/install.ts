import { homedir } from 'node:os';
import { join } from 'node:path';
import which from 'which';
import { findFolders } from '../../config/folders.ts';
import { HamsterError } from '../../platform/errors.ts';
import { startProgram } from '../../platform/program.ts';
import { quoteWord } from '../../platform/shell-words.ts';
import type { PluginClient } from './clients.ts';
import { SERVER } from './manifests.ts';
import { buildTree } from './tree.ts';
import { writeTree } from './write-tree.ts';

export interface InstallOptions {
  /** Shows the client's commands, and runs none. */
  print: boolean;
  say(text: string): void;
  warn(text: string): void;
}

export async function installPlugin(client: PluginClient, options: InstallOptions): Promise<void> {
  const { say, warn } = options;
  const folder = client.folder
    ? join(homedir(), client.folder)
    : join(findFolders().state, 'plugin');
  if (!which.sync(SERVER.command, { nothrow: true })) {
    warn(`The plugin starts \`${SERVER.command}\`, which is not on the PATH. Put it there first.`);
  }
  if (client.folder && options.print) {
    return say(
      `To install it in ${client.title}:\n${lineOf(['hamster', 'plugin', 'export', folder])}`,
    );
  }
  writeTree(folder, await buildTree());
  say(`The plugin is in ${folder}.`);

  const commands = client.commands(folder);
  const obstacle = commands.map(whyNotRun).find(Boolean);
  if (options.print || obstacle) {
    if (obstacle && !options.print) warn(obstacle);
    return say([`To install it in ${client.title}:`, ...commands.map(lineOf)].join('\n'));
  }
  for (const [index, words] of commands.entries()) {
    say(`$ ${lineOf(words)}`);
    if (!(await succeeds(words))) throw stoppedAt(commands.slice(index), client);
  }
  say(`Restart ${client.title}, and ask it to set up Hamster.`);
}

function whyNotRun([program = '']: string[]): string | undefined {
  const found = which.sync(program, { nothrow: true });
  if (!found) return `\`${program}\` is not on the PATH, so nothing was installed.`;
  // Windows runs these only through a shell, which would read the folder's name as code.
  return /\.(cmd|bat)$/i.test(found) ? `Hamster does not run ${found} for you.` : undefined;
}

/** On the user's terminal, so that a client's own question about trust reaches them. */
async function succeeds([program = '', ...args]: string[]): Promise<boolean> {
  const { status, error } = await startProgram(program, args, { stdio: 'inherit' }).ended;
  if (error) throw error;
  return status === 0;
}

function stoppedAt(left: string[][], { title, ifInstalled }: PluginClient): HamsterError {
  const hints = [
    ...(ifInstalled ? [`If the plugin was installed already, ${ifInstalled}`] : []),
    'These steps are left:',
    ...left.map(lineOf),
  ];
  return new HamsterError(`${title} did not finish that step.`, { hint: hints.join('\n') });
}

function lineOf(words: string[]): string {
  return words.map(quoteWord).join(' ');
}
