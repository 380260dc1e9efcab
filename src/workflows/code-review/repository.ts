import type { Project } from '../../draft/project.ts';
import { HamsterError } from '../../platform/errors.ts';
import { resolveName } from '../../platform/git.ts';

/** The commit that `name` stands for, if any. */
export function commitOf(root: string, name: string): Promise<string | undefined> {
  return resolveName(root, `${name}^{commit}`);
}

/** The checked-out commit. Without one, the error ends "so there is `lacking`". */
export async function requireHead(project: Project, lacking: string): Promise<string> {
  const { root } = project;
  if (!project.stat('.git')) {
    throw new HamsterError(`${root} is not a git repository, so there is ${lacking}.`, {
      hint: 'Run this in a repository, or start one with `git init`.',
    });
  }
  const head = await commitOf(root, 'HEAD');
  if (head) return head;
  throw new HamsterError(`This branch has no commits yet, so there is ${lacking}.`, {
    hint: 'Make a first commit, and try again.',
  });
}
