/** Git objects over the link, a piece at a time, so that neither side holds a history in memory. */

import type { Readable, Writable } from 'node:stream';
import { HamsterError } from '../../../platform/errors.ts';
import { withoutGitLocation } from '../../../platform/git.ts';
import { startProgram } from '../../../platform/program.ts';
import { describeFailure } from '../../../platform/wording.ts';
import type { GuestLink } from './link.ts';
import { PACK } from './protocol.ts';

const PIECE_BYTES = 1024 * 1024;

interface NamedMirror {
  name: string;
  mirror: string;
}

interface Packer {
  child: { stdin: Writable; stdout: Readable };
  /** Rejects if git failed. */
  finish(): Promise<void>;
}

/** `revisions` are as for `git rev-list`: `^commit` is what the other side has. */
export async function sendPack(
  link: GuestLink,
  repo: NamedMirror,
  revisions: string[],
): Promise<void> {
  const args = ['pack-objects', '--revs', '--stdout', '--quiet', '--delta-base-offset'];
  const { child, finish } = startGit(repo.mirror, args, link.closed);
  child.stdin.end(revisions.map((revision) => `${revision}\n`).join(''));
  let piece = Buffer.alloc(0);
  const send = (isLast: boolean): Promise<void> =>
    link.call(PACK, { repo: repo.name, data: piece.toString('base64'), isLast });
  for await (const chunk of child.stdout) {
    piece = Buffer.concat([piece, chunk]);
    if (piece.length < PIECE_BYTES) continue;
    await send(false);
    piece = Buffer.alloc(0);
  }
  await finish();
  await send(true);
}

/** `flags` go to `git index-pack`. */
export function receivePacks(
  link: GuestLink,
  repos: readonly NamedMirror[],
  flags: string[] = [],
): void {
  const open = new Map<string, Packer>();
  link.serve(PACK, async ({ repo, data, isLast }) => {
    const { mirror } = mirrorNamed(repos, repo);
    const packer =
      open.get(repo) ?? startGit(mirror, ['index-pack', '--stdin', ...flags], link.closed);
    open.set(repo, packer);
    const failure = await new Promise((done) => packer.child.stdin.write(data, 'base64', done));
    if (!isLast && !failure) return;
    open.delete(repo);
    packer.child.stdin.end();
    packer.child.stdout.resume();
    await packer.finish();
  });
}

export function mirrorNamed<Repo extends NamedMirror>(repos: readonly Repo[], name: string): Repo {
  const repo = repos.find((each) => each.name === name);
  if (repo) return repo;
  throw new HamsterError('The sandbox named a repo that the environment does not have.');
}

function startGit(folder: string, args: string[], signal: AbortSignal): Packer {
  const env = withoutGitLocation(process.env);
  const { child, ended } = startProgram('git', args, { cwd: folder, env, signal });
  let complaint = '';
  child.stderr.on('data', (text) => {
    complaint = `${complaint}${text}`.slice(-2000);
  });
  return {
    child,
    async finish() {
      const { status, killedBy, error } = await ended;
      if (status === 0) return;
      const cause = describeFailure(complaint + (error ?? ''), status, killedBy);
      throw new HamsterError(`git ${args[0]} failed:\n${cause}`);
    },
  };
}
