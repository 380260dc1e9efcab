import { PLAN_FOLDER } from '../../../briefs/plan-files.ts';
import { isDraftPath, isWithin } from '../../../draft/paths.ts';
import type { Project } from '../../../draft/project.ts';
import { askGit, splitRecords } from '../../../platform/git.ts';
import { BUILT_IN_IGNORES } from '../../../sandbox/ignored.ts';
import { matchesPatterns } from '../../../platform/secrets/names.ts';

/** What the working tree has that HEAD does not. */
export interface LooseWork {
  /** Tracked files, staged or not, and files that were added to the index. */
  edited: string[];
  /** Less the plan, nested repositories, and build output that git was never told to ignore. */
  untracked: string[];
  /** Of the edited, those taken out of the index. What is on disk there is no longer git's. */
  removed: string[];
}

/** How much of it becomes the branch's first commit. */
export type Uncommitted = 'none' | 'tracked' | 'all';

export async function findLooseWork({ root }: Project): Promise<LooseWork> {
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
export async function findUnwatched(project: Project): Promise<string[]> {
  return splitRecords(await askGit(project.root, ['ls-files', '-v', '-z']))
    .filter((record) => /^[Sa-z] /.test(record))
    .map((record) => record.slice(2))
    .filter((path) => isDraftPath(path) && project.stat(path));
}
