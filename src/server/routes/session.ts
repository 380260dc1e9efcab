/** The three ways in: the admin link, the provider in a browser, and `hamster login`. */

import type { Context } from 'hono';
import * as z from 'zod';
import { CALLBACK_PATH, PATIENCE_MINUTES } from '../../auth/redirect.ts';
import { readInput } from '../../environments/inputs.ts';
import { HamsterError } from '../../platform/errors.ts';
import { parseJson } from '../../platform/parse-json.ts';
import { LIFETIMES } from '../access/credentials.ts';
import type { Member } from '../access/roles.ts';
import { Denial } from '../failure.ts';
import { readCookie, writeCookie } from '../http/cookies.ts';
import { findActor, presented } from '../http/guards.ts';
import { bodyOf, openRoute, type Route, route } from '../http/route.ts';
import type { Team } from '../team.ts';

export interface Session {
  member: Member | null;
  origin: string;
  /** What to call the provider. Null if sign-in is not set up. */
  provider: string | null;
  /** Why this browser's last sign-in failed. */
  problem: string | null;
}

/** A sign-in under way lives in the browser, so a stranger can make the server store nothing. */
const attemptSchema = z.object({
  checks: z
    .object({ pkceCodeVerifier: z.string(), expectedState: z.string(), expectedNonce: z.string() })
    .optional(),
  /** A place in the page, so it cannot lead to another site. */
  next: z
    .string()
    .regex(/^#\/[!-~]{0,2000}$/)
    .catch(''),
  problem: z.string().optional(),
});
type Attempt = z.infer<typeof attemptSchema>;

export function sessionRoutes(team: Team): Route[] {
  const { origin, members, credentials, signIn, audit } = team;
  return [
    openRoute('GET /api/session', (context): Session => {
      const member = findActor(team, presented(team, context))?.member ?? null;
      const problem = readAttempt(team, context)?.problem ?? null;
      return { member, origin, provider: signIn.label, problem };
    }),
    route('member', 'DELETE /api/session', ({ context }) => {
      const { via, token } = presented(team, context);
      credentials.spend(via, token);
      writeCookie(context, origin, 'session');
      return {};
    }),
    openRoute('POST /api/session/admin-link', async (context) => {
      const { token } = readInput(z.strictObject({ token: z.string() }), await bodyOf(context));
      if (!credentials.spend('admin-link', token)) {
        const hint = '`hamster serve --admin-link` prints another.';
        throw new Denial('unauthenticated', 'That link has been used, or has run out.', hint);
      }
      const member = members.seatOwner();
      audit.record({ member, via: 'web' }, 'session.admin-link');
      openSession(team, context, member);
      return member;
    }),
    openRoute('POST /api/session/login', async (context) => {
      const { idToken } = readInput(z.strictObject({ idToken: z.string() }), await bodyOf(context));
      const member = members.admit(await signIn.verify(idToken), 'cli');
      return { token: credentials.issue('cli', member.id) };
    }),
    openRoute('GET /sign-in', (context) => {
      const { next } = attemptSchema.parse({ next: context.req.query('next') });
      return orBackToPage(team, context, next, async () => {
        const { address, checks } = await signIn.begin(origin + CALLBACK_PATH);
        writeAttempt(team, context, { checks, next });
        return context.redirect(address);
      });
    }),
    openRoute(`GET ${CALLBACK_PATH}`, (context) => {
      const { checks, next = '' } = readAttempt(team, context) ?? {};
      return orBackToPage(team, context, next, async () => {
        if (!checks) throw new HamsterError('That sign-in took too long, or began elsewhere.');
        const returned = new URL(CALLBACK_PATH + new URL(context.req.url).search, origin);
        const member = members.admit(await signIn.finish(returned, checks), 'web');
        audit.record({ member, via: 'web' }, 'session.sign-in');
        openSession(team, context, member);
        return context.redirect(`/${next}`);
      });
    }),
  ];
}

function openSession({ origin, credentials }: Team, context: Context, member: Member): void {
  const value = credentials.issue('web', member.id);
  writeCookie(context, origin, 'session', { value, seconds: LIFETIMES.web });
  writeCookie(context, origin, 'sign-in');
}

/** The problem goes in the cookie and not the address, where any link could put words on the page. */
async function orBackToPage(
  team: Team,
  context: Context,
  next: string,
  step: () => Promise<Response>,
): Promise<Response> {
  try {
    return await step();
  } catch (error) {
    if (!(error instanceof HamsterError)) throw error;
    writeAttempt(team, context, { next, problem: `${error.message} ${error.hint ?? ''}`.trim() });
    return context.redirect(`/${next}`);
  }
}

function readAttempt({ origin }: Team, context: Context): Attempt | undefined {
  return attemptSchema.safeParse(parseJson(readCookie(context, origin, 'sign-in') ?? '')).data;
}

function writeAttempt({ origin }: Team, context: Context, attempt: Attempt): void {
  const seconds = attempt.problem ? 60 : PATIENCE_MINUTES * 60;
  writeCookie(context, origin, 'sign-in', { value: JSON.stringify(attempt), seconds });
}
