/** The slash commands for the API key and the login. */

import { withProvider } from '../config/change-provider.ts';
import { PROVIDER_NAMES, PROVIDERS } from '../config/providers.ts';
import { UsageError } from '../platform/errors.ts';
import type { SlashCommand } from './slash-command.ts';

export const setKey: SlashCommand = {
  name: 'set-key',
  usage: '[--provider NAME] [key|--browser|--remove]',
  summary: 'check and store an API key',
  takesSecret: true,
  async run(line, host) {
    const account = await import('../operations/keys.ts');
    const { settings, folders } = host.session.workspace.setup;
    const [, name, argument = ''] = /^(?:--provider[=\s]+(\S+)\s*)?(.*)$/s.exec(line) ?? [];
    const provider = PROVIDERS.find((each) => each.name === name?.toLowerCase());
    // What was typed is not repeated, since it may be the key.
    if (name && !provider)
      throw new UsageError(`--provider takes one of ${PROVIDER_NAMES.join(', ')}.`);

    const context = { settings: provider ? withProvider(settings, provider) : settings, folders };
    if (argument === '--browser') await account.setKeyInBrowser(context, host.dialogue);
    else if (argument === '--remove') await account.removeKey(context, host.dialogue);
    else if (/(^|\s)--/.test(argument)) throw new UsageError(`Use: /set-key ${setKey.usage}`);
    else await account.setKey(context, host.dialogue, argument);
    await host.reload();
  },
};

export const login: SlashCommand = {
  name: 'login',
  summary: 'log in, for a team server',
  async run(_, host) {
    const account = await import('../operations/login.ts');
    await account.login(host.session.workspace.setup, host.dialogue);
    await host.reload();
  },
};

export const whoami: SlashCommand = {
  name: 'whoami',
  summary: 'check the login and the key',
  async run(_, { session, dialogue }) {
    const account = await import('../operations/login.ts');
    await account.whoami(session.workspace.setup, dialogue);
  },
};

export const logout: SlashCommand = {
  name: 'logout',
  summary: 'revoke and forget the login',
  async run(_, { session, dialogue }) {
    const account = await import('../operations/login.ts');
    await account.logout(session.workspace.setup, dialogue);
  },
};
