/** The two pages that stand alone: signing in, and letting an MCP client in. */

import type { Member } from '../../access/roles.ts';
import type { PageSession } from '../../routes/session.ts';
import { useAction, useData } from '../hooks.ts';
import { type Markup, Pending, Problem } from '../parts/basics.tsx';
import { request } from '../request.ts';
import { signInAddress } from '../session.ts';
import { ROLE_NAMES } from '../wording.ts';

export function SignInView(props: { session: PageSession; problem: string | undefined }): Markup {
  const { session, problem } = props;
  const { provider } = session;
  return (
    <main class="card gate">
      <img src="/icon.svg" alt="" width={56} height={56} />
      <h1>Sign in to Hamster</h1>
      <p class="quiet">
        {provider
          ? "Your team's environments and deliveries, for people who are invited."
          : 'Open the one-time link that “hamster serve” printed in its terminal.'}
      </p>
      <Problem text={problem} />
      {provider && (
        <a class="button primary" href={signInAddress(session)}>
          Sign in with {provider}
        </a>
      )}
      <SwitchLink session={session} />
    </main>
  );
}

function SwitchLink({ session }: { session: PageSession }): Markup {
  const address = signInAddress(session, { switchesAccount: true });
  return <p class="hint">{session.provider ? <a href={address}>Use another account</a> : ''}</p>;
}

export function ConsentView(props: {
  query: string;
  session: PageSession;
  member: Member;
}): Markup {
  const { query, session, member } = props;
  const path = `/consent?${query}`;
  const loaded = useData<{ name: string; redirect: string }>(path, { isLive: false });
  const { problem, run } = useAction();
  const answer = (allow: boolean): Promise<void> =>
    run(async () => {
      location.assign(
        (await request<{ address: string }>('POST', path, { body: { allow } })).address,
      );
    });
  const client = loaded.data;
  return (
    <main class="card gate">
      <img src="/icon.svg" alt="" width={56} height={56} />
      <h1>{client ? `Let “${client.name}” in?` : 'Let a client in?'}</h1>
      {client ? (
        <div class="stack">
          <p class="quiet">
            It could read briefs and diffs, and start, stop and push deliveries, as{' '}
            {member.email ?? 'the owner'}, with the role {ROLE_NAMES[member.role]}. Allow it only if
            you have just asked it to connect.
          </p>
          <p class="hint">Your answer goes to {client.redirect}</p>
          <Problem text={problem} />
          <div class="actions">
            <button type="button" onClick={() => answer(false)}>
              Deny
            </button>
            <button type="button" class="primary" onClick={() => answer(true)}>
              Allow
            </button>
          </div>
          <SwitchLink session={session} />
        </div>
      ) : (
        <Pending loaded={loaded} />
      )}
    </main>
  );
}
