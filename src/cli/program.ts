import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { printable } from '../platform/printable.ts';
import { SUBCOMMAND_GROUPS, subcommands } from './subcommands.ts';

/** The command line, with the given subcommands loaded. */
export async function buildProgram(names: string[] = Object.keys(subcommands)): Promise<Command> {
  const program = new Command('hamster')
    .version(manifest.version)
    .enablePositionalOptions()
    .exitOverride()
    .showHelpAfterError('Add --help to see how to use it.')
    .configureOutput({ outputError: (text, write) => write(printable(text)) });

  for (const [heading, group] of Object.entries(SUBCOMMAND_GROUPS)) {
    for (const [name, load] of Object.entries(group)) {
      if (names.includes(name)) (await load())(program.command(name).helpGroup(`${heading}:`));
    }
  }
  if (names.length !== 1) (await import('./repl.ts')).repl(program);
  addDebugOption(program);
  return program;
}

function addDebugOption(command: Command): void {
  command.option('--debug', 'show stack traces').on('option:debug', () => {
    process.env.HAMSTER_DEBUG = '1';
  });
  command.commands.forEach(addDebugOption);
}

/**
 * The subcommands to load. A subcommand needs only itself, and a task none. Help and completion
 * need all, and so does a line where a subcommand's name follows a flag.
 */
export function subcommandsFor(args: readonly string[]): string[] {
  const names = Object.keys(subcommands);
  const [first = ''] = args;
  if (names.includes(first) && first !== 'completion') return [first];
  const needsAll = args.some((arg) => ['-h', '--help', 'help', ...names].includes(arg));
  return needsAll ? names : [];
}
