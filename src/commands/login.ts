import type { SlashCommand } from './slash-command.ts';

export const login: SlashCommand = {
  name: 'login',
  summary: 'log in, for a team server',
  async run(_, host) {
    const account = await import('../operations/account.ts');
    await account.login(host.session.workspace.setup, host.dialogue);
    await host.reload();
  },
};
