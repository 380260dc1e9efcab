import { headline } from '../../platform/wording.ts';
import type { PreparedCall, ToolContext } from '../tool.ts';
import { toToolResult } from './result.ts';
import type { Server } from './server.ts';
import { maskFor } from './server-entry.ts';

type Arguments = Record<string, unknown>;

export function subjectOfCall(server: string, tool: string, args: Arguments): string {
  const given = Object.keys(args).length > 0 ? ` ${JSON.stringify(args)}` : '';
  return `${server} ${tool}${given}`;
}

/** Every call asks, whatever the server claims about the tool: nothing can check such a claim. */
export function prepareCall(
  server: Server,
  tool: string,
  args: Arguments,
  { signal, onOutput, workspace }: ToolContext,
): PreparedCall {
  const onProgress = (text: string): void => onOutput(`${headline(text, 200)}\n`);
  return {
    needs: [{ kind: 'mcp', server: server.name, tool, args }],
    async run() {
      const result = await server.call({ tool, args, signal, onProgress });
      const mask = maskFor(server.entry);
      return toToolResult(result, (text) => workspace.sandbox.secrets.mask.apply(mask.apply(text)));
    },
  };
}
