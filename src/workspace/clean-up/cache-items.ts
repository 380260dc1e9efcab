/** A project's clones and its jail's home folder. Both are made again when they are needed. */

import fs from 'node:fs';
import { join } from 'node:path';
import { isSetAside } from '../../platform/damage.ts';
import { liveOwner } from '../../platform/lock.ts';
import { holdsUncollectedWork } from '../../sandbox/views/clone/pool.ts';
import { markerFile } from '../../sandbox/views/view-lock.ts';
import { type Item, needed, type Standing } from './item.ts';
import { isFolder, modifiedAt, removeFolder } from './own-folders.ts';
import type { ProjectState } from './project-state.ts';
import { clonesOf, placeOf } from './work-items.ts';

export function findCacheItems(state: ProjectState): Item[] {
  const clones = clonesOf(state.folder).map((path) => cloneItem(path, state));
  const home = join(state.folder, 'home');
  return isFolder(placeOf(state.folder, home)) ? [...clones, homeItem(home, state)] : clones;
}

function cloneItem(path: string, state: ProjectState): Item {
  const isUnused = (): boolean => state.isUndisturbed() && !holdsUncollectedWork(path);
  const remove = (): boolean =>
    removeFolder(path, state.folder, { locks: [join(path, 'lock')], isUnused });
  return { kind: 'clone', path, standing: standingOfClone(path, state), remove };
}

function standingOfClone(path: string, { folder, openSince }: ProjectState): Standing {
  if (isSetAside(path)) return needed('unreadable');
  // Each lease moves this time. Between commands, a container may still have the clone mounted.
  const usedAt = modifiedAt(placeOf(folder, path));
  if (usedAt >= openSince || liveOwner(join(path, 'lock'))) return needed('in-use');
  return holdsUncollectedWork(path) ? needed('uncollected') : { is: 'spare', usedAt };
}

function homeItem(path: string, state: ProjectState): Item {
  const { drafts, openSince } = state;
  const isUnused = (): boolean =>
    openSince === Infinity &&
    state.isUndisturbed() &&
    !drafts.some(({ view }) => fs.existsSync(markerFile(view)));
  const usedAt = Math.max(
    modifiedAt(placeOf(state.folder, path)),
    ...drafts.map((draft) => draft.usedAt),
  );
  const findStanding = (): Standing => {
    // A pending draft's commands may have installed their tools here.
    if (drafts.some((draft) => draft.isPending)) return needed('pending');
    if (state.unreadable.length > 0) return needed('unreadable');
    return isUnused() ? { is: 'spare', usedAt } : needed('in-use');
  };
  return {
    kind: 'home',
    path,
    standing: findStanding(),
    remove: () => removeFolder(path, state.folder, { isUnused }),
  };
}
