import fs from 'node:fs';
import { isAbsolute } from 'node:path';
import { type McpServer, RequestError } from '@agentclientprotocol/sdk';
import { connectIfAble } from '../../agent/connect.ts';
import { Conversation } from '../../agent/conversation.ts';
import { UsageError } from '../../platform/errors.ts';
import { headline } from '../../platform/wording.ts';
import { isTooBroad, type Setup } from '../../workspace/setup.ts';
import type { Editor } from './channel.ts';
import { toServerEntry } from './mcp-servers.ts';
import { keyRequired } from './sign-in.ts';
import { findConversation } from './stored-threads.ts';
import { Thread } from './thread.ts';

export type OpenSetup = (cwd: string) => Promise<Setup>;

interface Request {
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
  async create(editor: Editor, request: Request, signal: AbortSignal): Promise<Thread> {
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
    editor: Editor,
    request: Request & { sessionId: string },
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

  /** One that fails to close does not keep the others' commands running. */
  async closeAll(): Promise<void> {
    const closings = [...this.closing, ...[...this.open.keys()].map((id) => this.close(id))];
    await Promise.allSettled(closings);
    await Promise.all(closings);
  }

  private add(editor: Editor, request: Request, setup: Setup, conversation: Conversation): Thread {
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
