import { UsageError } from '../platform/errors.ts';
import { headline } from '../platform/wording.ts';
import { tools } from '../tools/tools.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { SlashCommand } from './slash-command.ts';

/** The help is on the list that it shows, so it is handed a way to get that list. */
export function helpWith(commandsFor: (workspace: Workspace) => SlashCommand[]): SlashCommand {
  return {
    name: 'help',
    usage: '[command]',
    summary: "list the commands and the model's tools, or explain one command",
    run(argument, { session, dialogue }) {
      const commands = commandsFor(session.workspace);
      dialogue.say(argument ? describeOne(argument, commands) : describeAll(commands));
    },
  };
}

function describeOne(typed: string, commands: SlashCommand[]): string {
  const wanted = typed.replace(/^\//, '').toLowerCase();
  const command = commands.find(({ name }) => name === wanted);
  if (!command) throw new UsageError(`There is no command /${wanted}.`, '/help lists them.');
  return `${`/${command.name} ${command.usage ?? ''}`.trimEnd()}\n  ${command.summary}`;
}

function describeAll(commands: SlashCommand[]): string {
  return [
    'Commands (/help <command> shows its arguments):',
    ...commands.map(({ name, summary }) => `  /${name.padEnd(11)}  ${headline(summary)}`),
    '',
    "The model's tools:",
    ...tools.map(
      ({ name, description }) => `  ${name.padEnd(19)}  ${description.split(/[.:] |\.$/)[0]}`,
    ),
  ].join('\n');
}
