/** `hamster completion`: scripts for bash, zsh and fish, made from the command line's own outline. */

import { Argument, type Command } from 'commander';
import type { Subcommand } from '../options.ts';

const SCRIPTS = { bash: bashScript, zsh: zshScript, fish: fishScript };

export const completion: Subcommand = (command) =>
  command
    .description('print a script that completes hamster commands in your shell')
    .addArgument(new Argument('<shell>').choices(Object.keys(SCRIPTS)))
    .action((shell: keyof typeof SCRIPTS) => {
      process.stdout.write(SCRIPTS[shell](outlineOf(command.parent ?? command)));
    });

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
function shellQuoted(text: string): string {
  return `'${text.replace(/['\\]/g, (special) => `'\\${special}'`)}'`;
}

/** It uses nothing newer than the bash 3.2 of macOS, and does not need bash-completion. */
function bashScript(commands: CommandOutline[]): string {
  return `_hamster() {
  local typed=\${COMP_WORDS[COMP_CWORD]} previous=\${COMP_WORDS[COMP_CWORD-1]}
  local command=hamster flags= words= index
  for ((index = 1; index < COMP_CWORD; index++)); do
    case "$command \${COMP_WORDS[index]}" in
      ${commands.map(({ path }) => shellQuoted(path)).join('|')}) command+=" \${COMP_WORDS[index]}" ;;
    esac
  done
  # Bash splits --take=mine into three words.
  if [[ $previous == = ]]; then previous=\${COMP_WORDS[COMP_CWORD-2]}; fi
  if [[ $typed == = ]]; then typed=; fi

  case $command in
${commands.map(wordsCase).join('\n')}
  esac
  if [[ $typed == -* ]]; then words=$flags; fi
  case "$command $previous" in
${commands.flatMap(valueCases).join('\n')}
  esac
  COMPREPLY=($(compgen -W "$words" -- "$typed"))
}
complete -o default -F _hamster hamster
`;
}

function wordsCase({ path, options, subcommands, choices }: CommandOutline): string {
  const flags = options.flatMap((option) => option.flags).join(' ');
  const words = [...subcommands.map(({ name }) => name), ...choices].join(' ');
  return `    ${shellQuoted(path)}) flags=${shellQuoted(flags)} words=${shellQuoted(words)} ;;`;
}

function valueCases({ path, options }: CommandOutline): string[] {
  return options.flatMap(({ flags, values }) => {
    const patterns = flags.map((flag) => shellQuoted(`${path} ${flag}`)).join('|');
    return values ? [`    ${patterns}) words=${shellQuoted(values.join(' '))} ;;`] : [];
  });
}

/** It works both when it is sourced and as a file named `_hamster` on `fpath`. */
function zshScript(commands: CommandOutline[]): string {
  return `#compdef hamster

${commands.map(completer).join('\n\n')}

if [[ $funcstack[1] == _hamster ]]; then _hamster "$@"; else compdef _hamster hamster; fi
`;
}

function completer(command: CommandOutline): string {
  const { path, options, subcommands } = command;
  const name = `_${path.replaceAll(' ', '_')}`;
  const specs = [...options.flatMap(optionSpecs), ...operandSpecs(command)];
  const call = ['  _arguments -S', ...specs.map(shellQuoted)].join(' \\\n    ');
  if (subcommands.length === 0) return `${name}() {\n${call}\n}`;

  const entries = subcommands.map((child) => shellQuoted(`${child.name}:${child.description}`));
  return `${name}() {
  local context state state_descr line
  local -A opt_args
  local -a subcommands=(${['', ...entries].join('\n    ')}
  )
${call}
  case $state in
    name) _describe command subcommands ;;
    rest) (( $+functions[${name}_$words[1]] )) && ${name}_$words[1] ;;
  esac
}`;
}

function optionSpecs({ flags, description, values }: OptionOutline): string[] {
  const explanation = `[${description.replace(/[[\]\\:]/g, '\\$&')}]`;
  const action = values?.length ? `(${values.join(' ')})` : ' ';
  return flags.map((flag) => {
    if (!values) return flag + explanation;
    return `${flag}${flag.startsWith('--') ? '=' : '+'}${explanation}:value:${action}`;
  });
}

function operandSpecs({ subcommands, choices, takesFiles }: CommandOutline): string[] {
  if (subcommands.length > 0) return ['1: :->name', '*:: :->rest'];

  return [takesFiles ? '*:file:_files' : `*:argument:(${choices.join(' ')})`];
}

function fishScript(commands: CommandOutline[]): string {
  return `function __hamster_is
  set -l command hamster
  for word in (commandline -opc)[2..-1]
    if contains -- "$command $word" ${commands.map(({ path }) => shellQuoted(path)).join(' ')}
      set command "$command $word"
    end
  end
  test "$command" = "$argv"
end

complete -c hamster -f
${commands.flatMap(rulesFor).join('\n')}
`;
}

function rulesFor({ path, options, subcommands, choices, takesFiles }: CommandOutline): string[] {
  const rules = [
    ...subcommands.map(({ name, description }) => `-a ${name} -d ${shellQuoted(description)}`),
    ...choices.map((choice) => `-a ${choice}`),
    ...options.map(optionRule),
    ...(takesFiles ? ['-F'] : []),
  ];
  return rules.map(
    (rule) => `complete -c hamster -n ${shellQuoted(`__hamster_is ${path}`)} ${rule}`,
  );
}

function optionRule({ flags, description, values }: OptionOutline): string {
  const names = flags.map((flag) =>
    flag.replace(/^--?/, (dashes) => (dashes === '-' ? '-s ' : '-l ')),
  );
  const value = values ? [`-x -a ${shellQuoted(values.join(' '))}`] : [];
  return [...names, ...value, `-d ${shellQuoted(description)}`].join(' ');
}
