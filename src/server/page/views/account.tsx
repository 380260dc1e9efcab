import { useState } from 'hono/jsx/dom';
import type { OwnAccess } from '../../access/own-access.ts';
import { handleOf, type Member } from '../../access/roles.ts';
import type { PageSession } from '../../routes/session.ts';
import { useData } from '../hooks.ts';
import { Heading, type Markup, Pending, Pill } from '../parts/basics.tsx';
import { Dialog } from '../parts/dialog.tsx';
import { request } from '../request.ts';
import { signInAddress } from '../session.ts';
import { dateOf, ROLE_NAMES } from '../wording.ts';

export function AccountView({ session, member }: { session: PageSession; member: Member }): Markup {
  const loaded = useData<OwnAccess[]>('/access');
  const section = (kind: OwnAccess['kind'], title: string, none: string): Markup => {
    const all = loaded.data?.filter((each) => each.kind === kind) ?? [];
    return (
      <section>
        <h2>{title}</h2>
        <ul class="card rows" aria-label={title}>
          {all.map((access) => (
            <AccessRow key={access.id} access={access} />
          ))}
        </ul>
        <p class="hint">{loaded.data && all.length === 0 ? none : ''}</p>
      </section>
    );
  };
  return (
    <div class="view">
      <Heading title="Your account" about={`${handleOf(member)} · ${ROLE_NAMES[member.role]}`}>
        {session.provider && (
          <a class="button" href={signInAddress(session, { switchesAccount: true })}>
            Use another account
          </a>
        )}
      </Heading>
      {!loaded.data && <Pending loaded={loaded} />}
      {section('browser', 'Browsers', 'None is signed in.')}
      {section('client', 'MCP clients', `None is connected. The address is ${session.origin}/mcp`)}
    </div>
  );
}

function AccessRow({ access: { id, kind, name, time, isCurrent } }: { access: OwnAccess }): Markup {
  const [isAsked, setAsked] = useState(false);
  const when = `${kind === 'browser' ? 'Signed in' : 'Last renewed'} ${dateOf(time)}`;
  return (
    <li>
      <div class="grow">
        <strong>{name}</strong>
        <p class="quiet">{when}</p>
      </div>
      {isCurrent ? (
        <Pill status="this_browser" />
      ) : (
        <button type="button" aria-label={`Revoke ${name}`} onClick={() => setAsked(true)}>
          Revoke
        </button>
      )}
      {isAsked && (
        <Dialog
          title={`Revoke ${name}?`}
          verb="Revoke"
          isDangerous
          submit={() => request('DELETE', `/access/${encodeURIComponent(id)}`)}
          onClose={() => setAsked(false)}
        >
          <p>It can no longer act as you. Deliveries that it began go on.</p>
        </Dialog>
      )}
    </li>
  );
}
