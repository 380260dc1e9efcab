/**
 * With its journal damaged, nothing says how far a transaction got, so nothing in the project is
 * touched. Each file that it replaced is still there under its slot's name, and the user is shown.
 */

import fs from 'node:fs';
import {
  type DamagedStateError,
  findSetAside,
  moveAside,
  SetAsideError,
} from '../../platform/damage.ts';
import { hasCode } from '../../platform/errors.ts';
import { listSome } from '../../platform/wording.ts';
import { childPath, isGitPath } from '../paths.ts';
import type { Project } from '../project.ts';
import { journalFile } from './journal.ts';

const DISPLACED = /^\.hamster-[0-9a-f]{8}-\d+\.old$/;
/** A swap's path and slot, as far as the journal's text can still be read. */
const SWAP = /"path":"([^"]+)"(?:(?!"path":).){0,9000}?"slot":"([^"]+)"/g;
const MOST_LISTED = 20;

const ADVICE =
  'An apply or undo may have written only some of its files. What it replaced is in the project ' +
  'as .hamster-*.old: move those back, or repeat the operation, and delete the .hamster-* that are left.';

export function setJournalAside(project: Project, damage: DamagedStateError): SetAsideError {
  const file = journalFile(project);
  const swaps = [...fs.readFileSync(file, 'utf8').matchAll(SWAP)];
  const paths = new Map(swaps.map(([, path, slot]) => [`${slot}.old`, path]));
  const displaced = findDisplaced(project, '').map((old) =>
    paths.has(old) ? `${old} (was ${paths.get(old)})` : old,
  );
  const found = displaced.length > 0 ? listSome(displaced, MOST_LISTED) : 'none';
  return new SetAsideError(damage, moveAside(file), `${ADVICE} Found: ${found}.`);
}

/** Only the user can say that the project is in order again, so this is told at every start. */
export function recallLostJournal(project: Project): string[] {
  return findSetAside(journalFile(project)).map(
    (kept) => `A damaged journal was set aside. ${ADVICE} Then remove ${kept}.`,
  );
}

function findDisplaced(project: Project, folder: string): string[] {
  try {
    return fs.readdirSync(project.fileOf(folder), { withFileTypes: true }).flatMap((item) => {
      const path = childPath(folder, item.name);
      if (DISPLACED.test(item.name)) return [path];
      return item.isDirectory() && !isGitPath(item.name) ? findDisplaced(project, path) : [];
    });
  } catch (error) {
    if (hasCode(error, 'EACCES', 'EPERM', 'ENOENT')) return [];
    throw error;
  }
}
