import { Argument } from 'commander';
import { bashScript } from './completion/bash.ts';
import { fishScript } from './completion/fish.ts';
import { outlineOf } from './completion/outline.ts';
import { zshScript } from './completion/zsh.ts';
import type { Subcommand } from './subcommand.ts';

const SCRIPTS = { bash: bashScript, zsh: zshScript, fish: fishScript };

export const completion: Subcommand = (command) =>
  command
    .description('print a script that completes hamster commands in your shell')
    .addArgument(new Argument('<shell>').choices(Object.keys(SCRIPTS)))
    .action((shell: keyof typeof SCRIPTS) => {
      process.stdout.write(SCRIPTS[shell](outlineOf(command.parent ?? command)));
    });
