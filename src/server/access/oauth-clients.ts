/** MCP clients register themselves. That grants nothing until a member approves one. */

import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import type { Database } from '../../environments/store/database.ts';
import { printableLine } from '../../platform/printable.ts';
import { headline } from '../../platform/wording.ts';
import { isLoopback } from '../address.ts';

/** Anyone can register, so only so many that nobody has approved are kept. */
const MOST_UNAPPROVED = 500;
const UNNAMED = 'An MCP client';

/** An editor's own scheme is fine. These are the ones that a browser would act on itself. */
const BROWSER_SCHEMES = /^(javascript|vbscript|data|blob|file|filesystem|about|ftp|wss?|http):$/;

export const registrationSchema = z.object({
  client_name: z.string().trim().min(1).catch(UNNAMED),
  redirect_uris: z.array(z.string().max(500).refine(isSafeRedirect)).min(1).max(10),
});

export interface OAuthClient {
  id: string;
  name: string;
  redirects: string[];
}

export function register(
  database: Database,
  given: z.infer<typeof registrationSchema>,
): OAuthClient {
  const id = randomUUID();
  const name = printableLine(headline(given.client_name));
  const redirects = given.redirect_uris;
  const insert = 'INSERT INTO oauth_clients (id, name, redirects) VALUES (?, ?, ?)';
  database.run(insert, id, name, JSON.stringify(redirects));
  const prune = `DELETE FROM oauth_clients WHERE rowid IN
    (SELECT rowid FROM oauth_clients WHERE NOT is_approved ORDER BY rowid DESC LIMIT -1 OFFSET ?)`;
  database.run(prune, MOST_UNAPPROVED);
  return { id, name, redirects };
}

/** Only if it registered that address. */
export function findClient(
  database: Database,
  id: string,
  redirect: string,
): OAuthClient | undefined {
  type Row = { name: string; redirects: string };
  const row = database.get<Row>('SELECT * FROM oauth_clients WHERE id = ?', id);
  if (!row || !isSafeRedirect(redirect)) return undefined;
  const redirects: string[] = JSON.parse(row.redirects);
  const isKnown = redirects.map(onAnyPort).includes(onAnyPort(redirect));
  return isKnown ? { id, name: row.name, redirects } : undefined;
}

export function nameOfClient(database: Database, id: string): string {
  const sql = 'SELECT name FROM oauth_clients WHERE id = ?';
  return database.get<{ name: string }>(sql, id)?.name ?? UNNAMED;
}

export function approve(database: Database, { id }: OAuthClient): void {
  database.run('UPDATE oauth_clients SET is_approved = 1 WHERE id = ?', id);
}

function isSafeRedirect(address: string): boolean {
  if (!URL.canParse(address) || address.includes('#')) return false;
  const { protocol, hostname } = new URL(address);
  return !BROWSER_SCHEMES.test(protocol) || (protocol === 'http:' && isLoopback(hostname));
}

/** A native client listens on whichever port is free. */
function onAnyPort(address: string): string {
  const url = new URL(address);
  if (url.protocol === 'http:') url.port = '';
  return url.href;
}
