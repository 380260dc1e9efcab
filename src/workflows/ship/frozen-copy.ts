/**
 * The frozen copy: the user's tree as it was when the ship began, with a record of what was
 * uncommitted. It is one of the project's clones, leased for the run.
 */

import fs from 'node:fs';
import * as z from 'zod';
import { PLAN_FOLDER } from '../../briefs/plan-files.ts';
import { isDraftPath, isWithin } from '../../draft/paths.ts';
import type { Project } from '../../draft/project.ts';
import { replaceFile } from '../../platform/durable-file.ts';
import { HamsterError } from '../../platform/errors.ts';
import { askGit, splitRecords } from '../../platform/git.ts';
import { matchesPatterns } from '../../platform/secrets/names.ts';
import { readOrSetAside } from '../../platform/stored-json.ts';
import { BUILT_IN_IGNORES, openProjectCopier, type ProjectCopy } from '../../sandbox/index.ts';
import { headOf } from '../../workspace/git-repository.ts';
import type { Setup } from '../../workspace/setup.ts';
import type { ShipReporter } from './reporter.ts';

const markerSchema = z.object({
  format: z.literal(1),
  slot: z.string().optional(),
  head: z.string(),
  edited: z.array(z.string()),
  untracked: z.array(z.string()),
  removed: z.array(z.string()).default([]),
  unwatched: z.array(z.string()).default([]),
});

interface FrozenGitState extends UncommittedFiles {
  /** The commit that was checked out. The copy differs from it only at the paths listed here. */
  head: string;
  /** Tracked files whose edits the user hides from git. A ship uses git's version of them. */
  unwatched: string[];
}

/** A tree that nobody works in, such as a snapshot, need not give these lists. */
type ManualEdits = 'removed' | 'unwatched';

export interface FrozenCopy
  extends Omit<FrozenGitState, ManualEdits>,
    Partial<Pick<FrozenGitState, ManualEdits>> {
  project: Project;
  /** Gives up the copy. With `keep`, it stays as it is for a resume, even after a crash. */
  release(options: { keep: boolean }): Promise<void>;
}

export interface FreezeRequest {
  setup: Setup;
  /** The ship's folder. */
  folder: string;
  /** Whether a copy that an earlier run kept may be used. */
  mayReuse: boolean;
  reporter: ShipReporter;
  signal: AbortSignal;
}

export async function freeze(request: FreezeRequest): Promise<FrozenCopy> {
  request.reporter.step(undefined, 'Freezing your files');
  const frozen = await leaseCopy(request);
  request.reporter.step(undefined, undefined);
  return frozen;
}

async function leaseCopy({
  setup,
  folder,
  reporter,
  ...request
}: FreezeRequest): Promise<FrozenCopy> {
  const notify = (text: string): void => reporter.notice(text);
  const progress = (text: string | undefined): unknown => text && reporter.step(undefined, text);
  const copier = await openProjectCopier({ ...setup, notify, progress }, folder);
  const frozenOf = (copy: ProjectCopy, gitState: FrozenGitState): FrozenCopy => ({
    ...gitState,
    project: setup.project.frozenAt(copy.folder),
    release: copy.release,
  });

  const loss = 'A resume will freeze your files as they are now.';
  const kept = request.mayReuse ? readOrSetAside(copier.marker, markerSchema, loss) : undefined;
  const earlier = kept && (await copier.reopen(kept.slot));
  if (kept && earlier) return frozenOf(earlier, kept);

  fs.rmSync(copier.marker, { force: true });
  const before = await readGitStatus(setup.project);
  const copy = await copier.copy(request.signal);
  try {
    const gitState = combine(before, await readGitStatus(setup.project));
    replaceFile(copier.marker, JSON.stringify({ format: 1, slot: copy.slot, ...gitState }));
    return frozenOf(copy, gitState);
  } catch (error) {
    await copy.release({ keep: true });
    throw error;
  }
}

type GitStatus = Omit<FrozenGitState, 'head'> & { head: string | undefined };

async function readGitStatus(project: Project): Promise<GitStatus> {
  const [head, uncommitted, unwatched] = await Promise.all([
    headOf(project),
    findUncommittedFiles(project),
    findUnwatched(project),
  ]);
  return { head, ...uncommitted, unwatched };
}

/**
 * The user may have saved while the copy was made, so the copy may hold changes from either status.
 */
function combine(before: GitStatus, after: GitStatus): FrozenGitState {
  if (before.head === undefined || before.head !== after.head) {
    throw new HamsterError('HEAD moved while the project was being copied.', {
      hint: 'Try again.',
    });
  }
  const inEither = (list: Exclude<keyof FrozenGitState, 'head'>): string[] => [
    ...new Set([...before[list], ...after[list]]),
  ];
  const edited = new Set(inEither('edited'));
  return {
    head: before.head,
    edited: [...edited],
    untracked: inEither('untracked').filter((path) => !edited.has(path)),
    removed: inEither('removed'),
    unwatched: inEither('unwatched'),
  };
}

/** What the working tree has that HEAD does not. */
export interface UncommittedFiles {
  /** Tracked files, staged or not, and files that were added to the index. */
  edited: string[];
  /** Without the plan, nested repositories, and build output that git was never told to ignore. */
  untracked: string[];
  /**
   * The edited files that were removed from the index. Git no longer tracks what is on disk there.
   */
  removed: string[];
}

/** How much of the uncommitted work becomes the branch's first commit. */
export type UncommittedChoice = 'none' | 'tracked' | 'all';

export async function findUncommittedFiles({ root }: Project): Promise<UncommittedFiles> {
  const flags = ['--porcelain', '-z', '--no-renames', '-uall', '--ignore-submodules=all'];
  const edited = new Set<string>();
  const others: string[] = [];
  const removed: string[] = [];
  for (const record of splitRecords(await askGit(root, ['status', ...flags]))) {
    if (record.startsWith('??')) others.push(record.slice(3));
    else edited.add(record.slice(3));
    if (record.startsWith('D')) removed.push(record.slice(3));
  }
  const isWork = (path: string): boolean =>
    isDraftPath(path) && !isWithin(path, PLAN_FOLDER) && !matchesPatterns(path, BUILT_IN_IGNORES);
  return {
    edited: [...edited],
    untracked: others.filter((path) => isWork(path) && !edited.has(path)),
    removed,
  };
}

/**
 * Files marked skip-worktree or assume-unchanged, which is how people keep a local password out of
 * a tracked file. Git reports no edit to them. Those outside a sparse checkout are not among them.
 */
async function findUnwatched(project: Project): Promise<string[]> {
  return splitRecords(await askGit(project.root, ['ls-files', '-v', '-z']))
    .filter((record) => /^[Sa-z] /.test(record))
    .map((record) => record.slice(2))
    .filter((path) => isDraftPath(path) && project.stat(path));
}
