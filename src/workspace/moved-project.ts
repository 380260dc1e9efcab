/** Keeps a project's record true to where the project is, each time that it is opened. */

import fs from 'node:fs';
import { basename, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Folders } from '../config/folders.ts';
import {
  frozenFolderOf,
  type KnownProject,
  type ProjectRecord,
  saveRecord,
} from '../config/known-projects.ts';
import type { Project } from '../draft/project.ts';
import { isSetAside } from '../platform/damage.ts';
import { isUnwritable, unlessMissing } from '../platform/errors.ts';
import { printableLine } from '../platform/printable.ts';
import { foldersIn, removeFolder } from './clean-up/own-folders.ts';
import { clonesOf } from './clean-up/work-items.ts';
import { describeOffer, planOffers, readKinship, recallOffers } from './earlier-drafts.ts';

/** Records the project as it is now. Returns what the user should be told. */
export function noteProject(folders: Folders, project: Project, known: KnownProject): string[] {
  const { root, key, folder, identity, record: last } = known;
  const record: ProjectRecord = {
    format: 1,
    key,
    root,
    // Times that cannot be read for now, as of a removed `.git`, must still tell it from the next.
    identity: identity && { ...last?.identity, ...identity },
    ...readKinship(root),
    offers: last?.offers ?? planOffers(folders, project),
  };
  const movedFrom = last && last.root !== root ? last.root : undefined;
  try {
    // The record comes last, so that the next start finishes whatever a crash cuts short.
    if (movedFrom) moveClones(folder, root);
    if (!isDeepStrictEqual(record, last)) saveRecord(folder, record);
  } catch (error) {
    // A disk that is full or read-only must not keep the user from looking at their work.
    if (!isUnwritable(error)) throw error;
  }

  const offers = recallOffers(folders, project, record).map(describeOffer);
  if (!movedFrom) return offers;
  const moved = `This project was at ${printableLine(movedFrom)}. Its drafts and settings came along.`;
  return [moved, ...offers];
}

/**
 * A clone's folder has the project's name, and links in it may lead to the old path. So an idle
 * clone is dropped, to be made again. One that is leased may hold a command's writes or a ship's
 * frozen files, and is renamed.
 */
export function moveClones(stateFolder: string, root: string): void {
  const clones = [stateFolder, frozenFolderOf(stateFolder)].flatMap((folder) =>
    clonesOf(folder)
      .filter((clone) => !isSetAside(clone))
      .map((clone) => ({ folder, clone })),
  );
  for (const { clone } of clones) {
    const [tree, ...others] = foldersIn(join(clone, 'tree'));
    if (!tree || others.length > 0) continue;
    unlessMissing(() => fs.renameSync(tree, join(clone, 'tree', basename(root))));
  }
  for (const { folder, clone } of clones) {
    const isUnused = (): boolean => !fs.existsSync(join(clone, 'lease.json'));
    unlessMissing(() => removeFolder(clone, folder, { locks: [join(clone, 'lock')], isUnused }));
  }
}
