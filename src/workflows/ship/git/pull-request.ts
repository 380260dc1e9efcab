/** Pushes a shipped branch, and opens or updates its pull request. Only ever after a yes. */

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import which from 'which';
import * as z from 'zod';
import { askGit, withoutGitLocation } from '../../../platform/git.ts';
import { describeExit } from '../../../platform/wording.ts';
import { findDefaultBranch } from '../../code-review/default-branch.ts';
import type { Report } from '../events.ts';
import { isUnready, pullRequestBody } from '../pull-request-text.ts';
import { linkToOpen } from './pull-request-link.ts';
import { pushBranch } from './push.ts';

export interface Destination {
  remote: string;
  /** The default branch. Undefined if none is known here; the host then picks its own. */
  base: string | undefined;
}

export interface PullRequest extends Destination {
  /** `link` is a page on which the user can open it; `pushed` is all that a folder allows. */
  status: 'created' | 'updated' | 'link' | 'pushed';
  url: string | undefined;
  /** Why `gh`, though installed, did not do it. */
  problem?: string;
}

const listSchema = z.array(z.object({ url: z.string(), body: z.string() }));

/** Undefined if the repository has no remote. It asks no server. */
export async function findDestination(root: string): Promise<Destination | undefined> {
  const remotes = (await askGit(root, ['remote'])).toString().split('\n').filter(Boolean);
  const base = await findDefaultBranch(root);
  const remote = base?.remote ?? (remotes.includes('origin') ? 'origin' : remotes[0]);
  return remote === undefined ? undefined : { remote, base: base?.name };
}

export async function publish(root: string, report: Report, to: Destination): Promise<PullRequest> {
  const { branch, tip, brief } = report;
  await pushBranch(
    root,
    { remote: to.remote, branch, tip },
    {
      place: to.remote,
      hint: `The commits are safe here. Fix the cause, then run \`hamster resume ${brief.slug} --pr\`.`,
    },
  );
  return openPullRequest(root, report, to);
}

/** For a branch that has been pushed. */
export async function openPullRequest(
  root: string,
  report: Report,
  to: Destination,
): Promise<PullRequest> {
  const setting = `remote.${to.remote}.url`;
  const address = await askGit(root, ['config', '--get', setting], { answers: [1] });
  const url = linkToOpen(address.toString().trim(), report.branch, to.base);
  const byHand: PullRequest = { ...to, status: url ? 'link' : 'pushed', url };
  const gh = await which('gh', { nothrow: true });
  if (!gh) return byHand;
  try {
    return { ...to, ...(await throughGh((args, input) => ask(gh, root, args, input), report, to)) };
  } catch (error) {
    return { ...byHand, problem: (error as Error).message };
  }
}

async function throughGh(
  gh: (args: string[], input?: string) => Promise<string>,
  report: Report,
  { base }: Destination,
): Promise<Pick<PullRequest, 'status' | 'url'>> {
  const head = `--head=${report.branch}`;
  const listed = await gh(['pr', 'list', head, '--state=open', '--json=url,body']);
  const [open] = listSchema.parse(JSON.parse(listed));
  if (open) {
    // Before 2.82.1, `gh pr edit` asks for classic projects, which GitHub now answers with an error.
    const { host, pathname } = new URL(open.url);
    const path = `repos${pathname.replace(/\/pull(\/\d+)$/, '/pulls$1')}`;
    const body = JSON.stringify({ body: pullRequestBody(report, open.body) });
    await gh(['api', '--method=PATCH', `--hostname=${host}`, path, '--input=-'], body);
    return { status: 'updated', url: open.url };
  }
  const flags = [...(base ? [`--base=${base}`] : []), ...(isUnready(report) ? ['--draft'] : [])];
  const args = ['pr', 'create', head, ...flags, `--title=${report.brief.title}`, '--body-file=-'];
  const printed = await gh(args, pullRequestBody(report));
  return { status: 'created', url: printed.trim().split('\n').at(-1) };
}

async function ask(gh: string, cwd: string, args: string[], input = ''): Promise<string> {
  const env = { ...withoutGitLocation(process.env), GH_PROMPT_DISABLED: '1' };
  const child = spawn(gh, args, { cwd, env });
  child.stdin.on('error', () => {}).end(input);
  const [stdout, stderr, [code, signal]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'close'),
  ]);
  if (code !== 0) throw new Error(stderr.trim() || `gh ${describeExit(code, signal)}.`);
  return stdout;
}
