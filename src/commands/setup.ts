import type { SlashCommand } from './slash-command.ts';

export const setup: SlashCommand = {
  name: 'setup',
  summary: 'check the key, jail, git, checks and plan, and offer fixes',
  async run(_, host) {
    const { setUp } = await import('../operations/plan/set-up.ts');
    await setUp({
      setup: host.session.workspace.setup,
      dialogue: host.dialogue,
      async reload() {
        await host.reload();
        return host.session.workspace.setup;
      },
    });
  },
};
