import { listSome } from '../platform/wording.ts';
import type { Draft } from './draft.ts';
import type { Change } from './entry.ts';
import { startActivity } from './history.ts';
import { selectChanges } from './selection.ts';

/** Drops pending changes, which stay in the history. Returns their paths. */
export function discardChanges(draft: Draft, paths?: readonly string[]): Promise<string[]> {
  return draft.locked(() => {
    // A folder that took a file's place, or was left empty, is so no longer once a file is back.
    const needsParent = ({ base, current }: Change): boolean =>
      current.kind === 'folder'
        ? current.isEmptied === true || !['folder', 'absent'].includes(base.kind)
        : current.kind !== 'absent';
    const selected = selectChanges(draft.changes, paths, needsParent);
    const dropped = [...selected.keys()];
    const activity = startActivity('discard', listSome(dropped, 3));
    return draft.record(activity, new Map(dropped.map((path) => [path, undefined])));
  });
}
