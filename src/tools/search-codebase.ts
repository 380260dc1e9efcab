import * as z from 'zod';
import type { Relation } from '../lsp/client.ts';
import { wordPattern } from '../lsp/look-up.ts';
import { count } from '../platform/wording.ts';
import { consentThrough } from './call-tool.ts';
import { findText, type Hit, listFiles, MAX_HITS } from './files/search.ts';
import {
  defineTool,
  flag,
  type Permit,
  type ToolContext,
  type ToolResult,
  wholeNumber,
} from './tool.ts';

const MAX_SHOWN_HITS = 100;
const MAX_SHOWN_FILES = 300;
const MAX_QUERY_CHARACTERS = 10_000;
const MAX_LINE_CHARACTERS = 240;

const parameters = z.object({
  query: z.string().refine(({ length }) => length <= MAX_QUERY_CHARACTERS, 'too long'),
  regex: flag.optional(),
  glob: z.string().optional().describe('e.g. src/**/*.ts'),
  find: z
    .enum(['definition', 'references'])
    .optional()
    .describe('of the symbol named query, as used in glob (at line)'),
  line: wholeNumber.optional(),
});

type SearchArgs = z.infer<typeof parameters>;

export const searchCodebase = defineTool({
  name: 'search_codebase',
  description:
    'Search file contents for literal text, or a regex. An all-lowercase query ignores case. ' +
    'An empty query lists the files that match glob.',
  parameters,
  onlyReads: true,
  subject({ query, glob, find }) {
    const what = find ? `${find} of ${query}` : query;
    return what && glob ? `${what} in ${glob}` : what || glob || '*';
  },
  prepare: (args, context) => ({
    needs: [{ kind: 'read', subject: `a search for ${args.query || args.glob || 'all files'}` }],
    run: (permit) => search(args, context, permit),
  }),
});

async function search(args: SearchArgs, context: ToolContext, permit: Permit): Promise<ToolResult> {
  const { workspace, signal } = context;
  if (args.query === '') return showFiles(await listFiles(workspace, { glob: args.glob, signal }));
  if (args.find) return findSymbol(args.find, args, context, permit);
  return showHits(await findText(workspace, { ...args, signal }));
}

async function findSymbol(
  relation: Relation,
  { query, glob, line }: SearchArgs,
  { workspace, signal }: ToolContext,
  permit: Permit,
): Promise<ToolResult> {
  const name = query.trim();
  const hits = await findText(workspace, { query: wordPattern(name), regex: true, glob, signal });
  const mentions = hits.filter((hit) => !line || hit.line === line);
  if (mentions.length === 0) return showHits([]);

  const request = { relation, name, mentions };
  const located = await workspace.languages.lookUp(request, consentThrough(permit, signal));
  if (!located) {
    return { text: `No symbol ${name} is known there. Search for the text.`, outcome: 'no symbol' };
  }
  const { from, lines } = located;
  const { text, outcome } = showHits(
    lines.map((found) => ({
      ...found,
      text: workspace.sandbox.secrets.mask.apply(found.text, 0, MAX_LINE_CHARACTERS).trimEnd(),
    })),
  );
  return {
    text: `[${relation} of ${name}, as used at ${from.path}:${from.line}]\n${text}`,
    outcome,
  };
}

function showFiles(paths: string[]): ToolResult {
  const lines = paths.slice(0, MAX_SHOWN_FILES);
  if (paths.length > lines.length) lines.push(`[${paths.length} files in all; narrow the glob]`);
  return { text: lines.join('\n') || 'No files match.', outcome: count(paths.length, 'file') };
}

function showHits(hits: Hit[]): ToolResult {
  const total =
    count(hits.length, 'match', 'matches') + (hits.length === MAX_HITS ? ' or more' : '');
  const lines = hits
    .slice(0, MAX_SHOWN_HITS)
    .map(({ path, line, text }) => `${path}:${line}:${text}`);
  if (hits.length > lines.length) lines.push(`[${total}; narrow the query or add a glob]`);
  return { text: lines.join('\n') || 'No matches.', outcome: total };
}
