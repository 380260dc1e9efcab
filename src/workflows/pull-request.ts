/** Pushes a branch, and opens or updates its pull request. Callers get the user's yes first. */

import which from 'which';
import * as z from 'zod';
import { HamsterError } from '../platform/errors.ts';
import { askGit, runGit, withoutGitLocation } from '../platform/git.ts';
import { runProgram, whyProgramFailed } from '../platform/program.ts';
import { describeExit } from '../platform/wording.ts';
import { findDefaultBranch } from './repository.ts';

export interface PushDestination {
  remote: string;
  /** The default branch. If it is undefined, the host uses its own default. */
  base: string | undefined;
}

export interface PullRequest extends PushDestination {
  /**
   * With `link`, `url` is a page on which the user can open it. With `pushed` there is no such
   * page, as when the remote is a folder.
   */
  status: 'created' | 'updated' | 'link' | 'pushed';
  url: string | undefined;
  /** Why `gh` failed, if it is installed. */
  problem?: string;
}

const listSchema = z.array(z.object({ url: z.string(), body: z.string() }));

/** Undefined if the repository has no remote. It does not use the network. */
export async function findDestination(root: string): Promise<PushDestination | undefined> {
  const remotes = (await askGit(root, ['remote'])).toString().split('\n').filter(Boolean);
  const base = await findDefaultBranch(root);
  const remote = base?.remote ?? (remotes.includes('origin') ? 'origin' : remotes[0]);
  return remote === undefined ? undefined : { remote, base: base?.name };
}

/** What a pull request says, and for which branch. */
export interface PullRequestContent {
  branch: string;
  title: string;
  isDraft: boolean;
  /** Gives the description. If the pull request is open already, it is given the present one. */
  body(earlier?: string): string;
}

/** Opens or updates the pull request of a pushed branch. Without `gh`, it gives a link instead. */
export async function submitPullRequest(
  root: string,
  content: PullRequestContent,
  to: PushDestination,
): Promise<PullRequest> {
  const setting = `remote.${to.remote}.url`;
  const address = await askGit(root, ['config', '--get', setting], { answers: [1] });
  const url = linkToOpen(address.toString().trim(), content.branch, to.base);
  const byHand: PullRequest = { ...to, status: url ? 'link' : 'pushed', url };
  const program = await which('gh', { nothrow: true });
  if (!program) return byHand;
  try {
    const gh: AskGh = (args, input) => askGh(program, root, args, input);
    return { ...to, ...(await submitWithGh(gh, content, to)) };
  } catch (error) {
    return { ...byHand, problem: (error as Error).message };
  }
}

type AskGh = (args: string[], input?: string) => Promise<string>;

async function submitWithGh(
  gh: AskGh,
  { branch, title, isDraft, body }: PullRequestContent,
  { base }: PushDestination,
): Promise<Pick<PullRequest, 'status' | 'url'>> {
  const head = `--head=${branch}`;
  const listed = await gh(['pr', 'list', head, '--state=open', '--json=url,body']);
  const [open] = listSchema.parse(JSON.parse(listed));
  if (open) {
    // Before 2.82.1, `gh pr edit` asks for classic projects, which GitHub now answers with an
    // error.
    const { host, pathname } = new URL(open.url);
    const path = `repos${pathname.replace(/\/pull(\/\d+)$/, '/pulls$1')}`;
    const update = JSON.stringify({ body: body(open.body) });
    await gh(['api', '--method=PATCH', `--hostname=${host}`, path, '--input=-'], update);
    return { status: 'updated', url: open.url };
  }
  const flags = [...(base ? [`--base=${base}`] : []), ...(isDraft ? ['--draft'] : [])];
  const args = ['pr', 'create', head, ...flags, `--title=${title}`, '--body-file=-'];
  const printed = await gh(args, body());
  return { status: 'created', url: printed.trim().split('\n').at(-1) };
}

async function askGh(gh: string, cwd: string, args: string[], input?: string): Promise<string> {
  const env = { ...withoutGitLocation(process.env), GH_PROMPT_DISABLED: '1' };
  const { status, killedBy, stdout, stderr } = await runProgram(gh, args, { cwd, env, input });
  if (status === 0) return stdout.toString();
  throw new Error(stderr.trim() || `gh ${describeExit(status, killedBy ?? null)}.`);
}

/** The host's page for a new pull request. A token in the remote's address is left out. */
export function linkToOpen(
  remote: string,
  branch: string,
  base: string | undefined,
): string | undefined {
  const asUrl = remote.replace(/^(?:[^@/]+@)?([^:/]{2,}):(?!\/\/)\/?/, 'ssh://$1/');
  if (!/^(https?|ssh|git):\/\//.test(asUrl) || !URL.canParse(asUrl)) return undefined;
  const { protocol, origin, hostname, pathname } = new URL(asUrl);
  const site = protocol.startsWith('http') ? origin : `https://${hostname}`;
  const home = site + pathname.replace(/(\.git)?\/?$/, '');
  const query = (source: string, target: string): URLSearchParams =>
    new URLSearchParams({ [source]: branch, ...(base && { [target]: base }) });

  if (hostname.includes('gitlab')) {
    const fields = query('merge_request[source_branch]', 'merge_request[target_branch]');
    return `${home}/-/merge_requests/new?${fields}`;
  }
  if (hostname.includes('bitbucket')) return `${home}/pull-requests/new?${query('source', 'dest')}`;
  const spell = (name: string): string => name.split('/').map(encodeURIComponent).join('/');
  return `${home}/compare/${base ? `${spell(base)}...` : ''}${spell(branch)}?expand=1`;
}

/** Pushes without force. `place` is the name of the remote in an error message. */
export async function pushBranch(
  root: string,
  { remote, branch, tip }: { remote: string; branch: string; tip: string },
  { place, hint }: { place: string; hint: string },
): Promise<void> {
  // A prompt for a password would wait where nobody sees it.
  const env = { GIT_TERMINAL_PROMPT: '0' };
  // The user agreed to push one branch, not the tags that push.followTags would send with it.
  const args = ['push', '--no-follow-tags', '--', remote, `${tip}:refs/heads/${branch}`];
  const result = await runGit(root, args, { env });
  if (result.status === 0) return;
  const refused = `${branch} could not be pushed to ${place}`;
  if (/\[rejected\].*\((non-fast-forward|fetch first)\)/.test(result.stderr)) {
    throw new HamsterError(`${refused}: a branch of that name there has other commits.`, { hint });
  }
  // Git's hints advise a pull, in a checkout that the reader may not have.
  const said = whyProgramFailed(result).replace(/^hint:.*\n?/gm, '');
  throw new HamsterError(`${refused}:\n${said.trimEnd()}`, { hint });
}
