import { relative } from 'node:path';
import * as z from 'zod';
import { MAX_TEXT_BYTES } from '../../draft/text.ts';
import type { Mask } from '../../sandbox/doors/mask.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { ripgrep } from './ripgrep.ts';
import { type Scope, scopeOf } from './scope.ts';

export interface Search {
  query: string;
  regex?: boolean | undefined;
  glob?: string | undefined;
  signal?: AbortSignal;
}

export interface Hit {
  path: string;
  line: number;
  text: string;
}

/** The search stops once it has this many. */
export const MAX_HITS = 2000;
const EXCERPT_BYTES = 240;
/** Read on either side of an excerpt, so that the mask can know a secret that it cuts. */
const MASK_MARGIN_BYTES = 4096;
const BLOBS_PER_RUN = 200;

const data = z.object({ text: z.string().optional(), bytes: z.string().optional() });
const matchRecord = z.object({
  data: z.object({
    path: data,
    lines: data,
    line_number: z.number(),
    submatches: z.array(z.unknown()),
  }),
});
const submatch = z.object({ start: z.number() });

/** The lines of project + draft that match, in path order. */
export async function findText(workspace: Workspace, search: Search): Promise<Hit[]> {
  const hits: Hit[] = [];
  for await (const hit of allHits(workspace, scopeOf(workspace, search.glob), search)) {
    if (hits.push(hit) === MAX_HITS) break;
  }
  return hits.sort((a, b) => (a.path === b.path ? a.line - b.line : a.path < b.path ? -1 : 1));
}

async function* allHits(workspace: Workspace, scope: Scope, search: Search): AsyncGenerator<Hit> {
  const { root, blobs } = workspace.draft.project;
  const { mask } = workspace.sandbox.secrets;
  const pathsByBlob = new Map<string, string[]>();
  for (const [path, { hash }] of scope.pending) {
    const blob = relative(blobs.folder, blobs.fileOf(hash));
    const paths = pathsByBlob.get(blob) ?? [];
    pathsByBlob.set(blob, paths);
    paths.push(path);
  }

  const names = [...pathsByBlob.keys()];
  for (let start = 0; start < names.length; start += BLOBS_PER_RUN) {
    const batch = names.slice(start, start + BLOBS_PER_RUN);
    for await (const hit of hitsIn(blobs.folder, ['--', ...batch], search, mask)) {
      for (const path of pathsByBlob.get(hit.path) ?? []) yield { ...hit, path };
    }
  }

  const walk = [...scope.walk, `--max-filesize=${MAX_TEXT_BYTES}`, '--', '.'];
  for await (const hit of hitsIn(root, walk, search, mask)) {
    const path = scope.admit(hit.path);
    if (path !== undefined) yield { ...hit, path };
  }
}

async function* hitsIn(
  cwd: string,
  where: string[],
  search: Search,
  mask: Mask,
): AsyncGenerator<Hit> {
  const { query, regex, signal } = search;
  const style = [...(regex ? [] : ['--fixed-strings']), ...(query.includes('\n') ? ['-U'] : [])];
  const args = ['--json', '--smart-case', '--crlf', ...style, `--regexp=${query}`, ...where];

  for await (const record of ripgrep({ cwd, args, separator: '\n', signal })) {
    if (!record.startsWith('{"type":"match"')) continue;
    const {
      path,
      lines,
      line_number: line,
      submatches,
    } = matchRecord.parse(JSON.parse(record)).data;
    const bytes = lines.bytes ? Buffer.from(lines.bytes, 'base64') : Buffer.from(lines.text ?? '');
    if (path.text === undefined || bytes.includes(0)) continue;
    const start = submatch.safeParse(submatches[0]).data?.start ?? 0;
    yield { path: path.text, line, text: excerpt(bytes, start, mask) };
  }
}

/** A long line is cut to a window around the match. */
function excerpt(line: Buffer, matchStart: number, mask: Mask): string {
  const start = line.length > EXCERPT_BYTES ? Math.max(matchStart - EXCERPT_BYTES / 3, 0) : 0;
  const end = start + EXCERPT_BYTES;
  const before = line.toString('utf8', Math.max(start - MASK_MARGIN_BYTES, 0), start);
  const shown = line.toString('utf8', start, end);
  const around = before + shown + line.toString('utf8', end, end + MASK_MARGIN_BYTES);
  const text = mask.apply(around, before.length, before.length + shown.length).trimEnd();
  return `${start > 0 ? '…' : ''}${text}${end < line.length - 1 ? '…' : ''}`;
}
