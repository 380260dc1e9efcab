/** What a request must pass before any route sees it, and the cookies that it may bring. */

import type { Context, MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { getCookie, setCookie } from 'hono/cookie';
import { secureHeaders } from 'hono/secure-headers';
import { formatSize } from '../../platform/wording.ts';
import { bearerIn } from '../../protocols/http.ts';
import { type AccessChannel, type Actor, handleOf, SHOWN_MEMBER } from '../access/roles.ts';
import { isLoopback } from '../address.ts';
import { Denial } from '../failure.ts';
import type { Team } from '../team.ts';

/** A member's has room for the largest paste and commands. */
export const BODY_BYTES = { anyone: 64 * 1024, member: 4 * 1024 * 1024 };

export const strictHeaders = secureHeaders({
  xFrameOptions: 'DENY',
  referrerPolicy: 'same-origin',
  strictTransportSecurity: 'max-age=15552000',
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    styleSrc: ["'self'"],
    imgSrc: ["'self'"],
    connectSrc: ["'self'"],
    baseUri: ["'none'"],
    formAction: ["'none'"],
    frameAncestors: ["'none'"],
    requireTrustedTypesFor: ["'script'"],
  },
});

/** Any site can make a browser call loopback, directly or through a name that it rebinds. */
export function ownSiteOnly({ origin }: Team): MiddlewareHandler {
  return async (context, next) => {
    const { host, hostname } = new URL(context.req.url);
    if (host !== new URL(origin).host && !isLoopback(hostname)) {
      const hint = 'To reach it by another name, set `server.url`.';
      throw new Denial('forbidden', 'This server does not answer to that name.', hint);
    }
    const own = isLoopback(hostname) ? [origin, `http://${host}`] : [origin];
    const from = context.req.header('origin');
    if (from !== undefined && !own.includes(from)) throw fromElsewhere();
    context.header('cache-control', 'no-store');
    await next();
  };
}

export function limitBody(maxSize: number): MiddlewareHandler {
  return bodyLimit({
    maxSize,
    onError(context) {
      // The rest of the body is still on its way, so the connection cannot be used again.
      context.header('connection', 'close');
      const message = `The request is over the limit of ${formatSize(maxSize)}.`;
      throw new Denial('too-large', message, 'Nothing was changed.');
    },
  });
}

export interface Presented {
  via: Exclude<AccessChannel, 'slack'>;
  token: string;
}

/** A bearer token is the command line's, or at `/mcp` an agent's. A cookie is the page's. */
export function presented({ origin }: Team, context: Context, isMcp = false): Presented {
  const bearer = bearerIn(context.req.header('authorization'));
  if (isMcp || bearer) return { via: isMcp ? 'mcp' : 'cli', token: bearer ?? '' };

  const token = readCookie(context, origin, 'session') ?? '';
  // A browser names the origin of every write, and `ownSiteOnly` has checked that name.
  const isWrite = !['GET', 'HEAD'].includes(context.req.method);
  if (token && isWrite && !context.req.header('origin')) throw fromElsewhere();
  return { via: 'web', token };
}

/** The role is read anew each time, so a change of it holds from the next request. */
export function findActor(team: Team, { via, token }: Presented): Actor | undefined {
  const member = team.members.find(team.credentials.find(via, token)?.member);
  return member && { member, via };
}

/**
 * All tabs share one cookie, so a page may show someone who is no longer the one signed in. A
 * browser, which `Sec-Fetch-Site` tells from a script, must say whom it shows with every change.
 */
export function requireShownMember({ req }: Context, { member, via }: Actor): void {
  if (via !== 'web' || req.method === 'GET') return;
  const shown = req.header(SHOWN_MEMBER);
  if (shown === undefined ? !req.header('sec-fetch-site') : shown === member.id) return;
  const message = `This browser is now signed in as ${handleOf(member)}, whom this page does not show.`;
  throw new Denial('other-member', message, 'Nothing was changed. Reload to go on as them.');
}

function fromElsewhere(): Denial {
  return new Denial('forbidden', "The request did not come from this server's page.");
}

type CookiePurpose = 'session' | 'problem' | `sign-in-${string}`;

export function readCookie(
  context: Context,
  origin: string,
  purpose: CookiePurpose,
): string | undefined {
  return getCookie(context, nameOf(origin, purpose));
}

/** One for each sign-in that is under way. A browser sends the oldest first. */
export function readSignInCookies(context: Context, origin: string): [CookiePurpose, string][] {
  const prefix = nameOf(origin, 'sign-in-');
  return Object.entries(getCookie(context))
    .filter(([name]) => name.startsWith(prefix))
    .map(([name, value]) => [`sign-in-${name.slice(prefix.length)}`, value]);
}

/** With no lifetime, it removes the cookie. */
export function writeCookie(
  context: Context,
  origin: string,
  purpose: CookiePurpose,
  { value = '', seconds = 0 } = {},
): void {
  setCookie(context, nameOf(origin, purpose), value, {
    path: '/',
    httpOnly: true,
    sameSite: 'Lax',
    secure: origin.startsWith('https:'),
    maxAge: seconds,
  });
}

/** A browser shares cookies among a host's ports, and lets a sibling domain set all but `__Host-`. */
function nameOf(origin: string, purpose: CookiePurpose): string {
  const { protocol, port } = new URL(origin);
  return `${protocol === 'https:' ? '__Host-' : ''}hamster${port}-${purpose}`;
}
