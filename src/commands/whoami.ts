import type { SlashCommand } from './slash-command.ts';

export const whoami: SlashCommand = {
  name: 'whoami',
  summary: 'check the login and the key',
  async run(_, { session, dialogue }) {
    const account = await import('../operations/account.ts');
    await account.whoami(session.workspace.setup, dialogue);
  },
};
