import { once } from 'node:events';
import { printable } from '../../platform/printable.ts';
import { openUserSettings } from '../open.ts';
import { port, type Subcommand } from '../options.ts';
import { interruption } from '../terminal/interrupt.ts';
import { print, warn } from '../terminal/output.ts';

interface ServeFlags {
  host?: string;
  port?: number;
  url?: string;
  adminLink?: boolean;
}

export const serve: Subcommand = (command) =>
  command
    .description("run a team's server: a web page, an API and MCP for environments and deliveries")
    .option('--port <number>', 'where to listen; 0 takes a free port', port)
    .option('--host <address>', 'listen beyond loopback, behind the proxy that --url names')
    .option('--url <address>', 'the https address at which people reach it')
    .option('--admin-link', 'print a one-time admin link, also for a server that is running')
    .action(serveTeam);

async function serveTeam({ adminLink, ...flags }: ServeFlags): Promise<void> {
  const { settings, folders } = openUserSettings({ server: flags });
  if (adminLink) {
    const { linkToRunningServer } = await import('../../server/access/admin-link.ts');
    const link = linkToRunningServer(folders);
    if (link) return print(`The server is running already. ${describeLink(link)}`);
  }

  const { startServer } = await import('../../server/server.ts');
  const { openEnvironments } = await import('../../environments/local.ts');
  const server = await startServer({
    settings,
    folders,
    adminLink,
    openEnvironments: () => openEnvironments({ settings, folders }),
    log: (text) => warn(printable(text)),
  });
  const behind = settings.server.url ? `, on port ${server.port} of ${settings.server.host}` : '';
  print(`Hamster is serving ${server.team.origin}${behind}. Ctrl-C stops it.`);
  if (server.adminLink) print(describeLink(server.adminLink));
  if (!interruption.aborted) await once(interruption, 'abort');
  await server.close();
}

function describeLink(link: string): string {
  return `This link signs you in as an admin. It works once, within an hour:\n${link}`;
}
