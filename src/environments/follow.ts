import type { FeedPage } from './api.ts';
import { type Cursor, LIMITS } from './inputs.ts';

/** Every item of a log or a feed, as it comes: `follow((at) => api.readEvents(id, at, signal))`. */
export async function* follow<Item>(
  read: (cursor: Cursor) => Promise<FeedPage<Item>>,
  after = 0,
): AsyncGenerator<Item> {
  for (let cursor = after; ; ) {
    const page = await read({ after: cursor, waitMs: LIMITS.waitMs });
    yield* page.items;
    if (page.isLast) return;
    cursor = page.cursor;
  }
}
