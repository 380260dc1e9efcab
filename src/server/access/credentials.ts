/** Every secret that the server gives out. It keeps only their digests. */

import { createHash, createHmac, randomBytes } from 'node:crypto';
import type { Database } from '../../environments/store/database.ts';
import { isSameSecret } from '../../protocols/http.ts';

const MINUTE = 60;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

/** In seconds. One kind is never taken for another: an MCP token opens no page. */
export const LIFETIMES = {
  'admin-link': HOUR,
  web: 14 * DAY,
  cli: HOUR,
  mcp: HOUR,
  'mcp-code': MINUTE,
  'mcp-refresh': 30 * DAY,
} as const;

export type CredentialKind = keyof typeof LIFETIMES;

export interface IssuedCredential {
  member: string | null;
  detail: Record<string, string>;
}

export class Credentials {
  private readonly database: Database;

  constructor(database: Database) {
    this.database = database;
  }

  issue(
    kind: CredentialKind,
    member: string | null,
    detail: IssuedCredential['detail'] = {},
  ): string {
    const token = randomBytes(32).toString('base64url');
    const now = Date.now();
    this.database.run('DELETE FROM credentials WHERE expires_at <= ?', now);
    const row = [digest(token), kind, member, JSON.stringify(detail), now + LIFETIMES[kind] * 1000];
    this.database.run('INSERT INTO credentials VALUES (?, ?, ?, ?, ?)', ...row);
    return token;
  }

  find(kind: CredentialKind, token: string): IssuedCredential | undefined {
    const sql = 'SELECT * FROM credentials WHERE digest = ? AND kind = ? AND expires_at > ?';
    type Row = { member: string | null; detail: string };
    const row = this.database.get<Row>(sql, digest(token), kind, Date.now());
    return row && { member: row.member, detail: JSON.parse(row.detail) };
  }

  /** Finds it and ends it, so that it works once. */
  spend(kind: CredentialKind, token: string): IssuedCredential | undefined {
    const found = this.find(kind, token);
    if (found) this.database.run('DELETE FROM credentials WHERE digest = ?', digest(token));
    return found;
  }

  /** A member's live ones, the oldest first. An `id` is a digest, and opens nothing. */
  list(
    kind: CredentialKind,
    member: string,
  ): (IssuedCredential & { id: string; issuedAt: number })[] {
    const sql = `SELECT * FROM credentials WHERE kind = ? AND member = ? AND expires_at > ?
      ORDER BY expires_at`;
    type Row = { digest: string; detail: string; expires_at: number };
    return this.database.all<Row>(sql, kind, member, Date.now()).map((row) => ({
      id: row.digest,
      member,
      detail: JSON.parse(row.detail),
      issuedAt: row.expires_at - LIFETIMES[kind] * 1000,
    }));
  }

  /** `id` is that of one credential of the member's, or of an MCP client, which loses all of its. */
  revoke(member: string, id: string): void {
    const sql = `DELETE FROM credentials WHERE member = ? AND ? IN (digest, detail ->> 'client')`;
    this.database.run(sql, member, id);
  }

  revokeAll(kind: CredentialKind): void {
    this.database.run('DELETE FROM credentials WHERE kind = ?', kind);
  }
}

export function digest(text: string): string {
  return createHash('sha256').update(text).digest('base64url');
}

const HOUR_MS = 3_600_000;
const LIFETIME_HOURS = 24;

/**
 * Lets plain `git fetch` read one delivery's branches, with no credential helper. A ticket is part
 * of a URL, and ends after a day, with its member, or with this process.
 */
export class Tickets {
  private readonly key = randomBytes(32);

  issue(member: string, delivery: string): string {
    return this.sign(member, delivery, Math.ceil(Date.now() / HOUR_MS) + LIFETIME_HOURS);
  }

  /** The member that it was given to. */
  holderOf(ticket: string, delivery: string): string | undefined {
    const [member = '', hour] = ticket.split('.');
    const isGenuine = isSameSecret(ticket, this.sign(member, delivery, Number(hour)));
    return isGenuine && Number(hour) * HOUR_MS > Date.now() ? member : undefined;
  }

  private sign(member: string, delivery: string, hour: number): string {
    const mac = createHmac('sha256', this.key).update(JSON.stringify([member, delivery, hour]));
    return `${member}.${hour}.${mac.digest('base64url').slice(0, 24)}`;
  }
}
