import { Option } from 'commander';
import type { ServerStatus } from '../operations/mcp/status.ts';
import { describeStatuses, statusOf } from '../operations/mcp/status.ts';
import type { ServerFlags } from '../operations/mcp/typed-server.ts';
import { typedServer } from '../operations/mcp/typed-server.ts';
import { explain, HamsterError, UsageError } from '../platform/errors.ts';
import { type FileScope, readServers, serverFileOf } from '../tools/mcp/known-servers.ts';
import { hasServer, removeServer, saveServer } from '../tools/mcp/save-server.ts';
import { Server } from '../tools/mcp/server.ts';
import { McpServers } from '../tools/mcp/servers.ts';
import { mcpServe } from './mcp-serve.ts';
import { openHere } from './open.ts';
import type { Subcommand } from './subcommand.ts';
import { terminalDialogue } from './terminal/dialogue.ts';
import { interruption } from './terminal/interrupt.ts';
import { print, printJson, showProgress, warn } from './terminal/output.ts';

interface ScopeFlags {
  global?: boolean;
}

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export const mcp: Subcommand = (command) => {
  command.description("use other programs' tools through MCP, or serve Hamster's");
  const transport = new Option('-t, --transport <type>', 'by default, http for an address');
  command
    .command('add')
    .description('add an MCP server for yourself, in this project')
    .usage('[options] <name> (<url> | -- <command...>)')
    .argument('<name>', 'what to call it')
    .argument('<target...>', 'its address, or the program with its arguments')
    .option('-g, --global', 'for all your projects')
    .option('-e, --env <NAME=value>', 'a variable for the program; may be repeated', collect)
    .option('-H, --header <header>', '"Name: value" for each request; may be repeated', collect)
    .addOption(transport.choices(['stdio', 'http', 'sse']))
    .option('--client-id <id>', 'an OAuth client, for a provider that registers none by itself')
    .showHelpAfterError("Put -- before a program's own options. Add --help to see more.")
    .action(add);
  command
    .command('list')
    .description('try each MCP server, and show its tools')
    .option('--json', 'print JSON')
    .action(list);
  command
    .command('remove')
    .description('remove one of your MCP servers, and forget its login')
    .argument('<name>', 'the server')
    .option('-g, --global', 'the one for all projects, though this one has its own')
    .action(remove);
  command
    .command('login')
    .description('log in to an MCP server, in your browser')
    .argument('<name>', 'the server')
    .action(login);
  command
    .command('logout')
    .description('forget the login to an MCP server')
    .argument('<name>', 'the server')
    .action(logout);
  mcpServe(command.command('serve'));
};

async function add(name: string, words: string[], flags: ServerFlags & ScopeFlags): Promise<void> {
  const entry = typedServer(name, words, flags);
  // The `-e` of `docker run -e A=b image` would be taken for Hamster's own.
  if (words.length > 1 && Object.keys(flags).length > 0 && !process.argv.includes('--')) {
    throw new UsageError('Put -- before the program, to tell its options from these.');
  }
  const { context } = new McpServers(await openHere());
  const file = serverFileOf(flags.global ? 'global' : 'private', context);
  await saveServer(file, entry);
  print(`Added ${name} for ${flags.global ? 'all your projects' : 'this project'}, in ${file}.`);
  if (flags.global && entry.type === 'stdio') print('It will start in your home folder.');
  print('`hamster mcp list` tries it.');
}

async function list({ json }: { json?: boolean }): Promise<void> {
  const servers = new McpServers(await openHere());
  const statuses = await tryOut(servers.all);
  if (json) printJson({ servers: statuses, problems: servers.problems });
  else print(describeStatuses(statuses));
  servers.problems.forEach(warn);
  if (!servers.setup.settings.mcp.enabled) warn('The setting mcp.enabled is off.');
}

async function remove(name: string, flags: ScopeFlags): Promise<void> {
  const servers = new McpServers(await openHere());
  const { context, setup } = servers;
  const scopes: FileScope[] = flags.global ? ['global'] : ['private', 'global'];
  const scope = scopes.find((each) => hasServer(serverFileOf(each, context), name));
  if (!scope) throw notRemovable(servers, name);

  const known = readServers(scope, context).servers.find(({ entry }) => entry.name === name);
  await removeServer(serverFileOf(scope, context), name);
  print(`Removed ${name} from ${scope === 'global' ? 'all your projects' : 'this project'}.`);
  if (!known || known.entry.type === 'stdio') return;
  const { forgetLogin } = await import('../operations/mcp/login.ts');
  const outcome = await forgetLogin(new Server(known, context), setup).catch(
    (error) => `Any login to it is still stored. ${explain(error).message}`,
  );
  if (outcome) print(outcome);
}

function notRemovable(servers: McpServers, typed: string): HamsterError {
  const { name, known } = servers.named(typed);
  if (known.scope !== 'shared') {
    return new HamsterError(`Nothing was removed. Did you mean \`hamster mcp remove ${name}\`?`);
  }
  const file = serverFileOf('shared', servers.context);
  return new HamsterError(`${name} is in the project's own ${file}.`, {
    hint: 'Remove it there, or give it "disabled": true.',
  });
}

async function login(name: string): Promise<void> {
  const servers = new McpServers(await openHere());
  const server = servers.named(name);
  const { loginTo } = await import('../operations/mcp/login.ts');
  await loginTo(server, servers.setup, terminalDialogue);
  print(describeStatuses(await tryOut([server])));
}

async function logout(name: string): Promise<void> {
  const servers = new McpServers(await openHere());
  const server = servers.named(name);
  const { forgetLogin } = await import('../operations/mcp/login.ts');
  print((await forgetLogin(server, servers.setup)) ?? `You are not logged in to ${server.name}.`);
}

async function tryOut(servers: readonly Server[]): Promise<ServerStatus[]> {
  showProgress('Asking for tools…');
  try {
    return await Promise.all(servers.map((server) => statusOf(server, interruption)));
  } finally {
    await Promise.all(servers.map((server) => server.close()));
  }
}
