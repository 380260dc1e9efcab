/** Tries each MCP server, and says how it stands. */

import { describeError } from '../../platform/errors.ts';
import { printableLine } from '../../platform/printable.ts';
import { count, listSome } from '../../platform/wording.ts';
import type { KnownServer } from '../../tools/mcp/known-servers.ts';
import { LoginNeededError } from '../../tools/mcp/login-needed.ts';
import type { Server } from '../../tools/mcp/server.ts';
import type { ServerEntry } from '../../tools/mcp/server-entry.ts';
import { targetOf } from '../../tools/mcp/server-entry.ts';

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

export async function statusOf(server: Server, signal: AbortSignal): Promise<ServerStatus> {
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

export function describeStatuses(statuses: readonly ServerStatus[]): string {
  return statuses.map(describeStatus).join('\n') || NONE;
}

function describeStatus({ name, scope, target, status, tools, error }: ServerStatus): string {
  const state = status === 'ready' ? count(tools.length, 'tool') : status.replace('-', ' ');
  const details = [printableLine(target), listSome(tools, 6), ...(error?.split('\n') ?? [])];
  const heading = `${name}: ${state} (${SCOPES[scope]})`;
  return [heading, ...details.filter(Boolean)].join('\n  ');
}
