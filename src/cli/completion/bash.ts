import { type CommandOutline, quoted } from './outline.ts';

/** It uses nothing newer than the bash 3.2 of macOS, and does not need bash-completion. */
export function bashScript(commands: CommandOutline[]): string {
  return `_hamster() {
  local typed=\${COMP_WORDS[COMP_CWORD]} previous=\${COMP_WORDS[COMP_CWORD-1]}
  local command=hamster flags= words= index
  for ((index = 1; index < COMP_CWORD; index++)); do
    case "$command \${COMP_WORDS[index]}" in
      ${commands.map(({ path }) => quoted(path)).join('|')}) command+=" \${COMP_WORDS[index]}" ;;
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
  return `    ${quoted(path)}) flags=${quoted(flags)} words=${quoted(words)} ;;`;
}

function valueCases({ path, options }: CommandOutline): string[] {
  return options.flatMap(({ flags, values }) => {
    const patterns = flags.map((flag) => quoted(`${path} ${flag}`)).join('|');
    return values ? [`    ${patterns}) words=${quoted(values.join(' '))} ;;`] : [];
  });
}
