/** Git's smart HTTP protocol, read-only, for one delivery's branches at a time. */

import { spawn } from 'node:child_process';
import { Readable } from 'node:stream';
import { gunzipSync } from 'node:zlib';
import type { Context } from 'hono';
import { Refusal } from '../../environments/refusal.ts';
import { withoutGitLocation } from '../../platform/git.ts';
import { Denial } from '../failure.ts';
import { BODY_BYTES } from '../http/guards.ts';
import { openRoute, parameter, type Route } from '../http/route.ts';
import type { Team } from '../team.ts';

const SERVICE = 'git-upload-pack';
const GREETING = `001e# service=${SERVICE}\n0000`;

interface Offered {
  mirror: string;
  branches: string[];
}

export function gitRoutes(team: Team): Route[] {
  return [
    openRoute('GET /git/:id/:ticket/:repo/info/refs', async (context) => {
      const offered = await offeredAt(team, context);
      if (context.req.query('service') !== SERVICE) {
        throw new Denial('forbidden', 'A delivered branch can only be fetched.');
      }
      return uploadPack(context, offered);
    }),
    openRoute(`POST /git/:id/:ticket/:repo/${SERVICE}`, async (context) => {
      const offered = await offeredAt(team, context);
      const sent = Buffer.from(await context.req.arrayBuffer());
      const isZipped = context.req.header('content-encoding') === 'gzip';
      const wants = isZipped ? gunzipSync(sent, { maxOutputLength: BODY_BYTES.member }) : sent;
      return uploadPack(context, offered, wants);
    }),
  ];
}

async function offeredAt(team: Team, context: Context): Promise<Offered> {
  const id = parameter(context, 'id');
  if (!team.members.find(team.tickets.holderOf(parameter(context, 'ticket'), id))) {
    throw new Denial('forbidden', 'That address has run out.', 'The delivery shows a new one.');
  }
  const { branches, unlanded } = await team.environments.getDelivery(id);
  const own = [...branches, ...unlanded].filter(({ repo }) => repo === parameter(context, 'repo'));
  if (own[0]) return { mirror: own[0].mirror, branches: own.map(({ name }) => name) };
  throw new Refusal('not-found', 'The delivery has no branch in that repo.');
}

/** Protocol 0, because version 2 hands out any object whose name is known, hidden or not. */
function uploadPack(context: Context, { mirror, branches }: Offered, wants?: Buffer): Response {
  const hidden = ['HEAD', 'refs', ...branches.map((name) => `!refs/heads/${name}`)];
  const args = [
    ...hidden.flatMap((refs) => ['-c', `uploadpack.hideRefs=${refs}`]),
    ...['upload-pack', '--stateless-rpc', ...(wants ? [] : ['--advertise-refs']), '--', mirror],
  ];
  const env = { ...withoutGitLocation(process.env), GIT_PROTOCOL: 'version=0' };
  const { signal } = context.req.raw;
  const git = spawn('git', args, { env, signal, stdio: ['pipe', 'pipe', 'ignore'] });
  // The fetching git reports an answer that is cut short.
  git.on('error', () => {});
  git.stdin.on('error', () => {}).end(wants);
  if (!wants) git.stdout.unshift(GREETING);
  context.header('content-type', `application/x-${SERVICE}-${wants ? 'result' : 'advertisement'}`);
  return context.body(Readable.toWeb(git.stdout) as ReadableStream);
}
