/** The files that list MCP servers: where they are, how they are parsed, and how Hamster edits them. */

import { join } from 'node:path';
import * as z from 'zod';
import type { Folders } from '../../config/folders.ts';
import { privateSettingsFile } from '../../config/private-settings.ts';
import { rewriteSettingsFile } from '../../config/save-settings.ts';
import { parseSettingsText, readSettingsText, withValue } from '../../config/settings-file.ts';
import { isTrusted } from '../../config/trust.ts';
import { describeError, explain, HamsterError } from '../../platform/errors.ts';
import { withLock } from '../../platform/lock.ts';
import { printableLine } from '../../platform/printable.ts';
import { headline, listSome } from '../../platform/wording.ts';
import type { ServerEntry } from './server-entry.ts';

/** Weakest first. `shared` is the project's `.mcp.json`, and `private` the user's for this project. */
const FILE_SCOPES = ['global', 'shared', 'private'] as const;

export type FileScope = (typeof FILE_SCOPES)[number];

export interface ServerFilePlaces {
  folders: Folders;
  projectRoot: string;
}

export interface KnownServer {
  entry: ServerEntry;
  scope: FileScope | 'session';
  /** Why it must not be started. */
  hold?: 'untrusted' | 'disabled' | undefined;
}

export interface ServersInFile {
  file: string;
  content: string;
  servers: KnownServer[];
  problems: string[];
}

export function serverFileOf(scope: FileScope, { folders, projectRoot }: ServerFilePlaces): string {
  switch (scope) {
    case 'global':
      return join(folders.config, 'mcp.json');
    case 'shared':
      return join(projectRoot, '.mcp.json');
    case 'private':
      return privateSettingsFile(folders, projectRoot).replace(/json$/, 'mcp.json');
  }
}

/** A wrong entry costs that server, and a broken file its own servers. Neither stops Hamster. */
export function readServers(scope: FileScope, where: ServerFilePlaces): ServersInFile {
  const file = serverFileOf(scope, where);
  const found: ServersInFile = { file, content: '', servers: [], problems: [] };
  const attempt = (work: () => void): void => {
    try {
      work();
    } catch (error) {
      found.problems.push(describeError(error));
    }
  };
  attempt(() => {
    found.content = readSettingsText(file) ?? '';
    const { written } = parseServerTable(found.content, file);
    const awaitsTrust = scope === 'shared' && !isTrusted(where.folders, file, found.content);
    for (const [name, value] of Object.entries(written)) {
      attempt(() => {
        const { entry, isDisabled } = parseServer(name, value, file);
        const hold = isDisabled ? 'disabled' : awaitsTrust ? 'untrusted' : undefined;
        found.servers.push({ entry, scope, hold });
      });
    }
  });
  return found;
}

/** In order of name. Of two with one name, the more particular counts. */
export function findServers(
  where: ServerFilePlaces,
  forSession: readonly ServerEntry[] = [],
): { servers: KnownServer[]; problems: string[] } {
  const files = FILE_SCOPES.map((scope) => readServers(scope, where));
  const written = files.flatMap(({ servers }) => servers);
  const given = forSession.map((entry): KnownServer => ({ entry, scope: 'session' }));
  // A file that nobody has trusted must not even hide one of the user's own servers.
  const isHeldShared = ({ scope, hold }: KnownServer): boolean => scope === 'shared' && !!hold;
  const heldShared = written.filter(isHeldShared);
  const weakestFirst = [...heldShared, ...written.filter((each) => !isHeldShared(each)), ...given];
  const byName = new Map(weakestFirst.map((server) => [server.entry.name, server]));
  const servers = [...byName.values()].sort((a, b) => (a.entry.name < b.entry.name ? -1 : 1));

  const problems = files.flatMap((file) => file.problems);
  const waiting = namesAwaitingTrust(servers);
  if (waiting.length > 0) {
    const what = `Not using the MCP servers of ${serverFileOf('shared', where)}: ${listSome(waiting)}.`;
    problems.push(`${what} Read the file, then run \`hamster trust\`.`);
  }
  return { servers, problems };
}

export function namesAwaitingTrust(servers: readonly KnownServer[]): string[] {
  return servers.filter(({ hold }) => hold === 'untrusted').map(({ entry }) => entry.name);
}

const MAX_SERVERS_IN_FILE = 100;
const MAX_NAME_LENGTH = 64;
const SHAPE = 'It should look like { "mcpServers": { "name": { "command": "…", "args": [] } } }.';

const word = z.union([z.string(), z.number(), z.boolean()], 'expected text').transform(String);
const words = z.record(z.string(), word, 'expected names and values between { and }').default({});
const text = z.string('expected text').trim().min(1, 'it is empty').optional();

/** Names are in lower case here. Those of other programs, such as `autoApprove`, are passed over. */
const entrySchema = z.preprocess(
  inLowerCase,
  z.object(
    {
      type: text,
      command: text,
      args: z.array(word, 'expected a list between [ and ]').default([]),
      env: words,
      cwd: text,
      url: text,
      headers: words,
      oauth: z
        .preprocess(inLowerCase, z.object({ clientid: text, clientsecret: text, scope: text }))
        .optional(),
      disabled: z.boolean('expected true or false').default(false),
      enabled: z.boolean('expected true or false').default(true),
    },
    'expected { "command": … } or { "url": … }',
  ),
);

