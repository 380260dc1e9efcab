import type { Folders } from '../config/folders.ts';
import type { Settings } from '../config/settings.ts';
import type { Environments } from '../environments/api.ts';
import type { Database } from '../environments/store/database.ts';
import type { Audit } from './access/audit.ts';
import type { AccessChanges } from './access/changes.ts';
import type { Credentials, Tickets } from './access/credentials.ts';
import type { Members } from './access/members.ts';
import type { SignIn } from './access/sign-in.ts';

/** The parts of a running server, which its routes share. */
export interface Team {
  /** Where people reach it. */
  origin: string;
  settings: Settings;
  folders: Folders;
  database: Database;
  /** With no check of roles. Whatever is done for a person goes through `actingAs`. */
  environments: Environments;
  members: Members;
  credentials: Credentials;
  tickets: Tickets;
  signIn: SignIn;
  audit: Audit;
  accessChanges: AccessChanges;
  /** Aborts when the server stops. */
  signal: AbortSignal;
  log(text: string): void;
}
