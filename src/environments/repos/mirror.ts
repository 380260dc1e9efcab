/**
 * A bare copy of a source, shared by all environments that name it. Git's credentials are used
 * here, and never in a sandbox. The source's branches are under `refs/remotes/origin`, so the
 * mirror's own are the delivered ones.
 */

import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import type { Folders } from '../../config/folders.ts';
import { askGit, type GitOptions, runGit } from '../../platform/git.ts';
import { withLock } from '../../platform/lock.ts';
import { type ProgramResult, whyProgramFailed } from '../../platform/program.ts';
import { removeTree } from '../../platform/remove-tree.ts';
import type { Repo, UnlandedWork } from '../api.ts';
import type { RepoAt } from '../backend.ts';
import { Refusal } from '../refusal.ts';
import { environmentsFolder } from '../store/database.ts';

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

/** A prompt for a password would wait where nobody sees it, and a mirror holds no LFS objects. */
export const UNATTENDED = { GIT_TERMINAL_PROMPT: '0', GIT_LFS_SKIP_SMUDGE: '1' };

/** Other repositories borrow these objects, so nothing may be packed away or pruned under them. */
export const FETCH = ['fetch', '--no-auto-gc', '--no-write-fetch-head', '--update-shallow'];

/** The trimmed output of a git command that must succeed. */
export async function git(folder: string, args: string[], options?: GitOptions): Promise<string> {
  const env = { ...UNATTENDED, ...options?.env };
  const output = await askGit(folder, args, { ...options, env }).finally(() =>
    options?.signal?.throwIfAborted(),
  );
  return output.toString().trim();
}

/** With none of the user's templates, and so with no hooks of its own. */
export async function initRepository(folder: string, ...flags: string[]): Promise<void> {
  fs.mkdirSync(folder, { recursive: true });
  await git(folder, ['init', '--quiet', '--template=', '--initial-branch=hamster', ...flags]);
}

/** `ref` is a full name, never an expression. A mirror that is not there has no refs. */
export async function readRef(folder: string, ref: string): Promise<string | undefined> {
  if (!fs.existsSync(folder)) return undefined;
  // Unlike `show-ref`, this does not exit in the same way for a missing ref as for a failure.
  const listed = await git(folder, ['for-each-ref', '--format=%(refname) %(objectname)', ref]);
  const rows = listed.split('\n').map((line) => line.split(' '));
  return rows.find(([name]) => name === ref)?.[1];
}

// The work of a delivery's tasks that have not landed: in a mirror, one branch for each.

const folderOf = (delivery: string): string => `unlanded/${delivery}`;

export function unlandedRefOf(delivery: string, task: string): string {
  return `refs/heads/${folderOf(delivery)}/${task}`;
}

/** Those of `landed` are removed: they were kept only in case the delivery died first. */
export async function settleUnlanded(
  { repo, mirror }: Pick<UnlandedWork, 'repo' | 'mirror'>,
  delivery: string,
  landed: ReadonlySet<string>,
): Promise<UnlandedWork[]> {
  const listing = [
    '--format=%(refname:lstrip=4) %(parent) %(objectname)',
    '--sort=version:refname',
  ];
  const listed = await git(mirror, ['for-each-ref', ...listing, unlandedRefOf(delivery, '')]);
  const all = listed
    .split('\n')
    .filter(Boolean)
    .map((line) => {
      const [task = '', base = '', tip = ''] = line.split(' ');
      return { task, repo, name: `${folderOf(delivery)}/${task}`, base, tip, mirror };
    });
  const spare = all.filter(({ task }) => landed.has(task));
  const input = spare.map(({ name }) => `delete refs/heads/${name}\n`).join('');
  if (input) await git(mirror, ['update-ref', '--stdin'], { input });
  return all.filter((work) => !spare.includes(work));
}
