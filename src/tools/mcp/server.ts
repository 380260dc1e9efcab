import { addAbortListener } from 'node:events';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import type { CallToolResult } from '@modelcontextprotocol/client';
import type { AuthContext } from '../../auth/auth-context.ts';
import { HamsterError, UsageError } from '../../platform/errors.ts';
import { count, headline, listSome } from '../../platform/wording.ts';
import type { McpCall, McpConnection } from './connection.ts';
import { type ServerEntry, withVariables } from './server-entry.ts';
import type { KnownServer } from './server-files.ts';
import {
  recallTools,
  rememberTools,
  type ServerTool,
  type ToolList,
  toolListFile,
} from './tool-list.ts';

export interface McpContext extends AuthContext {
  projectRoot: string;
}

/** One MCP server. It starts when it is first needed, and again when it is needed after a failure. */
export class McpServer {
  readonly name: string;
  readonly known: KnownServer;

  private readonly context: McpContext;
  private readonly listFile: string;
  private connection: McpConnection | undefined;
  private starting: Promise<McpConnection> | undefined;
  private isClosed = false;

  constructor(known: KnownServer, context: McpContext) {
    this.name = known.entry.name;
    this.known = known;
    this.context = context;
    this.listFile = toolListFile(context.folders.state, [known.entry, this.usualFolder]);
  }

  /** With its variables filled in. Those of a session come from a program, and are meant as given. */
  get entry(): ServerEntry {
    const { entry, scope } = this.known;
    const { env = process.env, projectRoot } = this.context;
    if (scope === 'session') return entry;
    return withVariables(entry, { ...env, workspaceFolder: projectRoot });
  }

  /** What it offered last, in this Hamster or another. It starts nothing. */
  recall(): ToolList | undefined {
    return recallTools(this.listFile);
  }

  /** Names the tools of its last list that are beyond repair, for the user. */
  describeLeftOut(): string | undefined {
    const leftOut = this.recall()?.leftOut ?? [];
    if (leftOut.length === 0) return undefined;
    const text = `Hamster cannot use ${count(leftOut.length, 'tool')} of the MCP server ${this.name}`;
    return `${text}: ${listSome(leftOut, 10)}.`;
  }

  /** Asks the server itself. */
  async listTools(signal?: AbortSignal): Promise<ServerTool[]> {
    // The attempt is stored first, so that a server that never answers delays only one conversation.
    rememberTools(this.listFile, this.recall() ?? {});
    const listing = this.connect().then((connection) => this.learn(connection));
    return unlessAborted(listing, signal);
  }

  async call(call: McpCall): Promise<CallToolResult> {
    for (let tries = 0; tries < 2; tries++) {
      const isNew = !this.connection?.isOpen;
      const connection = await unlessAborted(this.connect(), call.signal);
      if (isNew) await unlessAborted(this.learn(connection), call.signal);
      const result = await connection.call(call);
      if (result !== 'forgotten') return result;
    }
    throw new HamsterError(`The MCP server ${this.name} forgets each connection at once.`);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.connection?.close();
  }

  /**
   * A server for all projects starts outside them. In one, `npx` or `python -m` would run that
   * project's code in place of the server's, though nobody has trusted it.
   */
  private get usualFolder(): string {
    return this.known.scope === 'global' ? homedir() : this.context.projectRoot;
  }

  private async learn(connection: McpConnection): Promise<ServerTool[]> {
    const offered = await connection.listTools();
    rememberTools(this.listFile, offered);
    return offered.tools;
  }

  private async connect(): Promise<McpConnection> {
    if (!this.starting && this.connection?.isOpen) return this.connection;
    this.starting ??= this.start().finally(() => {
      this.starting = undefined;
    });
    return this.starting;
  }

  private async start(): Promise<McpConnection> {
    const { entry, context, known } = this;
    if (known.hold) throw new HamsterError(`The MCP server ${this.name} is ${known.hold}.`);
    const [{ McpConnection }] = await Promise.all([
      import('./connection.ts'),
      this.connection?.close(),
    ]);
    if (this.isClosed) throw new HamsterError(`The MCP server ${this.name} was stopped.`);

    const chosen = entry.type === 'stdio' && entry.cwd;
    const folder = chosen ? resolve(context.projectRoot, chosen) : this.usualFolder;
    const connection = new McpConnection(entry, folder, context);
    this.connection = connection;
    await connection.open();
    return connection;
  }
}

export function serverNamed(servers: readonly McpServer[], name: string): McpServer {
  const server =
    servers.find((each) => each.name === name) ??
    servers.find((each) => each.name.toLowerCase() === name.toLowerCase());
  if (server) return server;
  const names = servers.map((each) => each.name);
  const hint = names.length > 0 ? `The servers are ${listSome(names, 30)}.` : 'None is set up.';
  throw new UsageError(`There is no MCP server "${headline(name)}".`, hint);
}

/** Stops waiting for `work`, which goes on: a start that was interrupted serves the next call. */
function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const listening = addAbortListener(signal, () => reject(signal.reason));
    work.then(resolve, reject).finally(() => listening[Symbol.dispose]());
  });
}
