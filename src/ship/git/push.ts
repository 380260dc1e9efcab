import { HamsterError } from '../../platform/errors.ts';
import { runGit, whyGitFailed } from '../../platform/git.ts';

/** Never by force. A failure calls the remote `place`. */
export async function pushBranch(
  root: string,
  { remote, branch, tip }: { remote: string; branch: string; tip: string },
  { place, hint }: { place: string; hint: string },
): Promise<void> {
  // A prompt for a password would wait where nobody sees it.
  const env = { GIT_TERMINAL_PROMPT: '0' };
  // The yes was to one branch, and not to the tags that push.followTags would send with it.
  const args = ['push', '--no-follow-tags', '--', remote, `${tip}:refs/heads/${branch}`];
  const result = await runGit(root, args, { env });
  if (result.status === 0) return;
  throw new HamsterError(`${branch} could not be pushed to ${place}:\n${whyGitFailed(result)}`, {
    hint,
  });
}
