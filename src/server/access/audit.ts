import type { Database } from '../../environments/store/database.ts';
import { type AccessChannel, type Actor, handleOf } from './roles.ts';

const PAGE_SIZE = 100;

export type AuditAction =
  | `environment.${'create' | 'edit' | 'reset' | 'delete'}`
  | `delivery.${'start' | 'cancel' | 'retry' | 'push'}`
  | `member.${'invite' | 'join' | 'address' | 'edit' | 'remove'}`
  | `session.${'sign-in' | 'admin-link' | 'authorize' | 'revoke'}`;

export interface AuditEntry {
  id: number;
  time: number;
  actor: string;
  via: AccessChannel;
  action: AuditAction;
  subject: string;
  detail: string;
}

export interface AuditPage {
  entries: AuditEntry[];
  hasOlder: boolean;
}

/** Who did what. It only grows, and holds the names of variables, never their values. */
export class Audit {
  private readonly database: Database;

  constructor(database: Database) {
    this.database = database;
  }

  record({ member, via }: Actor, action: AuditAction, subject = '', detail = ''): void {
    const sql = `INSERT INTO audit (time, actor, via, action, subject, detail)
      VALUES (?, ?, ?, ?, ?, ?)`;
    this.database.run(sql, Date.now(), handleOf(member), via, action, subject, detail);
  }

  has(action: AuditAction, subject: string): boolean {
    const sql = 'SELECT 1 FROM audit WHERE subject = ? AND action = ?';
    return this.database.get(sql, subject, action) !== undefined;
  }

  /** The newest first. */
  read(before = Number.MAX_SAFE_INTEGER): AuditPage {
    const sql = 'SELECT * FROM audit WHERE id < ? ORDER BY id DESC LIMIT ?';
    const rows = this.database.all<AuditEntry>(sql, before, PAGE_SIZE + 1);
    return { entries: rows.slice(0, PAGE_SIZE), hasOlder: rows.length > PAGE_SIZE };
  }
}
