/**
 * A snapshot on a disk is one project. A single repo is that project itself. Several are folders
 * of one composite repository, so that a task can change any of them and is checked against all.
 */

import { join } from 'node:path';
import * as z from 'zod';
import type { Repo } from '../api.ts';
import type { RepoAt } from '../backend.ts';
import { git } from '../repos/mirror.ts';

/** In the project's `.git`, where no linter or test runner looks. */
export const CACHES = 'hamster-caches';

export const manifestSchema = z.object({
  format: z.literal(1),
  /** The project's commit. */
  head: z.string(),
  /** The tracked files that the build changed. */
  edited: z.array(z.string()),
});

export const manifestFile = (snapshot: string): string => join(snapshot, 'snapshot.json');

export function rootOf(snapshot: string, repos: readonly Repo[]): string {
  const [only, ...others] = repos;
  return join(snapshot, 'tree', only && others.length === 0 ? only.name : '');
}

/** Relative to the project's root. */
export function folderOf({ name }: Repo, repos: readonly Repo[]): string {
  return repos.length > 1 ? name : '';
}

export const OWN_IDENTITY = { name: 'Hamster', email: 'hamster@hamster.invalid' };

/** The project's commit that holds these, made in a repository that has their objects. */
export async function composeCommit(repository: string, repos: readonly RepoAt[]): Promise<string> {
  const [only, ...others] = repos;
  if (only && others.length === 0) return only.commit;
  const asked = repos.map(({ commit }) => `${commit}^{tree}`);
  const trees = (await git(repository, ['rev-parse', ...asked])).split('\n');
  const input = repos.map(({ name }, place) => `040000 tree ${trees[place]}\t${name}\n`).join('');
  const tree = await git(repository, ['mktree'], { input });
  const { name, email } = OWN_IDENTITY;
  const env = {
    GIT_AUTHOR_NAME: name,
    GIT_AUTHOR_EMAIL: email,
    GIT_COMMITTER_NAME: name,
    GIT_COMMITTER_EMAIL: email,
  };
  return git(repository, ['commit-tree', '-m', "The environment's repos", tree], { env });
}

/**
 * These tools keep dependencies in the home folder, which is no part of a snapshot, and a delivery
 * has no network to fetch them again.
 */
export function cacheVariables(root: string): Record<string, string> {
  const cache = (name: string): string => join(root, '.git', CACHES, name);
  return {
    CARGO_HOME: cache('cargo'),
    COREPACK_HOME: cache('corepack'),
    GOMODCACHE: cache('go'),
    GRADLE_USER_HOME: cache('gradle'),
    MAVEN_OPTS: `-Dmaven.repo.local=${cache('maven')}`,
    NUGET_PACKAGES: cache('nuget'),
    PIPENV_VENV_IN_PROJECT: '1',
    POETRY_VIRTUALENVS_IN_PROJECT: 'true',
    YARN_GLOBAL_FOLDER: cache('yarn'),
  };
}

/** A shell judges several lines by the last alone, so an earlier failure would pass for success. */
export function scriptOf(command: string): string {
  return command.includes('\n') ? `set -e; ${command}` : command;
}
