import { UsageError } from '../platform/errors.ts';
import type { CommandHost, SlashCommand } from './slash-command.ts';

export const mcp: SlashCommand = {
  name: 'mcp',
  usage: '[login NAME | reload]',
  summary: 'show your MCP servers, log in to one, or start them afresh',
  async run(argument, host) {
    const name = /^login\s+(.+)$/is.exec(argument)?.[1];
    if (argument && !name && argument.toLowerCase() !== 'reload') {
      const hint = 'To change servers, run `hamster mcp` in a shell, then type /mcp reload.';
      throw new UsageError('Type /mcp, /mcp login NAME or /mcp reload.', hint);
    }
    if (name) {
      const { loginTo } = await import('../operations/mcp/login.ts');
      const { mcp: servers } = host.session;
      await loginTo(servers.named(name), servers.setup, host.dialogue);
    }
    if (argument) await host.reload();
    await show(host);
  },
};

async function show({ session, dialogue }: CommandHost): Promise<void> {
  const { all, problems, setup } = session.mcp;
  if (!setup.settings.mcp.enabled) {
    dialogue.say('The setting mcp.enabled is off, so the model gets no MCP tools.');
    return;
  }
  const { describeStatuses, statusOf } = await import('../operations/mcp/status.ts');
  const statuses = await Promise.all(all.map((server) => statusOf(server, dialogue.signal)));
  dialogue.say([describeStatuses(statuses), ...problems].join('\n'));
}
