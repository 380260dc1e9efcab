import { folderOf } from '../../draft/paths.ts';
import type { Place } from '../server-kind.ts';

/** The folders that hold a file of this name. */
export function foldersWith(name: string, items: Place['items']): string[] {
  return [...items.keys()].filter((path) => `/${path}`.endsWith(`/${name}`)).map(folderOf);
}
