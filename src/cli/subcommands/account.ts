/** The subcommands for the API key and the login. */

import { Option } from 'commander';
import { endpointName } from '../../auth/api-key.ts';
import { findAddress, findProvider, type ProviderName } from '../../config/providers.ts';
import type { Settings } from '../../config/settings.ts';
import { removeKey, setKey, setKeyInBrowser } from '../../operations/keys.ts';
import { login, logout, readAccount, whoami } from '../../operations/login.ts';
import { UsageError } from '../../platform/errors.ts';
import { openAccount } from '../open.ts';
import { providerOption, type Subcommand } from '../options.ts';
import { hasTerminal, terminalDialogue } from '../terminal/dialogue.ts';
import { printJson } from '../terminal/output.ts';
import { readPipedInput } from '../terminal/piped-input.ts';

interface KeyOptions {
  provider?: ProviderName;
  browser?: boolean;
  remove?: boolean;
}

export const setKeyCommand: Subcommand = (command) =>
  command
    .description('check an API key and store it for the endpoint in use')
    .argument('[key]', "the key; leave it out to keep it out of your shell's history")
    .addOption(providerOption('store it for this provider instead'))
    .option('--browser', 'have OpenRouter make a key in your browser')
    .addOption(new Option('--remove', 'forget the stored key').conflicts('browser'))
    .action(async (key: string | undefined, { provider, browser, remove }: KeyOptions) => {
      if (key && (browser || remove)) throw new UsageError('Give a key or an option, not both.');
      const account = await openAccount(provider);
      if (provider && !process.env.HAMSTER_PROVIDER) refuseOtherAddress(account.settings);
      if (remove) await removeKey(account, terminalDialogue);
      else if (browser) await setKeyInBrowser(account, terminalDialogue);
      else await setKey(account, terminalDialogue, key || (await pipedKey()));
    });

/** HAMSTER_BASE_URL may have been set long ago, for a gateway that must not get this provider's key. */
function refuseOtherAddress(settings: Settings): void {
  const address = process.env.HAMSTER_BASE_URL;
  if (!address || findAddress(settings) !== address || findProvider({ baseUrl: address })) return;
  throw new UsageError(
    `HAMSTER_BASE_URL would send ${settings.provider}'s key to ${endpointName(address)}.`,
    `Unset it, or set HAMSTER_PROVIDER=${settings.provider} too if that is what you want.`,
  );
}

/** Undefined on a terminal, where the key is asked for. */
async function pipedKey(): Promise<string | undefined> {
  if (hasTerminal()) return undefined;
  const piped = await readPipedInput({ expected: true });
  if (piped.trim()) return piped;
  throw new UsageError('No key was given.', 'Run `hamster set-key` on a terminal, or pipe one in.');
}

export const loginCommand: Subcommand = (command) =>
  command
    .description('log in with Google, for a team server')
    .option('--switch-account', 'have the provider ask who you are, though it knows your browser')
    .action(async ({ switchAccount: switchesAccount }) =>
      login(await openAccount(), terminalDialogue, { switchesAccount }),
    );

export const whoamiCommand: Subcommand = (command) =>
  command
    .description('check and show the login and the API key')
    .option('--json', 'print JSON')
    .action(async ({ json }: { json?: boolean }) => {
      const account = await openAccount();
      if (json) printJson(await readAccount(account, terminalDialogue.signal));
      else await whoami(account, terminalDialogue);
    });

export const logoutCommand: Subcommand = (command) =>
  command
    .description('revoke the login and forget it')
    .action(async () => logout(await openAccount(), terminalDialogue));
