/** Reads from git what differs from a commit. Plumbing only: `git diff` would rewrite the index. */

import type { Blobs } from '../../draft/blobs.ts';
import { MAX_FILE_BYTES } from '../../draft/disk.ts';
import type { Base } from '../../draft/entry.ts';
import { ABSENT, UNKNOWN } from '../../draft/entry.ts';
import { isDraftPath } from '../../draft/paths.ts';
import type { Project } from '../../draft/project.ts';
import { askGit, splitRecords } from '../../platform/git.ts';
import { BUILT_IN_IGNORES } from '../../sandbox/ignored.ts';
import { parseBatch } from '../../sandbox/repository.ts';
import { matchesPatterns } from '../../platform/secrets/names.ts';
import type { BranchBase } from './branch-base.ts';

/** Git's status cleans the files that it doubts, and LFS stores in `.git` whatever it cleans. */
const WITHOUT_LFS = ['process=', 'clean=', 'required=false'].flatMap((setting) => [
  '-c',
  `filter.lfs.${setting}`,
]);
const LFS_POINTER = 'version https://git-lfs.github.com/spec/';
const TREE_ENTRY = /^(\d+) blob (\w+) +(\d+)\t(.*)$/s;
const LINK_MODE = '120000';
const PATHS_PER_COMMAND = 100;

/** What was committed since the base, is edited, or is new and not ignored. */
export async function listChangedPaths({ root }: Project, base: BranchBase): Promise<string[]> {
  const status = ['status', '--porcelain', '-z', '--no-renames', '--ignore-submodules', '-uall'];
  const [committed, uncommitted] = await Promise.all([
    askGit(root, ['diff-tree', '-r', '-z', '--name-only', base.commit, base.head]),
    askGit(root, [...WITHOUT_LFS, ...status]),
  ]);
  const isOutput = (record: string): boolean =>
    record.startsWith('??') && matchesPatterns(record.slice(3), BUILT_IN_IGNORES);
  const edited = splitRecords(uncommitted)
    .filter((record) => !isOutput(record))
    .map((record) => record.slice(3));
  return [...splitRecords(committed), ...edited].filter(isDraftPath);
}

/** What `commit` has at each path, with its bytes stored. Unknown for what a draft cannot hold. */
export async function readEntriesAt(
  project: Project,
  commit: string,
  paths: readonly string[],
): Promise<Map<string, Base>> {
  const { root, blobs } = project;
  const entries = new Map(paths.map((path): [string, Base] => [path, ABSENT]));
  const wanted: { path: string; mode: string; id: string }[] = [];
  for (const record of splitRecords(await askGit(root, ['ls-tree', '-r', '-l', '-z', commit]))) {
    const [, mode = '', id = '', size, path = ''] = TREE_ENTRY.exec(record) ?? [];
    if (!entries.has(path)) continue;
    entries.set(path, UNKNOWN);
    if (Number(size) <= MAX_FILE_BYTES) wanted.push({ path, mode, id });
  }

  const input = wanted.map(({ id }) => `${id}\n`).join('');
  const contents = [...parseBatch(await askGit(root, ['cat-file', '--batch'], { input }))];
  const converted = await checkedOutWithCrlf(
    root,
    wanted.map(({ path }) => path),
  );
  for (const [index, { path, mode }] of wanted.entries()) {
    const content = contents[index];
    if (content)
      entries.set(path, entryOf(blobs, mode, converted.has(path) ? withCrlf(content) : content));
  }
  return entries;
}

function entryOf(blobs: Blobs, mode: string, content: Buffer): Base {
  if (mode === LINK_MODE) return { kind: 'symlink', target: content.toString() };
  if (content.toString('latin1', 0, LFS_POINTER.length) === LFS_POINTER) return UNKNOWN;
  return { kind: 'file', hash: blobs.put(content), mode: Number.parseInt(mode, 8) & 0o777 };
}

/** With `core.autocrlf` or `eol=crlf`, every line of these would otherwise differ from git's. */
async function checkedOutWithCrlf(root: string, paths: readonly string[]): Promise<Set<string>> {
  const found = new Set<string>();
  for (let start = 0; start < paths.length; start += PATHS_PER_COMMAND) {
    const some = paths.slice(start, start + PATHS_PER_COMMAND);
    const args = ['--literal-pathspecs', 'ls-files', '--eol', '-z', '--', ...some];
    for (const record of splitRecords(await askGit(root, args))) {
      if (/^i\/lf +w\/crlf /.test(record)) found.add(record.slice(record.indexOf('\t') + 1));
    }
  }
  return found;
}

function withCrlf(content: Buffer): Buffer {
  return Buffer.from(content.toString('latin1').replace(/\r?\n/g, '\r\n'), 'latin1');
}
