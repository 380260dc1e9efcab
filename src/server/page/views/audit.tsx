import type { AuditAction, AuditPage } from '../../access/audit.ts';
import type { AccessChannel } from '../../access/roles.ts';
import { useData } from '../hooks.ts';
import { Heading, type Markup, Pending } from '../parts/basics.tsx';
import { dateOf } from '../wording.ts';

const DEEDS: Record<AuditAction, string> = {
  'environment.create': 'created the environment',
  'environment.edit': 'edited the environment',
  'environment.reset': 'reset the environment',
  'environment.delete': 'deleted the environment',
  'delivery.start': 'started the delivery',
  'delivery.cancel': 'stopped the delivery',
  'delivery.retry': 'retried, as the delivery',
  'delivery.push': 'pushed the delivery',
  'member.invite': 'invited',
  'member.join': 'joined',
  'member.address': 'now signs in as',
  'member.edit': 'changed',
  'member.remove': 'removed',
  'session.sign-in': 'signed in',
  'session.admin-link': 'signed in by the admin link',
  'session.authorize': 'let in the MCP client',
  'session.revoke': 'revoked',
};

const CHANNELS: Record<AccessChannel, string> = {
  web: 'Web',
  cli: 'CLI',
  mcp: 'MCP',
  slack: 'Slack',
};

export function AuditView({ before }: { before: string | undefined }): Markup {
  const loaded = useData<AuditPage>(before ? `/audit?before=${Number(before)}` : '/audit');
  const { entries = [], hasOlder = false } = loaded.data ?? {};
  return (
    <div class="view">
      <Heading title="Audit log" about="Who did what, the newest first." />
      {!loaded.data && <Pending loaded={loaded} />}
      <ul class="card rows audit" aria-label="Audit log">
        {entries.map(({ id, time, actor, via, action, subject, detail }) => (
          <li key={id}>
            <div class="grow">
              <p>
                <strong>{actor}</strong> {DEEDS[action]} <strong>{subject}</strong>
              </p>
              <p class="hint">{detail}</p>
            </div>
            <span class="hint">{`${CHANNELS[via]} · ${dateOf(time)}`}</span>
          </li>
        ))}
      </ul>
      {hasOlder && <a href={`#/audit/${entries.at(-1)?.id}`}>Older entries</a>}
    </div>
  );
}
