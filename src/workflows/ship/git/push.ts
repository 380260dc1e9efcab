import { HamsterError } from '../../../platform/errors.ts';
import { runGit } from '../../../platform/git.ts';
import { whyProgramFailed } from '../../../platform/program.ts';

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
  const refused = `${branch} could not be pushed to ${place}`;
  if (/\[rejected\].*\((fetch first|non-fast-forward)\)/.test(result.stderr)) {
    throw new HamsterError(`${refused}: a branch of that name there has other commits.`, { hint });
  }
  // Git's hints advise a pull, in a checkout that the reader may not have.
  const said = whyProgramFailed(result).replace(/^hint:.*\n?/gm, '');
  throw new HamsterError(`${refused}:\n${said.trimEnd()}`, { hint });
}
