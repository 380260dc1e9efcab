import type { FeedChange } from '../../environments/api.ts';
import type { Database } from '../../environments/store/database.ts';
import { Feeds } from '../../environments/store/feeds.ts';
import { CHANGES } from '../../environments/store/store.ts';

/** Makes a change of who may do what hold at once, for requests under way and for open pages. */
export class AccessChanges {
  private readonly streams: Feeds;
  private readonly listeners = new Set<() => void>();

  constructor(database: Database) {
    this.streams = new Feeds(database);
  }

  /** Call it once the change is committed. */
  announce(): void {
    for (const listener of this.listeners) listener();
    this.streams.append(CHANGES, { type: 'access' } satisfies FeedChange);
  }

  /** Returns the function that stops listening. */
  listen(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }
}
