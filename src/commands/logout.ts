import type { SlashCommand } from './slash-command.ts';

export const logout: SlashCommand = {
  name: 'logout',
  summary: 'revoke and forget the login',
  async run(_, { session, dialogue }) {
    const account = await import('../operations/account.ts');
    await account.logout(session.workspace.setup, dialogue);
  },
};
