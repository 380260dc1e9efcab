/** Two tools that stand in for any number: one finds a server's tool, and one calls it. */

import * as z from 'zod';
import { describeError } from '../../platform/errors.ts';
import { parseJson } from '../../platform/parse-json.ts';
import { count, headline } from '../../platform/wording.ts';
import { defineTool, type Tool, type ToolResult } from '../tool.ts';
import { type Catalogue, describeMatches } from './match-tools.ts';
import { prepareCall, subjectOfCall } from './prepare-call.ts';
import { UNTRUSTED } from './result.ts';
import { type Server, serverNamed } from './server.ts';

/** Some models send a nested object as a string of JSON. */
const toolArguments = z.preprocess(
  (value) => (typeof value === 'string' ? (parseJson(value) ?? value) : value),
  z.looseObject({}),
);

export function lookUpTools(servers: readonly Server[]): Tool[] {
  const names = servers.map(({ name }) => name).join(', ');
  const find = defineTool({
    name: 'find_mcp_tools',
    description: `Find tools of the user's MCP servers: ${names}. With query (keywords or a tool's name), gives the best matches and their arguments; without, lists names.`,
    parameters: z.object({ query: z.string().optional(), server: z.string().optional() }),
    onlyReads: true,
    subject: ({ query, server }) => [server, query].filter(Boolean).join(' '),
    prepare({ query = '', server }, { signal }) {
      const named = server ? [serverNamed(servers, server)] : undefined;
      const ask = (each: Server): Promise<Catalogue> => catalogueOf(each, !!named, signal);
      return {
        needs: [{ kind: 'read', subject: 'the tool lists of MCP servers' }],
        run: async () => report(await Promise.all((named ?? servers).map(ask)), query),
      };
    },
  });
  const call = defineTool({
    name: 'call_mcp_tool',
    description: 'Call a tool that find_mcp_tools gave. It acts outside the draft.',
    parameters: z.object({
      server: z.string(),
      tool: z.string(),
      arguments: toolArguments.optional(),
    }),
    onlyReads: false,
    subject: ({ server, tool, arguments: args = {} }) => subjectOfCall(server, tool, args),
    prepare: ({ server, tool, arguments: args = {} }, context) =>
      prepareCall(serverNamed(servers, server), tool, args, context),
  });
  return [find, call];
}

/** A search of all servers starts only those whose tools are unknown. */
async function catalogueOf(
  server: Server,
  afresh: boolean,
  signal: AbortSignal,
): Promise<Catalogue> {
  try {
    const recalled = afresh ? undefined : server.recall()?.tools;
    return { server: server.name, tools: recalled ?? (await server.listTools(signal)) };
  } catch (error) {
    signal.throwIfAborted();
    return { server: server.name, tools: [], problem: describeError(error) };
  }
}

function report(catalogues: Catalogue[], query: string): ToolResult {
  const problems = catalogues.flatMap(({ problem }) => problem ?? []);
  const [first] = problems;
  if (first && problems.length === catalogues.length) {
    return { text: `Error: ${problems.join('\n\n')}`, outcome: headline(first, 200), failed: true };
  }
  const working = catalogues.filter(({ problem }) => !problem);
  const { text, found } = describeMatches(working, query);
  return { text: [UNTRUSTED, text, ...problems].join('\n\n'), outcome: count(found, 'tool') };
}
