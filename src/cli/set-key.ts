import { Option } from 'commander';
import { endpointName } from '../auth/api-key.ts';
import { findAddress, findProvider, type ProviderName } from '../config/providers.ts';
import type { Settings } from '../config/settings.ts';
import { removeKey, setKey, setKeyInBrowser } from '../operations/account.ts';
import { UsageError } from '../platform/errors.ts';
import { openAccount } from './open-account.ts';
import { providerOption } from './options.ts';
import type { Subcommand } from './subcommand.ts';
import { hasTerminal, terminalDialogue } from './terminal/dialogue.ts';
import { readPipedInput } from './terminal/piped-input.ts';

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

/** The variable may have been set long ago, for a gateway that has a key of its own. */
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
