import type { Context } from 'hono';
import { getCookie, setCookie } from 'hono/cookie';

type Purpose = 'session' | 'problem' | `sign-in-${string}`;

export function readCookie(context: Context, origin: string, purpose: Purpose): string | undefined {
  return getCookie(context, nameOf(origin, purpose));
}

/** One for each sign-in that is under way. A browser sends the oldest first. */
export function readSignInCookies(context: Context, origin: string): [Purpose, string][] {
  const prefix = nameOf(origin, 'sign-in-');
  return Object.entries(getCookie(context))
    .filter(([name]) => name.startsWith(prefix))
    .map(([name, value]) => [`sign-in-${name.slice(prefix.length)}`, value]);
}

/** With no lifetime, it removes the cookie. */
export function writeCookie(
  context: Context,
  origin: string,
  purpose: Purpose,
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
function nameOf(origin: string, purpose: Purpose): string {
  const { protocol, port } = new URL(origin);
  return `${protocol === 'https:' ? '__Host-' : ''}hamster${port}-${purpose}`;
}
