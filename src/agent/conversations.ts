import fs from 'node:fs';
import { basename, join } from 'node:path';
import type { Project } from '../draft/project.ts';
import { UsageError, unlessMissing } from '../platform/errors.ts';
import { RecordLog } from '../platform/record-log.ts';
import {
  Conversation,
  conversationFile,
  conversationsFolder,
  newConversationId,
} from './conversation.ts';
import { type ConversationRecord, conversationSchemas } from './conversation-records.ts';

export interface StoredConversation {
  id: string;
  updatedAt: number;
}

/** The latest first. None is opened, so the list is quick however long they are. */
export function listConversations(project: Pick<Project, 'folder'>): StoredConversation[] {
  const folder = conversationsFolder(project);
  return (unlessMissing(() => fs.readdirSync(folder)) ?? [])
    .filter((name) => name.endsWith('.jsonl'))
    .flatMap((name) => {
      // Another process removes its attempts' conversations as they end.
      const stats = unlessMissing(() => fs.statSync(join(folder, name)));
      return stats ? { id: basename(name, '.jsonl'), updatedAt: stats.mtimeMs } : [];
    })
    .sort((a, b) => b.updatedAt - a.updatedAt);
}

export function latestConversation(project: Project): Conversation {
  const [latest] = listConversations(project);
  if (latest) return new Conversation(project, latest.id);
  throw new UsageError('This project has no conversation yet.', 'Start one without --continue.');
}

export interface ConversationFork {
  conversation: Conversation;
  /** What has been added to the fork since it was made. */
  newRecords(): ConversationRecord[];
}

/** A new conversation that begins as a copy. The caller holds the original's lock. */
export function forkConversation(project: Project, original: Conversation): ConversationFork {
  const id = newConversationId();
  const copied = readRecords(project, original.id);
  RecordLog.create(conversationFile(project, id), { format: 1, createdAt: Date.now() }, copied);
  return {
    conversation: new Conversation(project, id),
    newRecords: () => readRecords(project, id).slice(copied.length),
  };
}

export function removeConversation(project: Project, { id }: Conversation): void {
  fs.rmSync(conversationFile(project, id), { force: true });
}

function readRecords(project: Project, id: string): ConversationRecord[] {
  const file = conversationFile(project, id);
  return fs.existsSync(file) ? new RecordLog(file, conversationSchemas).readNew() : [];
}
