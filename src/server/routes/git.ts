/** Git's smart HTTP protocol, read-only, for one delivery's branches at a time. */

import { Readable } from 'node:stream';
import { gunzipSync } from 'node:zlib';
import type { Context } from 'hono';
import { Refusal } from '../../environments/refusal.ts';
import { askGit, withoutGitLocation } from '../../platform/git.ts';
import { startProgram } from '../../platform/program.ts';
import { Denial } from '../failure.ts';
import { BODY_BYTES } from '../http/guards.ts';
import { parameter, proofRoute, type Route } from '../http/route.ts';
import type { Team } from '../team.ts';

const SERVICE = 'git-upload-pack';
const GREETING = `001e# service=${SERVICE}\n0000`;
/** Protocol 0, because version 2 hands out any object whose name is known, hidden or not. */
const PROTOCOL = { GIT_PROTOCOL: 'version=0' };

interface OfferedRefs {
  mirror: string;
  refs: string[];
}

export function gitRoutes(team: Team): Route[] {
  return [
    proofRoute('GET /git/:id/:ticket/:repo/info/refs', async (context) => {
      const offered = await offeredAt(team, context);
      if (context.req.query('service') !== SERVICE) {
        throw new Denial('forbidden', 'A delivered branch can only be fetched.');
      }
      return advertise(context, offered);
    }),
    proofRoute(`POST /git/:id/:ticket/:repo/${SERVICE}`, async (context) => {
      const offered = await offeredAt(team, context);
      const sent = Buffer.from(await context.req.arrayBuffer());
      const isZipped = context.req.header('content-encoding') === 'gzip';
      const wants = isZipped ? gunzipSync(sent, { maxOutputLength: BODY_BYTES.member }) : sent;
      return uploadPack(context, offered, wants);
    }),
  ];
}

async function offeredAt(team: Team, context: Context): Promise<OfferedRefs> {
  const id = parameter(context, 'id');
  const member = team.members.find(team.tickets.holderOf(parameter(context, 'ticket'), id));
  if (!member?.joinedAt) {
    throw new Denial('forbidden', 'That address has run out.', 'The delivery shows a new one.');
  }
  const { branches, unlanded } = await team.environments.getDelivery(id);
  const own = [...branches, ...unlanded].filter(({ repo }) => repo === parameter(context, 'repo'));
  const refs = own.map((branch) => ('ref' in branch ? branch.ref : `refs/heads/${branch.name}`));
  if (own[0]) return { mirror: own[0].mirror, refs };
  throw new Refusal('not-found', 'The delivery has no branch in that repo.');
}

/** The list is read whole, so that a git that fails is answered as an error and not as no branches. */
async function advertise(context: Context, offered: OfferedRefs): Promise<Response> {
  const args = uploadArguments(offered, '--advertise-refs');
  const refs = await askGit(offered.mirror, args, { env: PROTOCOL });
  context.header('content-type', `application/x-${SERVICE}-advertisement`);
  return context.body(Buffer.concat([Buffer.from(GREETING), refs]));
}

function uploadPack(context: Context, offered: OfferedRefs, wants: Buffer): Response {
  const env = { ...withoutGitLocation(process.env), ...PROTOCOL };
  const { signal } = context.req.raw;
  const args = uploadArguments(offered);
  // The fetching git reports an answer that is cut short.
  const { child: git } = startProgram('git', args, { env, signal });
  git.stderr.resume();
  git.stdin.end(wants);
  context.header('content-type', `application/x-${SERVICE}-result`);
  return context.body(Readable.toWeb(git.stdout) as ReadableStream);
}

function uploadArguments({ mirror, refs }: OfferedRefs, ...flags: string[]): string[] {
  const hidden = ['HEAD', 'refs', ...refs.map((ref) => `!${ref}`)];
  return [
    ...hidden.flatMap((name) => ['-c', `uploadpack.hideRefs=${name}`]),
    ...['upload-pack', '--stateless-rpc', ...flags, '--', mirror],
  ];
}
