import type { Change } from '../../environments/api.ts';
import type { Database } from '../../environments/store/database.ts';
import { CHANGES } from '../../environments/store/store.ts';
import { Streams } from '../../environments/store/streams.ts';

/** Makes a change of who may do what hold at once, for requests under way and for open pages. */
export class AccessChanges {
  private readonly streams: Streams;
  private readonly listeners = new Set<() => void>();

  constructor(database: Database) {
    this.streams = new Streams(database);
  }

  /** Call it once the change is committed. */
  announce(): void {
    for (const listener of this.listeners) listener();
    this.streams.append(CHANGES, { type: 'access' } satisfies Change);
  }

  /** Returns the function that stops listening. */
  listen(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }
}
