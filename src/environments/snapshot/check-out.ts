/** A snapshot's files before its build, and its repository after. */

import fs from 'node:fs';
import { join } from 'node:path';
import { statOf } from '../../draft/disk.ts';
import { replaceFile } from '../../platform/durable-file.ts';
import { HamsterError } from '../../platform/errors.ts';
import { askGit, splitRecords } from '../../platform/git.ts';
import { removeTree } from '../../platform/remove-tree.ts';
import type { RepoAt } from '../backend.ts';
import { FETCH, git, initRepository } from '../repos/git.ts';
import { CACHES, composeCommit, folderOf, manifestFile, rootOf } from './layout.ts';

/** Until the snapshot is sealed each repo has a `.git` of its own, as its build may expect. */
export async function checkOutSnapshot(
  snapshot: string,
  repos: readonly RepoAt[],
  signal: AbortSignal,
): Promise<void> {
  const root = rootOf(snapshot, repos);
  for (const repo of repos) {
    const folder = join(root, folderOf(repo, repos));
    await initRepository(folder);
    await copyHistory(folder, repo, signal);
    await git(folder, ['reset', '--quiet', '--hard', repo.commit], { signal });
    if (statOf(join(folder, '.gitmodules'))) await checkOutSubmodules(folder, repo, signal);
  }
  fs.mkdirSync(join(root, '.git', CACHES), { recursive: true });
}

/**
 * Hamster runs git in a snapshot, outside the jail, so no setting or hook that the build wrote may
 * stay. The repository is made afresh.
 */
export async function sealSnapshot(
  snapshot: string,
  repos: readonly RepoAt[],
  signal: AbortSignal,
): Promise<void> {
  const root = rootOf(snapshot, repos);
  dropRepositories(root, repos);
  await initRepository(root);
  for (const repo of repos) await copyHistory(root, repo, signal);
  const head = await composeCommit(root, repos);
  await git(root, ['reset', '--quiet', head], { signal });
  await git(root, ['update-index', '-q', '--refresh', '--ignore-submodules'], { signal });

  const flags = ['--porcelain', '-z', '--no-renames', '-unormal', '--ignore-submodules=all'];
  const records = splitRecords(await askGit(root, ['status', ...flags]));
  const pathsOf = (isUntracked: boolean): string[] =>
    records.filter((each) => each.startsWith('??') === isUntracked).map((each) => each.slice(3));
  // What the build made is output, whether or not the repo says so, and must never be committed.
  const patterns = pathsOf(true).map((path) => `/${path.replace(/[\\*?[ ]/g, '\\$&')}\n`);
  // Nor can what lies beside the repos, since no branch could hold it.
  const beside = repos.length > 1 ? ['/*\n', ...repos.map(({ name }) => `!/${name}/\n`)] : [];
  replaceFile(join(root, '.git/info/exclude'), [...beside, ...patterns].join(''));
  replaceFile(manifestFile(snapshot), JSON.stringify({ format: 1, head, edited: pathsOf(false) }));
}

/** A fetch, not a local clone: through a hard link, a command could change the mirror's objects. */
function copyHistory(folder: string, repo: RepoAt, signal: AbortSignal): Promise<string> {
  const args = [...FETCH, '--quiet', '--keep', '--tags', '--force', repo.mirror, repo.commit];
  return git(folder, args, { signal });
}

/** They become plain files, which a delivery can read and run, but cannot commit to. */
async function checkOutSubmodules(
  folder: string,
  repo: RepoAt,
  signal: AbortSignal,
): Promise<void> {
  await git(folder, ['remote', 'add', '--', 'origin', repo.source]);
  await git(folder, ['submodule', '--quiet', 'update', '--init', '--recursive'], { signal });
  const listing = ['submodule', '--quiet', 'foreach', '--recursive', 'printf "%s\\0" "$PWD"'];
  for (const path of splitRecords(await askGit(folder, listing))) fs.rmSync(join(path, '.git'));
}

function dropRepositories(root: string, repos: readonly RepoAt[]): void {
  const dotGit = join(root, '.git');
  const folders = repos.map((repo) => join(root, folderOf(repo, repos)));
  // Through a link in their place, the removal would reach beyond the snapshot.
  const replaced = [...folders, dotGit].find((folder) => !statOf(folder)?.isDirectory());
  if (replaced) {
    throw new HamsterError(`The build removed or replaced ${replaced}.`, {
      hint: 'Change its commands so that they leave that folder in place.',
    });
  }
  for (const folder of folders.filter((each) => each !== root)) removeTree(join(folder, '.git'));
  for (const name of fs.readdirSync(dotGit)) if (name !== CACHES) removeTree(join(dotGit, name));
}
