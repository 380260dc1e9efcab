/** How subcommands get at environments: this machine's, or a team server's. */

import { type Command, Option } from 'commander';
import type { Environments } from '../environments/api.ts';
import { openUserSettings } from './open.ts';

export interface EnvironmentFlags {
  server?: string;
  json?: boolean;
}

export function addEnvironmentOptions(command: Command, json = 'print JSON'): Command {
  const server = new Option('--server <url>', 'act on this team server, not on this machine');
  return command.addOption(server.env('HAMSTER_SERVER')).option('--json', json);
}

export async function withEnvironments(
  { server }: EnvironmentFlags,
  work: (api: Environments) => Promise<void>,
): Promise<void> {
  const context = openUserSettings();
  const api = server
    ? (await import('../server/client.ts')).connectToServer(server, context)
    : await (await import('../environments/local.ts')).openEnvironments(context);
  await work(api).finally(() => api.close());
}
