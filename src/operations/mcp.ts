/** The user's MCP servers: adding and removing one, and trying each to see how it stands. */

import { validateHeaderName, validateHeaderValue } from 'node:http';
import { describeError, explain, HamsterError, UsageError } from '../platform/errors.ts';
import { printableLine } from '../platform/printable.ts';
import { count, headline, listSome } from '../platform/wording.ts';
import { McpServer } from '../tools/mcp/server.ts';
import { LoginNeededError, type ServerEntry, targetOf } from '../tools/mcp/server-entry.ts';
import {
  type FileScope,
  hasServer,
  type KnownServer,
  readServers,
  removeServer,
  serverFileOf,
} from '../tools/mcp/server-files.ts';
import type { McpServers } from '../tools/mcp/servers.ts';
import type { Dialogue } from './dialogue.ts';

/** What `hamster mcp list --json` prints for a server. It holds no variable or header. */
export interface ServerStatus {
  name: string;
  scope: KnownServer['scope'];
  type: ServerEntry['type'];
  target: string;
  status: 'ready' | 'needs-login' | 'failed' | 'untrusted' | 'disabled';
  tools: string[];
  error: string | null;
}

const SCOPES: Record<KnownServer['scope'], string> = {
  global: 'all projects',
  shared: '.mcp.json',
  private: 'this project',
  session: 'this session',
};

const NONE = 'No MCP server is set up here. `hamster mcp add NAME -- COMMAND` adds one.';

export async function statusOf(server: McpServer, signal: AbortSignal): Promise<ServerStatus> {
  const { entry, scope, hold } = server.known;
  const facts = { name: entry.name, scope, type: entry.type, target: targetOf(entry) };
  if (hold) return { ...facts, status: hold, tools: [], error: null };
  try {
    const tools = (await server.listTools(signal)).map(({ name }) => name);
    return { ...facts, status: 'ready', tools, error: server.describeLeftOut() ?? null };
  } catch (error) {
    signal.throwIfAborted();
    const status = error instanceof LoginNeededError ? 'needs-login' : 'failed';
    return { ...facts, status, tools: [], error: describeError(error) };
  }
}

/** Removes the user's own server, this project's before a global one, and forgets its login. */
export async function removeMcpServer(
  servers: McpServers,
  { name, isGlobal }: { name: string; isGlobal?: boolean | undefined },
  { say }: Dialogue,
): Promise<void> {
  const { context, setup } = servers;
  const scopes: FileScope[] = isGlobal ? ['global'] : ['private', 'global'];
  const scope = scopes.find((each) => hasServer(serverFileOf(each, context), name));
  if (!scope) throw notRemovable(servers, name);

  const known = readServers(scope, context).servers.find(({ entry }) => entry.name === name);
  await removeServer(serverFileOf(scope, context), name);
  say(`Removed ${name} from ${scope === 'global' ? 'all your projects' : 'this project'}.`);
  if (!known || known.entry.type === 'stdio') return;
  const { forgetLogin } = await import('./mcp-login.ts');
  const outcome = await forgetLogin(new McpServer(known, context), setup).catch(
    (error) => `Any login to it is still stored. ${explain(error).message}`,
  );
  if (outcome) say(outcome);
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

export function describeStatuses(statuses: readonly ServerStatus[]): string {
  return statuses.map(describeStatus).join('\n') || NONE;
}

function describeStatus({ name, scope, target, status, tools, error }: ServerStatus): string {
  const state = status === 'ready' ? count(tools.length, 'tool') : status.replace('-', ' ');
  const details = [printableLine(target), listSome(tools, 6), ...(error?.split('\n') ?? [])];
  const heading = `${name}: ${state} (${SCOPES[scope]})`;
  return [heading, ...details.filter(Boolean)].join('\n  ');
}

export interface ServerFlags {
  transport?: ServerEntry['type'];
  env?: string[];
  header?: string[];
  clientId?: string;
}

const ADDRESS = /^[a-z][\w+.-]*:\/\//i;

/** Turns the words of `hamster mcp add` into a server. */
export function typedServer(name: string, words: string[], flags: ServerFlags): ServerEntry {
  if (!/^\w[\w.-]{0,63}$/.test(name)) {
    const hint = 'A name comes first, and has up to 64 letters, digits, dots, _ and -.';
    throw new UsageError(`"${headline(name)}" cannot be a server's name.`, hint);
  }
  const [first = '', ...args] = words;
  const { env = [], header = [], clientId } = flags;
  const type = flags.transport ?? (ADDRESS.test(first) ? 'http' : 'stdio');
  if (first.trim() === '') throw new UsageError('The command or address is empty.');

  if (type === 'stdio') {
    if (header.length > 0 || clientId) {
      throw new UsageError(
        '--header and --client-id are for an address.',
        'A program takes --env.',
      );
    }
    return { name, type, command: first, args, env: Object.fromEntries(env.map(toVariable)) };
  }
  if (env.length > 0) throw new UsageError('--env is for a program.', 'An address takes --header.');
  const isAddress = /^https?:\/\//i.test(first) && (URL.canParse(first) || first.includes('${'));
  if (!isAddress || args.length > 0) throw new UsageError('Give one http(s) address.');
  const headers = Object.fromEntries(header.map(toHeader));
  return { name, type, url: first, headers, oauth: clientId ? { clientId } : undefined };
}

/** These errors do not repeat what was typed, which may be a key. */
function toVariable(typed: string): [string, string] {
  const [, name, value = ''] = /^([A-Za-z_]\w*)=(.*)$/s.exec(typed) ?? [];
  if (!name) throw new UsageError('--env takes NAME=value.');
  return [name, value];
}

function toHeader(typed: string): [string, string] {
  const [, name = '', value = ''] = /^([^:]*):(.*)$/s.exec(typed)?.map((part) => part.trim()) ?? [];
  try {
    validateHeaderName(name);
    validateHeaderValue(name, value);
  } catch {
    throw new UsageError('--header takes "Name: value", on one line.');
  }
  return [name, value];
}
