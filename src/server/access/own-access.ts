/** The browsers and MCP clients that can act as a member, which that member may list and revoke. */

import { Refusal } from '../../environments/refusal.ts';
import type { Team } from '../team.ts';
import { digest } from './credentials.ts';
import { nameOfClient } from './oauth-clients.ts';
import type { Actor } from './roles.ts';

export interface OwnAccess {
  id: string;
  kind: 'browser' | 'client';
  name: string;
  /** When a browser signed in, or a client last renewed its token. */
  time: number;
  /** Whether it is the browser that asks. */
  isCurrent: boolean;
}

const CLIENT_KINDS = ['mcp-code', 'mcp', 'mcp-refresh'] as const;

/** The first that matches counts: Edge calls itself Chrome too, and Chrome calls itself Safari. */
const BROWSERS = { Edg: 'Edge', Firefox: 'Firefox', Chrome: 'Chrome', Safari: 'Safari' };
const SYSTEMS = ['iPhone', 'iPad', 'Android', 'Windows', 'Mac', 'Linux'];

/** `Firefox on Windows`. */
export function describeBrowser(userAgent = ''): string {
  const browser = Object.entries(BROWSERS).find(([mark]) => userAgent.includes(mark))?.[1];
  const system = SYSTEMS.find((name) => userAgent.includes(name));
  return `${browser ?? 'A browser'}${system ? ` on ${system}` : ''}`;
}

/** The newest first. `token` is the asker's own. */
export function listOwnAccess(
  { credentials, database }: Team,
  { member }: Actor,
  token: string,
): OwnAccess[] {
  const browsers = credentials.list('web', member.id).map(
    ({ id, detail, issuedAt }): OwnAccess => ({
      id,
      kind: 'browser',
      name: detail.browser ?? describeBrowser(),
      time: issuedAt,
      isCurrent: id === digest(token),
    }),
  );
  const clients = new Map<string, OwnAccess>();
  for (const { detail, issuedAt: time } of CLIENT_KINDS.flatMap((kind) =>
    credentials.list(kind, member.id),
  )) {
    const id = detail.client ?? '';
    clients.set(id, {
      id,
      kind: 'client',
      name: nameOfClient(database, id),
      time,
      isCurrent: false,
    });
  }
  return [...browsers, ...clients.values()].sort((a, b) => b.time - a.time);
}

export function revokeOwnAccess(team: Team, actor: Actor, id: string): void {
  const { credentials, audit, accessChanges } = team;
  const access = listOwnAccess(team, actor, '').find((each) => each.id === id);
  if (!access) throw new Refusal('not-found', 'That sign-in has ended already.');
  credentials.revoke(actor.member.id, id);
  audit.record(actor, 'session.revoke', access.name);
  accessChanges.announce();
}
