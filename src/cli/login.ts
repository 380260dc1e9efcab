import { login } from '../operations/account.ts';
import { openAccount } from './open-account.ts';
import type { Subcommand } from './subcommand.ts';
import { terminalDialogue } from './terminal/dialogue.ts';

export const loginCommand: Subcommand = (command) =>
  command
    .description('log in with Google, for a team server')
    .option('--switch-account', 'have the provider ask who you are, though it knows your browser')
    .action(async ({ switchAccount: switchesAccount }) =>
      login(await openAccount(), terminalDialogue, { switchesAccount }),
    );
