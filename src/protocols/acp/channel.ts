/**
 * Sends updates to one of the editor's threads. Editors render all text as Markdown, so what
 * Hamster, a file or a command says is escaped here.
 */

import { randomUUID } from 'node:crypto';
import type {
  AgentContext,
  ClientCapabilities,
  ContentBlock,
  SessionUpdate,
} from '@agentclientprotocol/sdk';
import { methods } from '@agentclientprotocol/sdk';
import { printable } from '../../platform/printable.ts';

export interface ConnectedEditor {
  client: AgentContext;
  capabilities: ClientCapabilities;
}

type ChunkKind = 'user_message_chunk' | 'agent_message_chunk' | 'agent_thought_chunk';

/** The SDK writes updates in the order of the calls, so they need not be awaited. */
export class ThreadChannel {
  readonly editor: ConnectedEditor;
  readonly sessionId: string;

  private readonly said = new Set<string>();
  private message: { kind: ChunkKind; id: string } | undefined;
  private readonly kindsSent = new Set<ChunkKind>();

  constructor(editor: ConnectedEditor, sessionId: string) {
    this.editor = editor;
    this.sessionId = sessionId;
  }

  update(update: SessionUpdate): void {
    const { sessionId } = this;
    // It fails only when the editor has gone, and the closing connection then ends the work.
    this.editor.client.notify(methods.client.session.update, { sessionId, update }).catch(() => {});
  }

  /** Adds to the open message, or begins one. */
  stream(kind: ChunkKind, content: ContentBlock): void {
    const isNew = this.message?.kind !== kind;
    const id = isNew || !this.message ? randomUUID() : this.message.id;
    this.message = { kind, id };
    // An editor that ignores message ids would run two messages together.
    const needsGap = isNew && this.kindsSent.has(kind) && content.type === 'text';
    this.kindsSent.add(kind);
    const spaced = needsGap ? { ...content, text: `\n\n${content.text}` } : content;
    this.update({ sessionUpdate: kind, messageId: id, content: spaced });
  }

  /** The user has spoken, so what comes next needs no gap before it. */
  beginReply(): void {
    this.endMessage();
    this.kindsSent.clear();
  }

  /** Ends the open message. Returns whether there was one. */
  endMessage(): boolean {
    const wasOpen = this.message !== undefined;
    this.message = undefined;
    return wasOpen;
  }

  /** Hamster's own words, as a message of their own. */
  say(text: string): void {
    this.endMessage();
    this.stream('agent_message_chunk', { type: 'text', text: asMarkdown(text) });
    this.endMessage();
  }

  sayOnce(text: string): void {
    if (!this.said.has(text)) this.say(text);
    this.said.add(text);
  }
}

/** Signs that can start markup anywhere. An underscore within a word cannot. */
const INLINE_SIGNS = /[\\`*[<&~|]|(?<![\p{L}\d])_/gu;
/** Signs that can start a heading, quote or list. The last character is the one to escape. */
const BLOCK_START = /^(\d*)((?<=\d)[.)](?= |$)|(?<!\d)[#>+=-])/gm;
const HAS_COLUMNS = /^ |\t| {2}/m;

/** Prose can wrap. A report whose spacing matters becomes a code block. */
export function asMarkdown(text: string): string {
  const plain = printable(text);
  if (HAS_COLUMNS.test(plain)) return codeBlock(plain);
  const escaped = plain.replace(INLINE_SIGNS, '\\$&').replace(BLOCK_START, '$1\\$2');
  return escaped.replaceAll('\n', '  \n');
}

/** `text` between fences that nothing in it can close. */
export function fenced(text: string): string {
  const runs = text.match(/`+/g) ?? [];
  const fence = '`'.repeat(runs.reduce((most, { length }) => Math.max(most, length), 2) + 1);
  return `${fence}\n${text.replace(/\n$/, '')}\n${fence}`;
}

export function codeBlock(text: string): string {
  return fenced(printable(text));
}
