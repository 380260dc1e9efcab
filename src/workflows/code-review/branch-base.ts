/** Finds the commit from which the checked-out branch's own work starts. */

import type { Project } from '../../draft/project.ts';
import { HamsterError, UsageError } from '../../platform/errors.ts';
import { askGit } from '../../platform/git.ts';
import { printableLine } from '../../platform/printable.ts';
import { findDefaultBranch } from './default-branch.ts';
import { commitOf, requireHead } from './repository.ts';

export interface BranchBase {
  commit: string;
  head: string;
  /** `feature/login against main`. */
  title: string;
}

export async function findBranchBase(project: Project, named?: string): Promise<BranchBase> {
  const { root } = project;
  const head = await requireHead(project, 'no branch to compare');
  const branch = project.branch();
  const { name, refs } =
    named === undefined ? await usualBase(root, branch) : await namedBase(root, named);

  // Given both copies of the default branch, git takes the later base, so a stale one does no harm.
  const found = await askGit(root, ['merge-base', head, ...refs], { answers: [1] });
  const commit = found.toString().trim();
  const title = `${branch ?? `detached HEAD ${head.slice(0, 7)}`} against ${name}`;
  if (commit) return { commit, head, title };
  throw new HamsterError(`HEAD and ${printableLine(name)} have no commit in common.`, {
    hint: 'In a shallow clone, run `git fetch --unshallow`. Otherwise name another with --base.',
  });
}

type Against = { name: string; refs: string[] };

async function namedBase(root: string, name: string): Promise<Against> {
  const commit = await commitOf(root, name);
  if (commit) return { name, refs: [commit] };
  const hint = '`git branch --all` lists the branches.';
  throw new UsageError(`There is no branch or commit "${printableLine(name)}".`, hint);
}

async function usualBase(root: string, branch: string | undefined): Promise<Against> {
  const found = await findDefaultBranch(root);
  if (!found) {
    const hint = 'Name the branch or commit to compare with, as in --base HEAD~3.';
    throw new UsageError('No default branch, such as main or master, was found.', hint);
  }
  const { name, remote, refs } = found;
  if (name !== branch) return found;
  // On the default branch itself, the work is what has not been pushed, or else not committed.
  if (remote) return { name: `${remote}/${name}`, refs: refs.slice(0, 1) };
  return { name: 'its last commit', refs: ['HEAD'] };
}
