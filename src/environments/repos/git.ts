import fs from 'node:fs';
import { askGit, type GitOptions } from '../../platform/git.ts';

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
