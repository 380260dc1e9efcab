/** Changes the user's own lists of servers, and keeps the rest of each file as they wrote it. */

import { rewriteSettingsFile } from '../../config/save-settings.ts';
import { readSettingsText, withValue } from '../../config/settings-file.ts';
import { HamsterError } from '../../platform/errors.ts';
import { withLock } from '../../platform/lock.ts';
import type { ServerEntry } from './server-entry.ts';
import { MAX_SERVERS_IN_FILE, parseServerTable } from './server-file.ts';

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
