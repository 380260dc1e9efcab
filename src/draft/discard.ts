import { listSome } from '../platform/wording.ts';
import type { Draft } from './draft.ts';
import type { Change } from './entry.ts';
import { startActivity } from './history.ts';
import { selectChanges } from './selection.ts';

/** Drops pending changes, which stay in the history. Returns their paths. */
export function discardChanges(draft: Draft, paths?: readonly string[]): Promise<string[]> {
  return draft.locked(() => {
    const { changes, project } = draft;
    // A folder that was pending only for being left empty is not, once a file of its is back.
    const needsParent = ({ base, current }: Change, path: string): boolean =>
      current.kind === 'folder'
        ? base.kind !== 'folder' && project.stat(path) !== undefined
        : current.kind !== 'absent';
    const selected = selectChanges(changes, paths, needsParent);
    const dropped = [...selected.keys()];
    const activity = startActivity('discard', listSome(dropped, 3));
    return draft.record(activity, new Map(dropped.map((path) => [path, undefined])));
  });
}
