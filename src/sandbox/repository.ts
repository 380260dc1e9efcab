/**
 * Asks git what the real project's repositories track, and what their commits hold. If git gives no
 * answer, these functions throw: treating that as "nothing" would mistake the user's work for build
 * output.
 */

import fs from 'node:fs';
import { delimiter, join } from 'node:path';
import { statOf } from '../draft/disk.ts';
import { findGitFolders } from '../draft/files/git-folders.ts';
import { listFolder } from '../draft/files/walk.ts';
import { childPath, folderOf } from '../draft/paths.ts';
import type { Project } from '../draft/project.ts';
import { askGit, splitRecords } from '../platform/git.ts';

/** Past this many, git lists all tracked files faster than it matches each name. */
const MAX_NAMED_PATHS = 100;

/**
 * Groups paths by repository, each relative to that repository's folder. Paths outside any
 * repository have the key undefined.
 */
export function groupByRepository(
  project: Project,
  paths: readonly string[],
): Map<string | undefined, string[]> {
  const known = new Map<string, string | undefined>();
  const repositoryOf = (folder: string): string | undefined => {
    if (known.has(folder)) return known.get(folder);
    const above = (): string | undefined => (folder ? repositoryOf(folderOf(folder)) : undefined);
    known.set(folder, isRepository(project, folder) ? folder : above());
    return known.get(folder);
  };
  const groups = new Map<string | undefined, string[]>();
  for (const path of paths) {
    const repository = repositoryOf(folderOf(path.replace(/\/$/, '')));
    const group = groups.get(repository) ?? [];
    groups.set(repository, group);
    group.push(repository ? path.slice(repository.length + 1) : path);
  }
  return groups;
}

/** Whether git has to be asked about the files in `folder`. */
export function isRepository(project: Project, folder: string): boolean {
  const path = childPath(folder, '.git');
  const stats = project.stat(path);
  if (!stats) return false;
  if (!stats.isDirectory()) return true;
  const names = listFolder(project.root, path).map(({ name }) => name);
  if (names.includes('index')) return true;
  // With no index, nothing was ever added here, so no tracked work could be mistaken for build
  // output. Git is then asked only if it is installed and the folder is valid.
  return findGitFolders(project.fileOf(path)) !== undefined && isGitInstalled();
}

function isGitInstalled(): boolean {
  const name = process.platform === 'win32' ? 'git.exe' : 'git';
  return (process.env.PATH ?? '')
    .split(delimiter)
    .some((folder) => fs.existsSync(join(folder, name)));
}

/** Those of `paths` that git tracks. */
export async function findTracked(
  project: Project,
  paths: readonly string[],
): Promise<Set<string>> {
  const tracked = new Set<string>();
  for (const [repository, members] of groupByRepository(project, paths)) {
    if (repository === undefined) continue;
    const listed = new Set(await listTracked(project.fileOf(repository), members));
    for (const path of members) if (listed.has(path)) tracked.add(childPath(repository, path));
  }
  return tracked;
}

/**
 * Lists the tracked files at or under `tops`, in the repository at `folder`. It may list other
 * tracked files too.
 */
export async function listTracked(folder: string, tops: readonly string[]): Promise<string[]> {
  if (tops.length === 0) return [];
  const named = tops.length > MAX_NAMED_PATHS ? [] : tops;
  const env = { GIT_LITERAL_PATHSPECS: '1' };
  return splitRecords(await askGit(folder, ['ls-files', '-z', '--', ...named], { env }));
}

/**
 * What the last commit holds at each path: its bytes, or null if it lacks the file. A path outside
 * any commit history has no entry. No filter runs, since one such as LFS would write to `.git`.
 */
export async function readCommitted(
  project: Project,
  paths: readonly string[],
): Promise<Map<string, Buffer | null>> {
  const found = new Map<string, Buffer | null>();
  for (const [repository, members] of groupByRepository(project, paths)) {
    if (repository === undefined) continue;
    // Git reads one name a line. A file with a line break in its name counts as not committed.
    const names = members.map((path) => (/[\r\n]/.test(path) ? 'HEAD:/' : `HEAD:${path}`));
    const [commit, ...contents] = await readObjects(project.fileOf(repository), ['HEAD', ...names]);
    if (!commit) continue;
    for (const [index, path] of members.entries()) {
      found.set(childPath(repository, path), contents[index] ?? null);
    }
  }
  return found;
}

/** The bytes of each object, or null for one that the repository lacks. */
export async function readObjects(
  folder: string,
  names: readonly string[],
): Promise<(Buffer | null)[]> {
  if (names.length === 0) return [];
  const input = `${names.join('\n')}\n`;
  return [...parseBatch(await askGit(folder, ['cat-file', '--batch'], { input }))];
}

/** Each answer is `<id> <type> <size>` and that many bytes, or a line that ends in `missing`. */
export function* parseBatch(output: Buffer): Generator<Buffer | null> {
  let start = 0;
  for (let end = output.indexOf('\n'); end !== -1; end = output.indexOf('\n', start)) {
    const size = Number(
      /^[0-9a-f]+ \w+ (\d+)$/.exec(output.toString('utf8', start, end))?.[1] ?? -1,
    );
    yield size === -1 ? null : output.subarray(end + 1, end + 1 + size);
    start = end + 2 + size;
  }
}

/** The files in a `.git` that may hold a password: its own settings, and those of its submodules. */
export function findGitConfigs(dotGit: string): string[] {
  const git = findGitFolders(dotGit);
  if (!git) return [];
  const inModules = (folder: string): string[] =>
    listFolder(folder, '')
      .filter((item) => item.isDirectory())
      .map(({ name }) => join(folder, name))
      .flatMap((inner) =>
        statOf(join(inner, 'HEAD'))
          ? [join(inner, 'config'), ...inModules(join(inner, 'modules'))]
          : inModules(inner),
      );
  const own = [join(git.common, 'config'), join(git.common, 'credentials')];
  const all = [...own, join(git.own, 'config.worktree'), ...inModules(join(git.common, 'modules'))];
  return all.filter((file) => statOf(file)?.isFile());
}
