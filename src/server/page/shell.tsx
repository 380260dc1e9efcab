import { useEffect, useRef, useState } from 'hono/jsx/dom';
import { holds, type Member } from '../access/roles.ts';
import type { PageSession } from '../routes/session.ts';
import { useAction, useListener, watchChanges } from './hooks.ts';
import type { Markup } from './parts/basics.tsx';
import { Toast } from './parts/toast.tsx';
import { link } from './request.ts';
import { signOut } from './session.ts';
import { AccountView } from './views/account.tsx';
import { AuditView } from './views/audit.tsx';
import { DeliveriesView } from './views/deliveries.tsx';
import { DeliveryView } from './views/delivery.tsx';
import { EnvironmentView } from './views/environment.tsx';
import { EnvironmentsView } from './views/environments.tsx';
import { MembersView } from './views/members.tsx';
import { ROLE_NAMES } from './wording.ts';

const TABS = [
  ['environments', 'Environments', 'member'],
  ['deliveries', 'Deliveries', 'member'],
  ['members', 'Members', 'admin'],
  ['audit', 'Audit log', 'admin'],
] as const;

interface ShellProps {
  session: PageSession;
  member: Member;
  /** The address's fragment, such as `#/deliveries/3f2a`. */
  place: string;
}

export function Shell({ session, member, place }: ShellProps): Markup {
  const [isOffline, setOffline] = useState(false);
  const main = useRef<HTMLElement>(null);
  useListener(link, 'offline', () => setOffline(true));
  useListener(link, 'online', () => setOffline(false));
  useListener(window, 'hashchange', () => {
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  });
  useEffect(() => {
    const unmounted = new AbortController();
    watchChanges(unmounted.signal);
    return () => unmounted.abort();
  }, []);

  const tabs = TABS.filter(([, , role]) => holds(member, role));
  const [, named, item] = place.split('/');
  const tab =
    named === 'account' ? named : (tabs.find(([id]) => id === named)?.[0] ?? 'environments');
  const leaving = useAction();
  const leave = (): Promise<void> => leaving.run(signOut);
  return (
    <div>
      <header>
        <a class="brand" href="#/">
          <img src="/icon.svg" alt="" width={28} height={28} />
          Hamster
        </a>
        <nav>
          {tabs.map(([id, label]) => (
            <a href={`#/${id}`} aria-current={id === tab ? 'page' : 'false'}>
              {label}
            </a>
          ))}
        </nav>
        <a class="who" href="#/account" title="Your account">
          <span class="person">{member.name ?? member.email}</span>
          <span>{`· ${ROLE_NAMES[member.role]}`}</span>
        </a>
        <button type="button" aria-busy={`${leaving.isBusy}`} onClick={leave}>
          Sign out
        </button>
      </header>
      <div role="alert">
        {leaving.problem && (
          <div class="banner">
            <p>{`You are still signed in. ${leaving.problem}`}</p>
            <button type="button" onClick={leave}>
              Try again
            </button>
          </div>
        )}
      </div>
      <p class="offline" role="alert">
        {isOffline ? 'The server is out of reach. This page catches up once it is back.' : ''}
      </p>
      <main ref={main} tabindex={-1}>
        <div key={place}>{viewOf(tab, tab === named ? item : undefined, session, member)}</div>
      </main>
      <Toast />
    </div>
  );
}

function viewOf(
  tab: (typeof TABS)[number][0] | 'account',
  item: string | undefined,
  session: PageSession,
  member: Member,
): Markup {
  // Unlike `decodeURIComponent`, this does not throw on an address that was cut short.
  const name = new URLSearchParams(`name=${item ?? ''}`).get('name');
  switch (tab) {
    case 'environments':
      return name ? (
        <EnvironmentView name={name} member={member} />
      ) : (
        <EnvironmentsView member={member} />
      );
    case 'deliveries':
      return name ? <DeliveryView id={name} member={member} /> : <DeliveriesView />;
    case 'account':
      return <AccountView session={session} member={member} />;
    case 'members':
      return <MembersView session={session} />;
    case 'audit':
      return <AuditView before={item} />;
  }
}
