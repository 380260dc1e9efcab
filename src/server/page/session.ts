/** Whom the page shows. That changes only with a load of the page, or a sign-in on it. */

import { useEffect, useState } from 'hono/jsx/dom';
import type { Member } from '../access/roles.ts';
import type { PageSession } from '../routes/session.ts';
import { oneAtATime } from './hooks.ts';
import { link, request, showMember } from './request.ts';
import { ROLE_NAMES } from './wording.ts';

const ADMIN_LINK = '#/admin-link/';

interface KnownSession {
  session?: PageSession;
  /** Who has signed in since, in another tab. */
  other?: Member;
  /** A sign-in that failed, a new role, or why they were signed out. */
  notice?: string | undefined;
  /** Why the session could not be read. */
  failure?: string;
}

export interface SessionState extends KnownSession {
  reload(): void;
  dismiss(): void;
}

export function useSession(): SessionState {
  const [known, setKnown] = useState<KnownSession>({});
  const reload = (): void => void link.dispatchEvent(new Event('session'));
  useEffect(() => {
    const load = oneAtATime(async () => {
      const byLink = await spendAdminLink();
      const change = await request<PageSession>('GET', '/session').then(
        (fresh) => (before: KnownSession) => {
          const problem = byLink?.problem ?? fresh.problem;
          return learn(byLink && !byLink.problem ? {} : before, { ...fresh, problem });
        },
        ({ message }: Error) =>
          (before: KnownSession) => ({ ...before, failure: message }),
      );
      setKnown(change);
    });
    link.addEventListener('session', load);
    addEventListener('focus', load);
    addEventListener('hashchange', () => location.hash.startsWith(ADMIN_LINK) && load());
    document.addEventListener('visibilitychange', () => document.hidden || load());
    load();
  }, []);
  const dismiss = (): void => setKnown((before) => ({ ...before, notice: undefined }));
  return { ...known, reload, dismiss };
}

function learn(before: KnownSession, session: PageSession): KnownSession {
  const [shown, now] = [before.session?.member, session.member];
  if (shown && now && shown.id !== now.id) return { ...before, other: now };
  // A filled form waits for them to sign in again. The page gives way once it is closed.
  if (shown && !now && !session.wasRemoved && document.querySelector('dialog.filled'))
    return before;
  showMember(now?.id);
  const newRole =
    shown && now && shown.role !== now.role
      ? `Your role has been changed from ${ROLE_NAMES[shown.role]} to ${ROLE_NAMES[now.role]}.`
      : undefined;
  const earlier = shown?.id === now?.id ? before.notice : undefined;
  return { session, notice: session.problem ?? newRole ?? earlier };
}

/** Undefined if the address holds none. The link leaves no trace in the browser's history. */
async function spendAdminLink(): Promise<{ problem?: string } | undefined> {
  if (!location.hash.startsWith(ADMIN_LINK)) return undefined;
  const token = location.hash.slice(ADMIN_LINK.length);
  location.replace('#/');
  return request('POST', '/session/admin-link', { body: { token } }).then(
    () => ({}),
    ({ message }: Error) => ({ problem: message }),
  );
}

/** Rejects if they are still signed in. */
export async function signOut(): Promise<void> {
  await request('DELETE', '/session');
  // A load shows the sign-in page with no word on why, and leaves nothing of theirs in memory.
  location.reload();
}

/** With `switchesAccount`, the provider asks who is there even though it knows the browser. */
export function signInAddress({ origin }: PageSession, { switchesAccount = false } = {}): string {
  const query = { next: location.hash, ...(switchesAccount && { switch: '1' }) };
  return `${origin}/sign-in?${new URLSearchParams(query)}`;
}
