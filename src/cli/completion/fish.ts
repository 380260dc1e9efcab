import { type CommandOutline, type OptionOutline, quoted } from './outline.ts';

export function fishScript(commands: CommandOutline[]): string {
  return `function __hamster_is
  set -l command hamster
  for word in (commandline -opc)[2..-1]
    if contains -- "$command $word" ${commands.map(({ path }) => quoted(path)).join(' ')}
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
    ...subcommands.map(({ name, description }) => `-a ${name} -d ${quoted(description)}`),
    ...choices.map((choice) => `-a ${choice}`),
    ...options.map(optionRule),
    ...(takesFiles ? ['-F'] : []),
  ];
  return rules.map((rule) => `complete -c hamster -n ${quoted(`__hamster_is ${path}`)} ${rule}`);
}

function optionRule({ flags, description, values }: OptionOutline): string {
  const names = flags.map((flag) =>
    flag.replace(/^--?/, (dashes) => (dashes === '-' ? '-s ' : '-l ')),
  );
  const value = values ? [`-x -a ${quoted(values.join(' '))}`] : [];
  return [...names, ...value, `-d ${quoted(description)}`].join(' ');
}
