import { askGit, SUBMODULE_MODE, splitRecords } from '../../platform/git.ts';
import { listSome } from '../../platform/wording.ts';
import type { RepoAt } from '../backend.ts';
import { fetchRepos } from '../repos/mirror.ts';
import { haveSameSources, isLockfile } from '../staleness.ts';
import type { EnvironmentRecord } from '../store/records.ts';
import type { WorkContext } from './context.ts';
import { withTimeLimit } from './jobs.ts';

export const FETCH_LIMIT = {
  subject: 'The fetch',
  seconds: 600,
  hint: "Check that the repo's host is up.",
};

/** Fetches the repos, and records which lockfiles have changed since the snapshot. */
export async function refresh(
  { folders, store }: WorkContext,
  record: EnvironmentRecord,
  signal: AbortSignal,
): Promise<RepoAt[]> {
  const { snapshot } = record;
  const repos = await withTimeLimit(FETCH_LIMIT, signal, (limited) =>
    fetchRepos(folders, record.repos, limited),
  );
  if (!snapshot || !haveSameSources(repos, snapshot.repos)) return repos;

  const drift: string[] = [];
  for (const repo of repos) {
    const paths = await changedDependencies(repo, snapshot.commits[repo.name] as string);
    if (paths.length > 0) drift.push(`${listSome(paths)} changed in ${repo.name}`);
  }
  store.database.transaction(() => {
    const now = store.environments.find(record.id);
    if (now?.snapshot?.id !== snapshot.id || now.snapshot.drift.join() === drift.join()) return;
    store.saveEnvironment({ ...now, snapshot: { ...snapshot, drift } });
  });
  return repos;
}

/** The lockfiles and submodules that differ from those of an earlier commit. */
async function changedDependencies(repo: RepoAt, since: string): Promise<string[]> {
  if (repo.commit === since) return [];
  const args = ['diff-tree', '-r', '-z', '--no-renames', since, repo.commit];
  const records = splitRecords(await askGit(repo.mirror, args));
  return records.filter(
    (path, place) =>
      place % 2 === 1 && (isLockfile(path) || records[place - 1]?.includes(` ${SUBMODULE_MODE} `)),
  );
}
