/** When a snapshot no longer stands for its environment. */

import { posix } from 'node:path';
import type { Repo } from './api.ts';
import { COMMAND_NAMES } from './inputs.ts';
import type { EnvironmentRecord } from './store/records.ts';

/** What decides which dependencies an install brings. Where a tool has no lockfile, its manifest. */
const LOCKFILE =
  /^(.+\.lock[b]?|.+\.lockfile|.+[-.]lock\.(json|ya?ml|toml|hcl)|npm-shrinkwrap\.json|package\.json|go\.(mod|sum|work\.sum)|(.*-)?(requirements|constraints).*\.txt|py(project|lock.*)\.toml|pom\.xml|build\.gradle(\.kts)?|libs\.versions\.toml|Package\.resolved|\.gitmodules)$/;

export function isLockfile(path: string): boolean {
  return LOCKFILE.test(posix.basename(path)) || /(^|\/)requirements\/.+\.txt$/.test(path);
}

/** Each a clause. None if there is no snapshot. */
export function staleReasons(environment: EnvironmentRecord): string[] {
  const { snapshot, repos, revision, backend, image } = environment;
  if (!snapshot) return [];
  const changes = [
    ...(haveSameSources(repos, snapshot.repos)
      ? changedCommands(repos, snapshot.repos)
      : ['repos']),
    ...(revision === snapshot.revision ? [] : ['variables']),
    ...(backend === snapshot.backend ? [] : ['backend']),
    ...(image === snapshot.image ? [] : ['image']),
  ];
  return [...changes.map((what) => `the ${what} changed`), ...snapshot.drift];
}

type RepoSource = Pick<Repo, 'name' | 'source' | 'branch'>;

export function haveSameSources(a: readonly RepoSource[], b: readonly RepoSource[]): boolean {
  const spell = (repos: readonly RepoSource[]): string =>
    JSON.stringify(repos.map(({ name, source, branch }) => [name, source, branch]));
  return spell(a) === spell(b);
}

function changedCommands(now: readonly Repo[], before: readonly Repo[]): string[] {
  return now.flatMap((repo, place) =>
    COMMAND_NAMES.filter((name) => repo[name] !== before[place]?.[name]).map(
      (name) => `${name} command of ${repo.name}`,
    ),
  );
}
