/** Which drafts, views and set-aside output are still needed. */

import fs from 'node:fs';
import { join } from 'node:path';
import { liveOwner } from '../../platform/lock.ts';
import { markerFile } from '../../sandbox/views/view-lock.ts';
import { DAY_MS, DEAD, type Item, type Need, needed, type Standing } from './item.ts';
import { leftover } from './leftovers.ts';
import { foldersIn, isFolder, modifiedAt, removeFolder } from './own-folders.ts';
import type { ProjectState } from './project-state.ts';
import { readCurrentDraft, readDraft, type StoredDraft } from './references.ts';

const ABANDONED_AFTER_MS = 7 * DAY_MS;
const SET_ASIDE = 'aside';

export function findDraftItems(state: ProjectState): Item[] {
  const standing = needed('unreadable');
  return [
    ...state.drafts.flatMap((draft) => itemsOf(draft, state)),
    ...state.debris.filter((path) => state.now - modifiedAt(path) > DAY_MS).map(leftover),
    ...state.unreadable.map(
      (path): Item => ({ kind: 'draft', path, standing, remove: () => false }),
    ),
  ];
}

function itemsOf(draft: StoredDraft, state: ProjectState): Item[] {
  const { folder, view } = draft;
  const need = findNeed(draft, state) ?? (locksOf(draft).some(liveOwner) ? 'in-use' : undefined);
  const setAside = isFolder(view) ? foldersIn(join(view, SET_ASIDE)) : [];
  const asideItems = setAside.map((path) => setAsideItem(path, state));

  const item = (kind: 'draft' | 'view', path: string, standing: Standing): Item => {
    const isUnused = (): boolean => isAsItWas(draft, state);
    const remove = (): boolean =>
      removeFolder(path, state.folder, { locks: locksOf(draft), isUnused });
    return { kind, path, standing, remove };
  };
  // Output that was set aside keeps its own time, so what holds it waits until it is gone.
  if (!need && setAside.length === 0 && isAbandoned(draft, state)) {
    return [item('draft', folder, DEAD)];
  }
  if (!isFolder(view)) return [];
  const viewNeed = need ?? (setAside.length > 0 ? 'recent' : undefined);
  return [
    ...asideItems,
    item('view', view, viewNeed ? needed(viewNeed) : spare(draft.usedAt, state)),
  ];
}

function findNeed(draft: StoredDraft, state: ProjectState): Need | undefined {
  // Ignored output can be part of pending work: a commit, or a new file too large to be pending.
  if (draft.isPending) return 'pending';
  const mayBeWanted = state.problems.length > 0 || isSpokenFor(draft, state);
  if (mayBeWanted && state.openSince < Infinity) return 'in-use';
  if (draft.usedAt >= state.openSince) return 'in-use';
  if (fs.existsSync(markerFile(draft.view))) return 'uncollected';
  return undefined;
}

function isAbandoned(draft: StoredDraft, state: ProjectState): boolean {
  if (state.problems.length > 0 || draft.hasRecentHistory || draft.keepsDamage) return false;
  return !isSpokenFor(draft, state) && state.now - draft.usedAt > ABANDONED_AFTER_MS;
}

function isSpokenFor({ id }: StoredDraft, { current, mentions }: ProjectState): boolean {
  return id === current || mentions.drafts.has(id);
}

function locksOf({ folder, view }: StoredDraft): string[] {
  return [folder, view].filter(isFolder).map((holder) => join(holder, 'lock'));
}

function isAsItWas(draft: StoredDraft, state: ProjectState): boolean {
  const again = readDraft(draft.folder, state.now);
  return (
    state.isUndisturbed() &&
    again.usedAt === draft.usedAt &&
    findNeed(again, state) === undefined &&
    readCurrentDraft(state.folder) === state.current
  );
}

function setAsideItem(path: string, state: ProjectState): Item {
  const remove = (): boolean => removeFolder(path, state.folder, { isUnused: () => true });
  return { kind: 'set-aside', path, standing: spare(modifiedAt(path), state), remove };
}

/** The user has a day to fetch what a command wrote, however full the disk is. */
function spare(usedAt: number, { now }: ProjectState): Standing {
  return now - usedAt < DAY_MS ? needed('recent') : { is: 'spare', usedAt };
}
