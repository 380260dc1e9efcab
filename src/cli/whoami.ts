import { readAccount, whoami } from '../operations/account.ts';
import { openAccount } from './open-account.ts';
import type { Subcommand } from './subcommand.ts';
import { terminalDialogue } from './terminal/dialogue.ts';
import { printJson } from './terminal/output.ts';

export const whoamiCommand: Subcommand = (command) =>
  command
    .description('check and show the login and the API key')
    .option('--json', 'print JSON')
    .action(async ({ json }: { json?: boolean }) => {
      const account = await openAccount();
      if (json) printJson(await readAccount(account, terminalDialogue.signal));
      else await whoami(account, terminalDialogue);
    });
