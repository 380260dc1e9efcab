import { UsageError } from '../../platform/errors.ts';
import type { SlashCommand } from '../slash-command.ts';

export const setKey: SlashCommand = {
  name: 'set-key',
  usage: '[key|--browser|--remove]',
  summary: 'check and store an API key',
  takesSecret: true,
  async run(argument, host) {
    const account = await import('../account.ts');
    const { setup } = host.session.workspace;
    if (argument === '--browser') await account.setKeyInBrowser(setup, host.dialogue);
    else if (argument === '--remove') await account.removeKey(setup, host.dialogue);
    else if (argument.startsWith('--')) throw new UsageError(`Use: /set-key ${setKey.usage}`);
    else await account.setKey(setup, host.dialogue, argument);
    await host.reload();
  },
};
