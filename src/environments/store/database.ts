/** The one SQLite file that the local commands and the team server share. */

import fs from 'node:fs';
import { join } from 'node:path';
import Libsql from 'libsql';
import type { Folders } from '../../config/folders.ts';
import { makePrivateFolder } from '../../platform/durable-file.ts';
import { explain, HamsterError } from '../../platform/errors.ts';

export type Value = string | number | null;

const BUSY_MS = 15_000;

/** Holds the database, the mirrors, and the embedded backend's snapshots and sandboxes. */
export function environmentsFolder({ state }: Folders): string {
  return join(state, 'environments');
}

export class Database {
  private readonly file: string;
  private readonly connection: Libsql.Database;
  private readonly statements = new Map<string, Libsql.Statement>();
  private isInTransaction = false;

  constructor(folders: Folders) {
    makePrivateFolder(environmentsFolder(folders));
    this.file = join(environmentsFolder(folders), 'hamster.db');
    // SQLite gives its other files the mode of this one.
    if (!fs.existsSync(this.file)) fs.writeFileSync(this.file, '', { flag: 'a', mode: 0o600 });
    try {
      this.connection = new Libsql(this.file);
      this.connection.exec(`
        PRAGMA busy_timeout = ${BUSY_MS};
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = NORMAL;
        PRAGMA foreign_keys = ON;
        CREATE TABLE IF NOT EXISTS migrations (part TEXT PRIMARY KEY, applied INTEGER NOT NULL)`);
    } catch (cause) {
      throw new HamsterError(`${this.file} cannot be opened: ${explain(cause).message}.`, {
        hint: 'It was left as it is. Restore it from a backup, or move it away to begin again.',
        cause,
      });
    }
  }

  /** Runs those of a part's scripts that have not been run. Its list only ever grows at the end. */
  migrate(part: string, scripts: readonly string[]): void {
    this.transaction(() => {
      const query = 'SELECT applied FROM migrations WHERE part = ?';
      const applied = this.get<{ applied: number }>(query, part)?.applied ?? 0;
      if (applied > scripts.length) {
        throw new HamsterError(`${this.file} was written by a newer Hamster.`, {
          hint: 'Upgrade Hamster. The file was left as it is.',
        });
      }
      if (applied === scripts.length) return;
      for (const script of scripts.slice(applied)) this.connection.exec(script);
      this.run('INSERT OR REPLACE INTO migrations VALUES (?, ?)', part, scripts.length);
    });
  }

  all<Row>(sql: string, ...values: Value[]): Row[] {
    return this.prepare(sql).all(values) as Row[];
  }

  /** The driver's own `get` adds a field to the row. */
  get<Row>(sql: string, ...values: Value[]): Row | undefined {
    return this.all<Row>(sql, ...values)[0];
  }

  /** Returns how many rows it changed. */
  run(sql: string, ...values: Value[]): number {
    return this.prepare(sql).run(values).changes;
  }

  /** All or nothing, with no other writer in between. `work` must not await. It may nest. */
  transaction<T>(work: () => T): T {
    if (this.isInTransaction) return work();
    this.connection.exec('BEGIN IMMEDIATE');
    this.isInTransaction = true;
    try {
      const result = work();
      this.connection.exec('COMMIT');
      return result;
    } catch (error) {
      // After some errors, such as a full disk, SQLite has rolled back by itself.
      if (this.connection.inTransaction) this.connection.exec('ROLLBACK');
      throw error;
    } finally {
      this.isInTransaction = false;
    }
  }

  close(): void {
    this.statements.clear();
    if (this.connection.open) this.connection.close();
  }

  private prepare(sql: string): Libsql.Statement {
    const statement = this.statements.get(sql) ?? this.connection.prepare(sql);
    this.statements.set(sql, statement);
    return statement;
  }
}

/** JSON records by id, in the order in which they were first put. */
export class RecordTable<Item extends { id: string }> {
  private readonly database: Database;
  private readonly name: string;

  constructor(database: Database, name: string) {
    this.database = database;
    this.name = name;
  }

  /** `clauses` is SQL, and so never holds outside text: that goes in `values`. */
  select(clauses = 'ORDER BY rowid', ...values: Value[]): Item[] {
    return this.database
      .all<{ record: string }>(`SELECT record FROM ${this.name} ${clauses}`, ...values)
      .map(({ record }) => JSON.parse(record));
  }

  find(id: string): Item | undefined {
    return this.select('WHERE id = ?', id)[0];
  }

  has(id: string): boolean {
    return this.database.get(`SELECT 1 FROM ${this.name} WHERE id = ?`, id) !== undefined;
  }

  put(item: Item): void {
    const upsert = 'ON CONFLICT (id) DO UPDATE SET record = excluded.record';
    const sql = `INSERT INTO ${this.name} VALUES (?, ?) ${upsert}`;
    this.database.run(sql, item.id, JSON.stringify(item));
  }

  remove(id: string): void {
    this.database.run(`DELETE FROM ${this.name} WHERE id = ?`, id);
  }
}
