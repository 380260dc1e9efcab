/** `hamster mcp`: manages the user's MCP servers, and serves Hamster's own tools. */

import { Console } from 'node:console';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { Option } from 'commander';
import {
  describeStatuses,
  removeMcpServer,
  type ServerFlags,
  type ServerStatus,
  statusOf,
  typedServer,
} from '../../operations/mcp.ts';
import { ExitCode, UsageError } from '../../platform/errors.ts';
import type { ServePermissions } from '../../protocols/mcp/served-project.ts';
import type { OpenToolset } from '../../protocols/mcp/toolset.ts';
import type { McpServer } from '../../tools/mcp/server.ts';
import { saveServer, serverFileOf } from '../../tools/mcp/server-files.ts';
import { McpServers } from '../../tools/mcp/servers.ts';
import type { Setup } from '../../workspace/setup.ts';
import { flagsFrom, openHere } from '../open.ts';
import { type AgentOptions, addTurnOptions, port, type Subcommand } from '../options.ts';
import { terminalDialogue } from '../terminal/dialogue.ts';
import { interruption } from '../terminal/interrupt.ts';
import { print, printJson, showProgress, warn } from '../terminal/output.ts';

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
  await removeMcpServer(servers, { name, isGlobal: flags.global }, terminalDialogue);
}

async function login(name: string): Promise<void> {
  const servers = new McpServers(await openHere());
  const server = servers.named(name);
  const { loginTo } = await import('../../operations/mcp-login.ts');
  await loginTo(server, servers.setup, terminalDialogue);
  print(describeStatuses(await tryOut([server])));
}

async function logout(name: string): Promise<void> {
  const servers = new McpServers(await openHere());
  const server = servers.named(name);
  const { forgetLogin } = await import('../../operations/mcp-login.ts');
  print((await forgetLogin(server, servers.setup)) ?? `You are not logged in to ${server.name}.`);
}

async function tryOut(servers: readonly McpServer[]): Promise<ServerStatus[]> {
  showProgress('Asking for tools…');
  try {
    return await Promise.all(servers.map((server) => statusOf(server, interruption)));
  } finally {
    await Promise.all(servers.map((server) => server.close()));
  }
}

const SHORTEST_TOKEN = 16;

interface McpServeFlags extends AgentOptions, ServePermissions {
  http?: number | true;
  project?: string;
}

const mcpServe: Subcommand = (command) =>
  addTurnOptions(
    command
      .description('give another agent a draft, the briefs and ship, as MCP tools; it needs no key')
      .option('--http [port]', 'serve HTTP on loopback, with a token, in place of stdio', port)
      .option('--project <folder>', 'the project, if the client starts this somewhere else')
      .option('--draft <id>', 'work in this draft, not a new one')
      .addOption(new Option('-c, --continue', 'work in the current draft').conflicts('draft'))
      .option('-y, --yes', "answer the agent's permission questions yes")
      .option('--allow-apply', 'let the agent apply its draft, once the checks pass')
      .option('--allow-old-failures', 'apply and ship despite failures that were there before'),
  ).action(serveMcp);

async function serveMcp(flags: McpServeFlags): Promise<void> {
  // Standard output is the protocol's alone, whatever a library chooses to log.
  globalThis.console = new Console(process.stderr);
  const { openToolset } = await import('../../protocols/mcp/toolset.ts');
  const openSetup = (folder: string): Promise<Setup> => openHere(flagsFrom(flags), folder);
  const toolset = openToolset({ ...flags, cwd: process.cwd(), openSetup, log: warn });
  try {
    await (flags.http === undefined ? serveStdio(toolset) : serveHttp(toolset, flags));
  } finally {
    await toolset.close();
  }
  if (interruption.aborted) process.exitCode = ExitCode.interrupted;
}

async function serveStdio(toolset: OpenToolset): Promise<void> {
  if (process.stdin.isTTY) warn('This command is for an MCP client to start. Ctrl-D ends it.');
  const { serveOnPipes } = await import('../../protocols/mcp/stdio.ts');
  const pipes = { input: process.stdin, output: process.stdout };
  await serveOnPipes(toolset, { ...pipes, log: warn, signal: interruption });
}

async function serveHttp(toolset: OpenToolset, flags: McpServeFlags): Promise<void> {
  const given = process.env.HAMSTER_MCP_TOKEN?.trim() || undefined;
  if (given !== undefined && (given.length < SHORTEST_TOKEN || /[^!-~]/.test(given))) {
    throw new UsageError(
      `HAMSTER_MCP_TOKEN must be ${SHORTEST_TOKEN} or more ASCII characters, with no spaces.`,
      'Unset it, and Hamster makes one.',
    );
  }
  const token = given ?? randomBytes(24).toString('base64url');
  // A person starts the HTTP server, so a wrong folder or setting is reported now, not at the first call.
  if (!toolset.hasProject) {
    const hint = "Start it in a project's folder, or name one with --project.";
    throw new UsageError(`${process.cwd()} is no project.`, hint);
  }
  const { project } = await toolset.open();

  const { listenOnLoopback } = await import('../../protocols/mcp/http.ts');
  const listener = await listenOnLoopback(toolset, {
    port: typeof flags.http === 'number' ? flags.http : 0,
    token,
  });
  print(`Serving ${project.root} at ${listener.url}`);
  print(`Authorization: Bearer ${given ? '$HAMSTER_MCP_TOKEN' : token}`);
  if (!interruption.aborted) await once(interruption, 'abort');
  await listener.close();
}
