/** The three ways in: the admin link, the provider in a browser, and `hamster login`. And the ways out. */

import type { Context } from 'hono';
import * as z from 'zod';
import { CALLBACK_PATH, PATIENCE_MINUTES } from '../../auth/redirect.ts';
import { readInput } from '../../environments/inputs.ts';
import { describeError, HamsterError } from '../../platform/errors.ts';
import { parseJson } from '../../platform/parse-json.ts';
import { LIFETIMES } from '../access/credentials.ts';
import { describeBrowser, listOwnAccess, revokeOwnAccess } from '../access/own-access.ts';
import { type Member, SHOWN_MEMBER } from '../access/roles.ts';
import type { SignInChecks } from '../access/sign-in.ts';
import { Denial } from '../failure.ts';
import {
  findActor,
  presented,
  readCookie,
  readSignInCookies,
  writeCookie,
} from '../http/guards.ts';
import { bodyOf, openRoute, parameter, proofRoute, type Route, route } from '../http/route.ts';
import type { Team } from '../team.ts';

export interface PageSession {
  member: Member | null;
  origin: string;
  /** What to call the provider. Null if sign-in is not set up. */
  provider: string | null;
  /** Why this browser's last sign-in failed, or why the member whom its page shows is signed out. */
  problem: string | null;
  /** Whether the member whom the page shows is one no longer. */
  wasRemoved: boolean;
}

/** A place in the page, so it cannot lead to another site. */
const placeSchema = z
  .string()
  .regex(/^#\/[!-~]{0,2000}$/)
  .catch('');

/**
 * A sign-in under way lives in the browser, so a stranger can make the server store nothing. Each
 * has a cookie of its own, named after its state, so that one tab's does not replace another's.
 */
const attemptSchema = z.object({
  pkceCodeVerifier: z.string(),
  expectedState: z.string(),
  expectedNonce: z.string(),
  next: placeSchema,
});

/** Of all those cookies together. A proxy refuses a header line of 8 KB. */
const ATTEMPTS_LENGTH = 5000;

const REMOVED = 'An admin has removed you from this server.';

const loginSchema = z.strictObject({ idToken: z.string(), accessToken: z.string().optional() });

export function sessionRoutes(team: Team): Route[] {
  const { origin, members, credentials, signIn, audit, accessChanges } = team;
  return [
    openRoute('GET /api/session', (context): PageSession => {
      const member = findActor(team, presented(team, context))?.member ?? null;
      const failure = readCookie(context, origin, 'problem');
      if (failure) writeCookie(context, origin, 'problem');
      const problem = failure || (member ? null : whySignedOut(team, context));
      const wasRemoved = problem === REMOVED;
      return { member, origin, provider: signIn.label, problem, wasRemoved };
    }),
    route('member', 'DELETE /api/session', ({ context }) => {
      const { via, token } = presented(team, context);
      credentials.spend(via, token);
      if (via === 'web') {
        writeCookie(context, origin, 'session');
        accessChanges.announce();
      }
      return {};
    }),
    proofRoute('POST /api/session/admin-link', async (context) => {
      const { token } = readInput(z.strictObject({ token: z.string() }), await bodyOf(context));
      if (!credentials.spend('admin-link', token)) {
        const hint = '`hamster serve --admin-link` prints another.';
        throw new Denial('unauthenticated', 'That link has been used, or has run out.', hint);
      }
      const member = members.admitOwner();
      audit.record({ member, via: 'web' }, 'session.admin-link');
      openSession(team, context, member);
      return member;
    }),
    proofRoute('POST /api/session/login', async (context) => {
      const tokens = readInput(loginSchema, await bodyOf(context));
      const member = members.admit(await signIn.verify(tokens), 'cli');
      audit.record({ member, via: 'cli' }, 'session.sign-in');
      return { token: credentials.issue('cli', member.id) };
    }),
    openRoute('GET /sign-in', (context) => {
      const next = placeSchema.parse(context.req.query('next'));
      return orBackToPage(team, context, next, async () => {
        const switchesAccount = context.req.query('switch') !== undefined;
        const { address, checks } = await signIn.begin(origin + CALLBACK_PATH, { switchesAccount });
        keepAttempt(team, context, { ...checks, next });
        return context.redirect(address);
      });
    }),
    openRoute(`GET ${CALLBACK_PATH}`, (context) => {
      const { next, ...checks } = takeAttempt(team, context) ?? { next: '' };
      return orBackToPage(team, context, next, async () => {
        if (!('expectedState' in checks)) {
          throw new HamsterError('That sign-in took too long, or began elsewhere.');
        }
        const returned = new URL(CALLBACK_PATH + new URL(context.req.url).search, origin);
        const member = members.admit(await signIn.finish(returned, checks), 'web');
        audit.record({ member, via: 'web' }, 'session.sign-in');
        openSession(team, context, member);
        return context.redirect(`/${next}`);
      });
    }),
    route('member', 'GET /api/access', ({ context, actor }) =>
      listOwnAccess(team, actor, presented(team, context).token),
    ),
    route('member', 'DELETE /api/access/:id', ({ context, actor }) => {
      revokeOwnAccess(team, actor, parameter(context, 'id'));
      return {};
    }),
  ];
}

function whySignedOut({ members }: Team, context: Context): string | null {
  const shown = context.req.header(SHOWN_MEMBER);
  if (!shown) return null;
  const member = members.find(shown);
  if (!member) return REMOVED;
  if (!member.joinedAt) return 'An admin has invited you again, which signs you out.';
  return 'You were signed out in another tab or browser, or your sign-in ran out.';
}

/**
 * The browser's last session ends, since nothing could use or end it once its cookie is replaced.
 * That is not announced: a page would ask who is signed in before the new cookie had arrived.
 */
function openSession({ origin, credentials }: Team, context: Context, member: Member): void {
  credentials.spend('web', readCookie(context, origin, 'session') ?? '');
  const browser = describeBrowser(context.req.header('user-agent'));
  const value = credentials.issue('web', member.id, { browser });
  writeCookie(context, origin, 'session', { value, seconds: LIFETIMES.web });
  writeCookie(context, origin, 'problem');
}

/** The problem goes in a cookie and not the address, where any link could put words on the page. */
async function orBackToPage(
  { origin }: Team,
  context: Context,
  next: string,
  step: () => Promise<Response>,
): Promise<Response> {
  try {
    return await step();
  } catch (error) {
    if (!(error instanceof HamsterError)) throw error;
    writeCookie(context, origin, 'problem', { value: describeError(error), seconds: 60 });
    return context.redirect(`/${next}`);
  }
}

/** The oldest attempts make room. */
function keepAttempt(
  { origin }: Team,
  context: Context,
  attempt: SignInChecks & { next: string },
): void {
  const value = JSON.stringify(attempt);
  let length = encodeURIComponent(value).length;
  for (const [purpose, earlier] of readSignInCookies(context, origin).reverse()) {
    length += purpose.length + encodeURIComponent(earlier).length;
    if (length > ATTEMPTS_LENGTH) writeCookie(context, origin, purpose);
  }
  const seconds = PATIENCE_MINUTES * 60;
  writeCookie(context, origin, `sign-in-${attempt.expectedState}`, { value, seconds });
}

function takeAttempt(
  { origin }: Team,
  context: Context,
): z.infer<typeof attemptSchema> | undefined {
  const wanted = `sign-in-${context.req.query('state')}`;
  const [purpose, value] = readSignInCookies(context, origin).find(([it]) => it === wanted) ?? [];
  if (purpose) writeCookie(context, origin, purpose);
  return attemptSchema.safeParse(parseJson(value ?? '')).data;
}
