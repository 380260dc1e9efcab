/** The slash commands, as far as they make sense in an editor. */

import type { AvailableCommand } from '@agentclientprotocol/sdk';
import { runSlashCommand, slashCommandsFor } from '../../commands/commands.ts';
import type { CommandHost } from '../../commands/slash-command.ts';
import { slashNameOf } from '../../commands/slash-line.ts';
import { UsageError } from '../../platform/errors.ts';
import { headline } from '../../platform/wording.ts';
import type { Workspace } from '../../workspace/workspace.ts';

/** With what to do instead. A thread's id is its conversation's, so it can never hold another. */
const TERMINAL_ONLY = new Map([
  ['new', 'Start a new thread in the editor.'],
  ['resume', "Open the conversation from the editor's history."],
  ['clear', 'Start a new thread in the editor.'],
  ['exit', 'Close the thread in the editor. The draft is kept.'],
  ['pick', '/diff shows the changes, and /apply and /discard take paths.'],
]);

/** An editor keeps what is typed, so a command that takes a secret is not suggested. */
export function availableCommands(workspace: Workspace): AvailableCommand[] {
  return slashCommandsFor(workspace)
    .filter(({ name, takesSecret }) => !takesSecret && !TERMINAL_ONLY.has(name))
    .map(({ name, summary, usage }) => ({
      name,
      description: headline(summary, 200),
      ...(usage && { input: { hint: usage } }),
    }));
}

export async function runInEditor(line: string, host: CommandHost): Promise<void> {
  const name = slashNameOf(line) ?? '';
  const instead = TERMINAL_ONLY.get(name);
  if (instead) throw new UsageError(`/${name} works only in a terminal.`, instead);
  await runSlashCommand(line, host);
}
