import { useState } from 'hono/jsx/dom';
import { handleOf, type Member, type MemberRole, ROLES } from '../../access/roles.ts';
import type { PageSession } from '../../routes/session.ts';
import { useData } from '../hooks.ts';
import { Heading, type Markup, Pending, Pill } from '../parts/basics.tsx';
import { Dialog, saveAgain } from '../parts/dialog.tsx';
import { isRefused, request } from '../request.ts';
import { ROLE_NAMES } from '../wording.ts';

const RIGHTS: Record<MemberRole, string> = {
  member: 'Delivers briefs into Active environments.',
  creator: 'Also creates, edits, resets and deletes environments.',
  admin: 'Also invites people, sets roles and reads the audit log.',
};

interface MemberFields {
  role: MemberRole;
  slackUser: string;
}

const NO_SIGN_IN =
  'Sign-in is not set up, so nobody whom you invite can get in yet. Set login.clientId on the server, and start it again.';

export function MembersView({ session }: { session: PageSession }): Markup {
  const loaded = useData<Member[]>('/members');
  const [isInviting, setInviting] = useState(false);
  const invite = (form: FormData): Promise<unknown> =>
    request('POST', '/members', { body: Object.fromEntries(form) });
  return (
    <div class="view">
      <Heading title="Members" about="Only people who are invited can sign in.">
        <button type="button" class="primary" onClick={() => setInviting(true)}>
          Invite
        </button>
      </Heading>
      <p class="note">{session.provider ? '' : NO_SIGN_IN}</p>
      {!loaded.data && <Pending loaded={loaded} />}
      <ul class="card rows members" aria-label="Members">
        {loaded.data?.map((member) => (
          <MemberRow key={member.id} member={member} isSelf={member.id === session.member?.id} />
        ))}
      </ul>
      {isInviting && (
        <Dialog
          title="Invite someone"
          verb="Invite"
          submit={invite}
          onClose={() => setInviting(false)}
        >
          <label class="field">
            Email address
            <input type="email" name="email" required placeholder="name@example.com" />
          </label>
          <RoleChoice current="member" />
          <p class="hint">No email is sent. Give them this address: {session.origin}</p>
        </Dialog>
      )}
    </div>
  );
}

function MemberRow({ member, isSelf }: { member: Member; isSelf: boolean }): Markup {
  const [deed, setDeed] = useState<'edit' | 'invite' | 'remove' | undefined>(undefined);
  const { id, name, email, role, slackUser, joinedAt, warning } = member;
  const who = handleOf(member);
  const onClose = (): void => setDeed(undefined);
  const facts = [
    ROLE_NAMES[role],
    email ? name && email : 'signs in by the admin link',
    slackUser && `Slack ${slackUser}`,
  ];
  return (
    <li>
      <div class="grow">
        <div class="titled">
          <strong>{name ?? who}</strong>
          {(isSelf || !joinedAt) && <Pill status={isSelf ? 'you' : 'invited'} />}
        </div>
        <p class="quiet">{facts.filter(Boolean).join(' · ')}</p>
        <p class="cause">{warning ?? ''}</p>
      </div>
      <div class="actions">
        <button type="button" aria-label={`Edit ${who}`} onClick={() => setDeed('edit')}>
          Edit
        </button>
        {email && joinedAt && !isSelf && (
          <button
            type="button"
            aria-label={`Invite ${who} again`}
            onClick={() => setDeed('invite')}
          >
            Invite again
          </button>
        )}
        <button type="button" aria-label={`Remove ${who}`} onClick={() => setDeed('remove')}>
          Remove
        </button>
      </div>
      {deed === 'edit' && <EditDialog member={member} onClose={onClose} />}
      {deed === 'invite' && (
        <Dialog
          title={`Invite ${who} again?`}
          verb="Invite again"
          isDangerous
          submit={() => request('POST', `/members/${id}/invite`)}
          onClose={onClose}
        >
          <p>
            Do this if their account at the provider was made again. They are signed out everywhere,
            and the next account with this address takes their place, with their role.
          </p>
        </Dialog>
      )}
      {deed === 'remove' && (
        <Dialog
          title={`Remove ${who}?`}
          verb="Remove"
          isDangerous
          submit={() => request('DELETE', `/members/${id}`)}
          onClose={onClose}
        >
          <p>They are signed out everywhere at once. Their deliveries go on.</p>
        </Dialog>
      )}
    </li>
  );
}

function EditDialog({ member, onClose }: { member: Member; onClose(): void }): Markup {
  const fieldsOf = ({ role, slackUser }: Member): MemberFields => ({
    role,
    slackUser: slackUser ?? '',
  });
  // The form is of the member as they were when it was opened, however they change meanwhile.
  const [first] = useState(fieldsOf(member));
  const [was, setWas] = useState(first);
  const [touched] = useState(new Set<string>());

  async function submit(form: FormData): Promise<void> {
    for (const [field, value] of form) {
      if (value !== first[field as keyof MemberFields]) touched.add(field);
    }
    const changed = Object.fromEntries([...form].filter(([field]) => touched.has(field)));
    const body = { ...changed, was };
    await request('PATCH', `/members/${member.id}`, { body }).catch(async (error) => {
      if (!isRefused(error, 'stale')) throw error;
      const all = await request<Member[]>('GET', '/members');
      setWas(fieldsOf(all.find(({ id }) => id === member.id) ?? member));
      throw saveAgain(error);
    });
  }
  return (
    <Dialog title={`Edit ${handleOf(member)}`} verb="Save" submit={submit} onClose={onClose}>
      <RoleChoice current={first.role} />
      <label class="field">
        Slack member ID
        <input name="slackUser" placeholder="U012AB3CD" value={first.slackUser} />
      </label>
    </Dialog>
  );
}

function RoleChoice({ current }: { current: MemberRole }): Markup {
  return (
    <fieldset class="choices">
      <legend>Role</legend>
      {ROLES.map((role) => (
        <label>
          <input type="radio" name="role" value={role} checked={role === current} />
          <span>
            <strong>{ROLE_NAMES[role]}</strong>
            <small>{RIGHTS[role]}</small>
          </span>
        </label>
      ))}
    </fieldset>
  );
}
