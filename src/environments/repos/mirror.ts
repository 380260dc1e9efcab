/**
 * A bare copy of a source, shared by all environments that name it. Git's credentials are used
 * here, and never in a sandbox. The source's branches are under `refs/remotes/origin`, so the
 * mirror's own are the delivered ones.
 */

import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import type { Folders } from '../../config/folders.ts';
import { runGit } from '../../platform/git.ts';
import { withLock } from '../../platform/lock.ts';
import type { ProgramResult } from '../../platform/program.ts';
import { whyProgramFailed } from '../../platform/program.ts';
import { removeTree } from '../../platform/remove-tree.ts';
import type { Repo } from '../api.ts';
import type { RepoAt } from '../backend.ts';
import { Refusal } from '../refusal.ts';
import { environmentsFolder } from '../store/database.ts';
import { FETCH, git, initRepository, readRef, UNATTENDED } from './git.ts';

const SOURCE_HEAD = 'refs/source/HEAD';

export function mirrorOf(folders: Folders, source: string): string {
  const id = createHash('sha256').update(source).digest('hex').slice(0, 16);
  return join(environmentsFolder(folders), 'mirrors', `${id}.git`);
}

/** The repos at their latest commits. No fetch outlives the call. */
export async function fetchRepos(
  folders: Folders,
  repos: readonly Repo[],
  signal: AbortSignal,
): Promise<RepoAt[]> {
  const fetches = repos.map((repo) => fetchRepo(mirrorOf(folders, repo.source), repo, signal));
  await Promise.allSettled(fetches);
  return Promise.all(fetches);
}

function fetchRepo(mirror: string, repo: Repo, signal: AbortSignal): Promise<RepoAt> {
  const { source, branch } = repo;
  const waiting = { subject: `The mirror of ${source}`, waitMs: Infinity, signal };
  return withLock(`${mirror}.lock`, waiting, async () => {
    if (!fs.existsSync(mirror)) await createMirror(mirror, source);
    const refs = ['+refs/heads/*:refs/remotes/origin/*', '+refs/tags/*:refs/tags/*'];
    const head = branch ? [] : [`+HEAD:${SOURCE_HEAD}`];
    const args = [...FETCH, '--quiet', '--prune', 'origin', ...refs, ...head];
    const result = await runGit(mirror, args, { env: UNATTENDED, signal });
    signal.throwIfAborted();
    if (result.status !== 0) throw unfetchable(source, result);
    const commit = await readRef(mirror, branch ? `refs/remotes/origin/${branch}` : SOURCE_HEAD);
    if (commit) return { ...repo, mirror, commit };
    throw new Refusal('conflict', `${source} has no branch ${branch}.`, 'Name another.');
  });
}

export function unfetchable(source: string, result: ProgramResult): Refusal {
  const [cause = ''] = whyProgramFailed(result).split('\n');
  return new Refusal(
    'conflict',
    `${source} could not be fetched: ${cause.replace(/^fatal: /, '')}`,
    'It must be a git repository with a commit, which git can read here with no prompt.',
  );
}

/** It takes its place in one rename, so a kill cannot leave half of one. */
async function createMirror(mirror: string, source: string): Promise<void> {
  const prepared = `${mirror}.new`;
  removeTree(prepared);
  await initRepository(prepared, '--bare');
  await git(prepared, ['remote', 'add', '--', 'origin', source]);
  fs.renameSync(prepared, mirror);
}

/** One that holds a delivered branch stays: that may be the only copy. */
export function removeMirrorIfIdle(mirror: string, isNamed: () => boolean): Promise<void> {
  return withLock(`${mirror}.lock`, { subject: 'A mirror' }, async () => {
    if (!fs.existsSync(mirror)) return;
    const kept = await git(mirror, ['for-each-ref', '--count=1', 'refs/heads', 'refs/deliveries']);
    if (kept || isNamed()) return;
    removeTree(`${mirror}.new`);
    fs.renameSync(mirror, `${mirror}.new`);
    removeTree(`${mirror}.new`);
  });
}
