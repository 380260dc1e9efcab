/** Searches and lists the files of a draft: the project's, with the pending changes over them. */

import { relative } from 'node:path';
import picomatch from 'picomatch';
import * as z from 'zod';
import type { FileEntry } from '../../draft/entry.ts';
import { isGitPath } from '../../draft/paths.ts';
import { MAX_TEXT_BYTES } from '../../draft/text.ts';
import type { Mask } from '../../platform/secrets/mask.ts';
import { BUILT_IN_IGNORES } from '../../sandbox/index.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { isHidden } from './locate.ts';
import { ripgrep } from './ripgrep.ts';

export interface TextSearch {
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
export async function findText(workspace: Workspace, search: TextSearch): Promise<Hit[]> {
  const hits: Hit[] = [];
  for await (const hit of allHits(workspace, scopeOf(workspace, search.glob), search)) {
    if (hits.push(hit) === MAX_HITS) break;
  }
  return hits.sort((a, b) => (a.path === b.path ? a.line - b.line : a.path < b.path ? -1 : 1));
}

async function* allHits(
  workspace: Workspace,
  scope: SearchScope,
  search: TextSearch,
): AsyncGenerator<Hit> {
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
  search: TextSearch,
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

/** The files of project + draft that no ignore file covers, in path order. */
export async function listFiles(
  workspace: Workspace,
  { glob, signal }: { glob?: string | undefined; signal?: AbortSignal } = {},
): Promise<string[]> {
  const scope = scopeOf(workspace, glob);
  const cwd = workspace.draft.project.root;
  const args = [...scope.walk, '--files', '--null', '--', '.'];
  const paths = [...scope.pending.keys()];
  for await (const printed of ripgrep({ cwd, args, separator: '\0', signal })) {
    const path = scope.admit(printed);
    if (path !== undefined) paths.push(path);
  }
  return paths.sort();
}

/** The files that a search covers: the project less the changed paths, plus the changed files. */
export interface SearchScope {
  /** Ripgrep's arguments for walking the project. */
  walk: string[];
  /** A path that the walk printed, as a project path; undefined if it is out of scope. */
  admit(printed: string): string | undefined;
  pending: Map<string, FileEntry>;
}

function scopeOf(workspace: Workspace, glob: string | undefined): SearchScope {
  const { project, changes } = workspace.draft;
  project.checkInPlace();
  const matchesGlob = globMatcher(glob);
  const isWanted = (path: string): boolean =>
    matchesGlob(path) && !isGitPath(path) && !isHidden(workspace, path);

  const pending = new Map<string, FileEntry>();
  for (const [path, { current }] of changes) {
    if (current.kind === 'file' && isWanted(path)) pending.set(path, current);
  }

  const skipped = project.stat('.git') ? ['.git'] : ['.git', ...BUILT_IN_IGNORES];
  const excluded = skipped.map((pattern) => `--glob=!${pattern}`);
  return {
    walk: ['--hidden', '--no-require-git', '--path-separator=/', ...excluded, ...byExtension(glob)],
    admit(printed) {
      const path = printed.replace(/^\.\//, '');
      return isWanted(path) && !changes.has(path) ? path : undefined;
    },
    pending,
  };
}

/** As in `.gitignore`: without a slash it matches at any depth, and a folder covers its files. */
function globMatcher(glob: string | undefined): (path: string) => boolean {
  if (!glob) return () => true;
  if (glob.startsWith('!')) {
    const isExcluded = globMatcher(glob.slice(1));
    return (path) => !isExcluded(path);
  }
  const bare = glob.replace(/\/+$/, '');
  const rooted = bare.includes('/') ? bare.replace(/^\.?\//, '') : `**/${bare}`;
  return bare === '.' || bare === ''
    ? () => true
    : picomatch([rooted, `${rooted}/**`], { dot: true });
}

/** Ripgrep's own `--glob` would override ignore files. A file type narrows the walk without that. */
function byExtension(glob: string | undefined): string[] {
  const pattern = /^(?:[^!].*\/)?(\*\.\w+)$/.exec(glob ?? '')?.[1];
  return pattern ? [`--type-add=wanted:${pattern}`, '--type=wanted'] : [];
}
