import { UsageError } from '../platform/errors.ts';
import type { Change, Changes } from './entry.ts';
import { parentsOf } from './paths.ts';

/** The name that selects the change to a folder itself, and none of those in it. */
export function folderAlone(path: string): string {
  return `${path}/.`;
}

/**
 * The pending changes at or under `paths`; all of them if there are no paths. Where a file became a
 * folder or the reverse, a change may make no sense without its parent's: `needsParent` says when.
 */
export function selectChanges(
  changes: Changes,
  paths: readonly string[] | undefined,
  needsParent: (parent: Change) => boolean = () => false,
): Map<string, Change> {
  if (!paths) return new Map(changes);

  const wanted = new Set(paths);
  const unmatched = new Set(paths);
  const selected = new Map<string, Change>();
  for (const [path, change] of changes) {
    const parents = parentsOf(path);
    const matches = ['', ...parents, path, folderAlone(path)].filter((candidate) =>
      wanted.has(candidate),
    );
    if (matches.length === 0) continue;
    for (const match of matches) unmatched.delete(match);
    selected.set(path, change);
    for (const parent of parents) {
      const parentChange = changes.get(parent);
      if (parentChange && needsParent(parentChange)) selected.set(parent, parentChange);
    }
  }

  unmatched.delete('');
  const [stray] = unmatched;
  if (stray !== undefined) {
    throw new UsageError(`Nothing is pending at ${stray}.`, 'Run `hamster status` to see what is.');
  }
  return selected;
}
