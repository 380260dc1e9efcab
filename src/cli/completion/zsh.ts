import { type CommandOutline, type OptionOutline, quoted } from './outline.ts';

/** It works both when it is sourced and as a file named `_hamster` on `fpath`. */
export function zshScript(commands: CommandOutline[]): string {
  return `#compdef hamster

${commands.map(completer).join('\n\n')}

if [[ $funcstack[1] == _hamster ]]; then _hamster "$@"; else compdef _hamster hamster; fi
`;
}

function completer(command: CommandOutline): string {
  const { path, options, subcommands } = command;
  const name = `_${path.replaceAll(' ', '_')}`;
  const specs = [...options.flatMap(optionSpecs), ...operandSpecs(command)];
  const call = ['  _arguments -S', ...specs.map(quoted)].join(' \\\n    ');
  if (subcommands.length === 0) return `${name}() {\n${call}\n}`;

  const entries = subcommands.map((child) => quoted(`${child.name}:${child.description}`));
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
