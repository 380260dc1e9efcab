import type { Database, Value } from './database.ts';

/** JSON records by id, in the order in which they were first put. */
export class Table<Item extends { id: string }> {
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
