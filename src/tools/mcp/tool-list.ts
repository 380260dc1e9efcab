/** What each server offered when it last ran, so that it need not run until a tool is called. */

import { createHash } from 'node:crypto';
import { join } from 'node:path';
import * as z from 'zod';
import { replaceFile } from '../../platform/durable-file.ts';
import { HamsterError, isUnwritable } from '../../platform/errors.ts';
import { readStored } from '../../platform/stored-json.ts';

const toolSchema = z.object({
  name: z.string(),
  description: z.string(),
  inputSchema: z.record(z.string(), z.unknown()),
});

const listSchema = z.object({
  format: z.literal(1),
  /** When the server was last asked, whether or not it answered. */
  askedAt: z.number(),
  tools: z.array(toolSchema).optional(),
  leftOut: z.array(z.string()).optional(),
});

export type ServerTool = z.infer<typeof toolSchema>;
export type ToolList = z.infer<typeof listSchema>;

export interface OfferedTools {
  tools: ServerTool[];
  /** Each tool that is beyond repair, with the reason. */
  leftOut: string[];
}

/** `identity` is all that decides which server answers. */
export function toolListFile(stateFolder: string, identity: unknown): string {
  const id = createHash('sha256').update(JSON.stringify(identity)).digest('hex').slice(0, 32);
  return join(stateFolder, 'mcp-tools', `${id}.json`);
}

export function recallTools(file: string): ToolList | undefined {
  try {
    return readStored(file, listSchema);
  } catch (error) {
    // This is only a copy: for a damaged one, the server is asked again.
    if (error instanceof HamsterError) return undefined;
    throw error;
  }
}

export function rememberTools(
  file: string,
  { tools, leftOut }: Pick<ToolList, 'tools' | 'leftOut'>,
): void {
  const list: ToolList = { format: 1, askedAt: Date.now(), tools, leftOut };
  try {
    replaceFile(file, JSON.stringify(list));
  } catch (error) {
    if (!isUnwritable(error)) throw error;
  }
}
