import { createHash } from 'node:crypto';
import { join } from 'node:path';
import type { Overlay } from '../overlays.ts';
import type { JailPaths } from './jail-paths.ts';

type Cache = JailPaths['caches'][number];

/** An overlay in `cacheFolder` for each of the user's package caches, to take a draft's writes. */
export function overlaysFor(caches: readonly Cache[], cacheFolder: string): (Cache & Overlay)[] {
  return caches.map((cache) => {
    const name = createHash('sha256').update(cache.path).digest('hex').slice(0, 12);
    return { ...cache, folder: join(cacheFolder, name), lower: [cache.path] };
  });
}
