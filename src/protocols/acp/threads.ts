/**
 * The editor's open threads, and its history: the project's stored conversations, including those
 * begun in a terminal.
 */

import fs from 'node:fs';
import { isAbsolute } from 'node:path';
import { type ListSessionsResponse, type McpServer, RequestError } from '@agentclientprotocol/sdk';
import { connectIfAble } from '../../agent/connect.ts';
import { Conversation, listConversations } from '../../agent/conversation.ts';
import type { Project } from '../../draft/project.ts';
import { UsageError } from '../../platform/errors.ts';
import { headline } from '../../platform/wording.ts';
import type { ServerEntry } from '../../tools/mcp/server-entry.ts';
import { isTooBroad, type Setup } from '../../workspace/setup.ts';
import type { ConnectedEditor } from './channel.ts';
import { keyRequired } from './sign-in.ts';
import { Thread, titleOf } from './thread.ts';

export type OpenSetup = (cwd: string) => Promise<Setup>;

interface ThreadRequest {
  cwd: string;
  mcpServers?: McpServer[];
}

/** The threads that the editor has open, in any number of projects. */
export class Threads {
  private readonly openSetup: OpenSetup;
  private readonly open = new Map<string, Thread>();
  private readonly closing = new Set<Promise<void>>();

  constructor(openSetup: OpenSetup) {
    this.openSetup = openSetup;
  }

  find(id: string): Thread | undefined {
    return this.open.get(id);
  }

  get(id: string): Thread {
    const thread = this.open.get(id);
    if (!thread) throw RequestError.sessionNotFound(id);
    return thread;
  }

  async setupIn(cwd: string): Promise<Setup> {
    const shown = headline(cwd, 200);
    if (!isAbsolute(cwd)) throw new UsageError(`cwd must be an absolute path, not "${shown}".`);
    if (!fs.existsSync(cwd) || !fs.statSync(cwd).isDirectory()) {
      throw new UsageError(`There is no folder ${shown}.`);
    }
    return this.openSetup(cwd);
  }

  /** Each new thread has a draft of its own. */
  async create(
    editor: ConnectedEditor,
    request: ThreadRequest,
    signal: AbortSignal,
  ): Promise<Thread> {
    const setup = await this.setupIn(request.cwd);
    const { project } = setup;
    if (isTooBroad(project.root)) {
      const message = `${project.root} holds your whole home folder, and all of it would be the project.`;
      throw new UsageError(message, "Open a project's folder in the editor.");
    }
    if (!(await connectIfAble(setup))) throw await keyRequired(setup);
    signal.throwIfAborted();
    return this.add(editor, request, setup, new Conversation(project));
  }

  /** A thread that is open already stays as it is. */
  async reopen(
    editor: ConnectedEditor,
    request: ThreadRequest & { sessionId: string },
    signal: AbortSignal,
  ): Promise<Thread> {
    const { sessionId, cwd } = request;
    const setup = await this.setupIn(cwd);
    await Promise.allSettled(this.closing);
    signal.throwIfAborted();
    const open = this.open.get(sessionId);
    if (!open) return this.add(editor, request, setup, findConversation(setup.project, sessionId));
    if (open.root !== setup.project.root) throw RequestError.sessionNotFound(sessionId);
    return open;
  }

  close(id: string): Promise<void> {
    const closed = this.get(id)
      .close()
      .finally(() => this.closing.delete(closed));
    this.open.delete(id);
    this.closing.add(closed);
    return closed;
  }

  /** Every thread is closed before a failure is thrown, so that no commands are left running. */
  async closeAll(): Promise<void> {
    const closings = [...this.closing, ...[...this.open.keys()].map((id) => this.close(id))];
    await Promise.allSettled(closings);
    await Promise.all(closings);
  }

  private add(
    editor: ConnectedEditor,
    request: ThreadRequest,
    setup: Setup,
    conversation: Conversation,
  ): Thread {
    const { cwd, mcpServers = [] } = request;
    const source = {
      openSetup: (): Promise<Setup> => this.openSetup(cwd),
      connect: connectIfAble,
      mcpServers: mcpServers.map(toServerEntry),
    };
    const thread = new Thread({ editor, cwd, setup, conversation, source });
    this.open.set(thread.id, thread);
    return thread;
  }
}

/** One of the editor's MCP servers, in the form of Hamster's own. */
function toServerEntry(server: McpServer): ServerEntry {
  const { name } = server;
  if ('command' in server) {
    const { command, args, env } = server;
    return { name, type: 'stdio', command, args, env: toRecord(env) };
  }
  return { name, type: server.type, url: server.url, headers: toRecord(server.headers) };
}

function toRecord(pairs: { name: string; value: string }[]): Record<string, string> {
  return Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
}

/** Pages are small, since each conversation is read in full to find its first message. */
const PAGE_SIZE = 30;

/** Only a listed id is accepted, so that an id cannot name another file. */
function findConversation(project: Project, id: string): Conversation {
  const isStored = listConversations(project).some((stored) => stored.id === id);
  if (!isStored) throw RequestError.sessionNotFound(id);
  return new Conversation(project, id);
}

export function listThreads(project: Project, cwd: string, cursor: string): ListSessionsResponse {
  if (!/^\d+$/.test(cursor)) throw new UsageError('That cursor is not one that Hamster gave.');
  const stored = listConversations(project);
  const start = Number(cursor);
  const end = start + PAGE_SIZE;
  const sessions = stored.slice(start, end).map(({ id, updatedAt }) => ({
    sessionId: id,
    cwd,
    title: storedTitle(project, id),
    updatedAt: new Date(updatedAt).toISOString(),
  }));
  return { sessions, nextCursor: end < stored.length ? String(end) : undefined };
}

/** One damaged conversation does not hide the rest. Loading it tells what is wrong. */
function storedTitle(project: Project, id: string): string | undefined {
  try {
    return titleOf(new Conversation(project, id));
  } catch {
    return `Conversation ${id}, which cannot be read`;
  }
}
