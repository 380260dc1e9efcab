/** Logs, events and changes: lists that only grow, which any process can read from a cursor. */

import { EventEmitter } from 'node:events';
import type { FeedPage } from '../api.ts';
import { LIMITS } from '../inputs.ts';
import type { Database } from './database.ts';

/** How soon a reader learns of what another process wrote. */
export const POLL_MS = 200;

export interface StreamRead {
  after: number;
  waitMs: number;
  /** Whether more may be added. It is asked at every look, and ends the wait by throwing. */
  isOpen(): boolean;
}

export class Feeds {
  private readonly database: Database;
  private readonly news = new EventEmitter().setMaxListeners(0);

  constructor(database: Database) {
    this.database = database;
  }

  append(stream: string, item: object): void {
    const sql = 'INSERT INTO entries (stream, item) VALUES (?, ?)';
    this.database.run(sql, stream, JSON.stringify(item));
    this.announce(stream);
  }

  /** Has this process's readers look again, once the caller's transaction is over. */
  announce(stream: string): void {
    this.news.emit(stream);
  }

  /** The cursor after all that there is. */
  end(): number {
    const sql = 'SELECT coalesce(max(place), 0) AS place FROM entries';
    return this.database.get<{ place: number }>(sql)?.place ?? 0;
  }

  /** SQLite has one writer at a time, so no item can appear behind a cursor that was given out. */
  async read<Item>(stream: string, reading: StreamRead): Promise<FeedPage<Item>> {
    const { after, waitMs, isOpen } = reading;
    const sql = 'SELECT * FROM entries WHERE stream = ? AND place > ? ORDER BY place LIMIT ?';
    for (const deadline = performance.now() + waitMs; ; ) {
      // Asked first: whatever was added before the stream closed is then among the rows.
      const mayGrow = isOpen();
      type Row = { place: number; item: string };
      const rows = this.database.all<Row>(sql, stream, after, LIMITS.pageItems);
      if (rows.length > 0 || !mayGrow || performance.now() >= deadline) {
        return {
          items: rows.map(({ item }) => JSON.parse(item)),
          cursor: rows.at(-1)?.place ?? after,
          isLast: !mayGrow && rows.length < LIMITS.pageItems,
        };
      }
      await this.pause(stream);
    }
  }

  /** Until this process adds to the stream, or it is time to look for what others did. */
  pause(stream: string): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.news.off(stream, wake);
        resolve();
      };
      const timer = setTimeout(wake, POLL_MS);
      this.news.on(stream, wake);
    });
  }

  remove(stream: string): void {
    this.database.run('DELETE FROM entries WHERE stream = ?', stream);
  }
}
