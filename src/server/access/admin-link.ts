/** The one-time link by which whoever can run commands as the server's user becomes its owner. */

import type { Folders } from '../../config/folders.ts';
import { Database } from '../../environments/store/database.ts';
import { identifyProcess, isAlive } from '../../platform/process-identity.ts';
import { MIGRATIONS } from '../migrations.ts';
import { Credentials } from './credentials.ts';

/** The token is in the fragment, which reaches neither a proxy's log nor a link's preview. */
export function renewAdminLink(credentials: Credentials, origin: string): string {
  credentials.revokeAll('admin-link');
  return `${origin}/#/admin-link/${credentials.issue('admin-link', null)}`;
}

/** Lets another process find this server. Returns the function to call when it stops. */
export function noteServing(database: Database, origin: string): () => void {
  const own = identifyProcess();
  for (const { process } of listServers(database).filter(({ process }) => !isAlive(process))) {
    database.run('DELETE FROM servers WHERE process = ?', process);
  }
  database.run('INSERT OR REPLACE INTO servers VALUES (?, ?)', own, origin);
  return () => void database.run('DELETE FROM servers WHERE process = ?', own);
}

/** Undefined if no server is running on this state folder. */
export function linkToRunningServer(folders: Folders): string | undefined {
  const database = new Database(folders);
  try {
    database.migrate('server', MIGRATIONS);
    const server = listServers(database).findLast(({ process }) => isAlive(process));
    return server && renewAdminLink(new Credentials(database), server.origin);
  } finally {
    database.close();
  }
}

function listServers(database: Database): { process: string; origin: string }[] {
  return database.all('SELECT * FROM servers ORDER BY rowid');
}