export interface WrittenServer {
  entry: ServerEntry;
  isDisabled: boolean;
}

export interface ServerTable {
  /** The name that the servers stand under, as the file spells it. */
  key: string;
  written: Record<string, unknown>;
}

/** Reads `.mcp.json`, in the forms that other agents and editors write it. */
function parseServerTable(content: string, file: string): ServerTable {
  const members = membersOf(content, file).filter(({ path }) => path[0] !== '$schema');
  if (members.length === 0) return { key: 'mcpServers', written: {} };

  const tables = members.filter(({ path }) => /^(mcp[-_ ]?)?servers$/i.test(path.join('.')));
  const [table, second] = tables;
  if (!table) throw new HamsterError(`${file} has no "mcpServers".`, { hint: SHAPE });
  if (second) {
    throw new HamsterError(`${second.place}: a second list of servers.`, { hint: 'Join the two.' });
  }
  const written = table.value ?? {};
  if (!isObject(written)) {
    throw new HamsterError(`${table.place}: servers go between { and }.`, { hint: SHAPE });
  }
  if (Object.keys(written).length > MAX_SERVERS_IN_FILE) {
    throw new HamsterError(`${file} has more than ${MAX_SERVERS_IN_FILE} servers.`, {
      hint: 'Remove some.',
    });
  }
  return { key: table.path.join('.'), written };
}

function parseServer(name: string, written: unknown, place: string): WrittenServer {
  const wrong = (problem: string): HamsterError =>
    new HamsterError(`${place}: the server "${printableLine(headline(name))}" ${problem}.`);
  if (name.trim() === '' || name.length > MAX_NAME_LENGTH || printableLine(name) !== name) {
    throw wrong(`needs a name of 1 to ${MAX_NAME_LENGTH} plain characters`);
  }
  const parsed = entrySchema.safeParse(written);
  if (!parsed.success) {
    const [{ path, message }] = parsed.error.issues as [z.core.$ZodIssue];
    throw wrong(`is wrong${path.length > 0 ? ` at "${path.join('.')}"` : ''}: ${message}`);
  }

  const { disabled, enabled } = parsed.data;
  return { entry: toEntry(name, parsed.data, wrong), isDisabled: disabled || !enabled };
}

function toEntry(
  name: string,
  written: z.infer<typeof entrySchema>,
  wrong: (problem: string) => HamsterError,
): ServerEntry {
  const { command, args, env, cwd, url, headers, oauth } = written;
  if (command && url) throw wrong('has both a "command" and a "url"');
  const named = written.type ?? (url ? 'http' : 'stdio');
  const type = named.toLowerCase().replace(/^streamable[-_ ]?/, '');
  if (type === 'stdio') {
    if (!command) throw wrong('needs a "command", or a "url" and the type "http"');
    return { name, type, command, args, env, cwd };
  }
  if (type !== 'http' && type !== 'sse') {
    throw wrong(`has the type "${headline(named)}", and not stdio, http or sse`);
  }
  if (!url) throw wrong('needs a "url"');
  const client = { clientId: oauth?.clientid, clientSecret: oauth?.clientsecret };
  const login = oauth && { ...client, scope: oauth.scope };
  return { name, type, url, headers, oauth: login };
}

function membersOf(content: string, file: string): ReturnType<typeof parseSettingsText> {
  try {
    return parseSettingsText(content, file);
  } catch (cause) {
    throw new HamsterError(explain(cause).message, { hint: SHAPE, cause });
  }
}

function inLowerCase(value: unknown): unknown {
  if (!isObject(value)) return value;
  const given = Object.entries(value).filter(([, member]) => member !== null);
  return Object.fromEntries(given.map(([name, member]) => [name.toLowerCase(), member]));
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Adds a server to one of the user's files, and keeps the rest of it as they wrote it. */
export function saveServer(file: string, { name, ...entry }: ServerEntry): Promise<void> {
  return rewrite(file, (content) => {
    const { key, written } = parseServerTable(content, file);
    if (Object.hasOwn(written, name)) {
      throw new HamsterError(`There is already an MCP server ${name}, in ${file}.`, {
        hint: `Choose another name, or run \`hamster mcp remove ${name}\` first.`,
      });
    }
    if (Object.keys(written).length >= MAX_SERVERS_IN_FILE) {
      throw new HamsterError(`${file} is full, with ${MAX_SERVERS_IN_FILE} servers.`, {
        hint: 'Remove one first.',
      });
    }
    return withValue(content, [key, name], entry);
  });
}

export function hasServer(file: string, name: string): boolean {
  return Object.hasOwn(parseServerTable(readSettingsText(file) ?? '', file).written, name);
}

export function removeServer(file: string, name: string): Promise<void> {
  return rewrite(file, (content) =>
    withValue(content, [parseServerTable(content, file).key, name], undefined),
  );
}

function rewrite(file: string, change: (content: string) => string): Promise<void> {
  return withLock(`${file}.lock`, { subject: 'The list of MCP servers' }, () => {
    rewriteSettingsFile(file, change);
  });
}
