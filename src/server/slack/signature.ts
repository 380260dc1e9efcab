import { createHmac } from 'node:crypto';
import type { Database } from '../../environments/store/database.ts';
import { isSameSecret } from '../../protocols/tokens.ts';
import { Denial } from '../failure.ts';

const WINDOW_MS = 5 * 60_000;

export interface SignedRequest {
  timestamp: string;
  signature: string;
  body: Buffer;
}

/** Slack signed it within five minutes, and it has not come before, not even before a restart. */
export function requireGenuine(database: Database, secret: string, request: SignedRequest): void {
  const { timestamp, signature, body } = request;
  const mac = createHmac('sha256', secret).update(`v0:${timestamp}:`).update(body);
  if (!isSameSecret(signature, `v0=${mac.digest('hex')}`)) {
    throw refuse("is not signed with this server's signing secret");
  }

  const now = Date.now();
  const sentAt = Number(timestamp) * 1000;
  const isFresh = Math.abs(now - sentAt) <= WINDOW_MS;
  if (!isFresh) throw refuse("is more than five minutes off the server's clock");

  database.run('DELETE FROM slack_requests WHERE expires_at < ?', now);
  const sql = 'INSERT OR IGNORE INTO slack_requests VALUES (?, ?)';
  if (database.run(sql, signature, sentAt + WINDOW_MS) === 0) throw refuse('has come before');
}

function refuse(reason: string): Denial {
  return new Denial('unauthenticated', `The request ${reason}.`);
}
