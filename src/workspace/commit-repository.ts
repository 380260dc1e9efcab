/** The questions that a commit asks of the project's repository. */

import fs from 'node:fs';
import { join } from 'node:path';
import type { Project } from '../draft/project.ts';
import { HamsterError } from '../platform/errors.ts';
import { askGit, findIdentity, resolveName } from '../platform/git.ts';

/** What git leaves in its folder while an operation waits for the user. */
const UNFINISHED = {
  MERGE_HEAD: 'merge',
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
};

export interface Repository {
  project: Project;
  gitFolder: string;
  /** Undefined before the first commit. */
  head: string | undefined;
}

/** The project's repository, provided that it is ready to take a commit. */
export async function openRepository(project: Project): Promise<Repository> {
  const { root } = project;
  if (!project.stat('.git')) {
    throw new HamsterError(`${root} is not a git repository, so there is nowhere to commit.`, {
      hint: 'Run `git init` there first.',
    });
  }
  const gitFolder = (await askGit(root, ['rev-parse', '--absolute-git-dir'])).toString().trim();
  await checkIdle(root, gitFolder);
  await checkIdentity(root);
  return { project, gitFolder, head: await headOf(project) };
}

export function headOf({ root }: Project): Promise<string | undefined> {
  return resolveName(root, 'HEAD');
}

async function checkIdle(root: string, gitFolder: string): Promise<void> {
  const has = (name: string): boolean => fs.existsSync(join(gitFolder, name));
  const operation = Object.entries(UNFINISHED).find(([name]) => has(name))?.[1];
  if (operation) {
    throw new HamsterError(`A ${operation} is in progress, so Hamster will not commit.`, {
      hint: `Finish it, or run \`git ${operation} --abort\`.`,
    });
  }
  if (has('index.lock')) {
    throw new HamsterError('Another git command is using this repository.', {
      hint: `Wait for it to end. If none is running, delete ${join(gitFolder, 'index.lock')}.`,
    });
  }
  if ((await askGit(root, ['ls-files', '--unmerged'])).length > 0) {
    throw new HamsterError('Git has unresolved conflicts, so Hamster will not commit.', {
      hint: '`git status` lists them.',
    });
  }
}

async function checkIdentity(root: string): Promise<void> {
  for (const role of ['AUTHOR', 'COMMITTER'] as const) {
    if (await findIdentity(root, role)) continue;
    throw new HamsterError('Git does not know who you are, so it cannot commit.', {
      hint: 'Run `git config --global user.name "…"` and `git config --global user.email "…"`.',
    });
  }
}
