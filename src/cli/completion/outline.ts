/** The command line as a shell needs to know it. */

import type { Command } from 'commander';

export interface OptionOutline {
  /** Such as `-m` and `--model`. */
  flags: string[];
  description: string;
  /** Undefined for a switch, and empty when any value will do. */
  values: readonly string[] | undefined;
}

export interface CommandOutline {
  /** Such as `hamster config set`. */
  path: string;
  options: OptionOutline[];
  subcommands: { name: string; description: string }[];
  /** The words that its arguments are limited to. */
  choices: readonly string[];
  takesFiles: boolean;
}

/** `command` and all below it. */
export function outlineOf(command: Command, path: string = command.name()): CommandOutline[] {
  const help = command.createHelp();
  const children = help
    .visibleCommands(command)
    .filter((child) => command.commands.includes(child));
  const options = help.visibleOptions(command).map((option) => ({
    flags: [option.short, option.long].filter((flag) => flag !== undefined),
    description: option.description,
    values: option.required ? (option.argChoices ?? []) : undefined,
  }));
  const { registeredArguments: operands } = command;
  const own: CommandOutline = {
    path,
    options,
    subcommands: children.map((child) => ({
      name: child.name(),
      description: child.description(),
    })),
    choices: operands.flatMap(({ argChoices }) => argChoices ?? []),
    takesFiles: operands.some((operand) => /path|file|folder|command/.test(operand.name())),
  };
  return [own, ...children.flatMap((child) => outlineOf(child, `${path} ${child.name()}`))];
}

/** One word, in a form that bash, zsh and fish all read alike. */
export function quoted(text: string): string {
  return `'${text.replace(/['\\]/g, (special) => `'\\${special}'`)}'`;
}
