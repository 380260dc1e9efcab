import { logout } from '../operations/account.ts';
import { openAccount } from './open-account.ts';
import type { Subcommand } from './subcommand.ts';
import { terminalDialogue } from './terminal/dialogue.ts';

export const logoutCommand: Subcommand = (command) =>
  command
    .description('revoke the login and forget it')
    .action(async () => logout(await openAccount(), terminalDialogue));
