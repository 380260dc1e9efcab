import type { Project } from '../../draft/project.ts';
import { HamsterError } from '../../platform/errors.ts';
import { askGit, runGit } from '../../platform/git.ts';

/** The commit that `name` stands for, if any. */
export async function commitOf(root: string, name: string): Promise<string | undefined> {
  const args = ['rev-parse', '--quiet', '--verify', '--end-of-options', `${name}^{commit}`];
  return (await runGit(root, args)).stdout.toString().trim() || undefined;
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
  // If git is missing, or will not open this repository, that is the thing to say.
  await askGit(root, ['rev-parse', '--git-dir']);
  throw new HamsterError(`This branch has no commits yet, so there is ${lacking}.`, {
    hint: 'Make a first commit, and try again.',
  });
}
