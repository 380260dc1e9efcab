/** One reading of all that a project's stored files refer to. */

import fs from 'node:fs';
import { join } from 'node:path';
import { isDeadScratchDraft } from '../../checks/scratch-draft.ts';
import { statOf } from '../../draft/disk.ts';
import { logFileIn } from '../../draft/draft.ts';
import { journalFile } from '../../draft/transaction/journal.ts';
import { findSetAside, isSetAside } from '../../platform/damage.ts';
import { HamsterError } from '../../platform/errors.ts';
import { findRunning } from '../../platform/running.ts';
import { HISTORY_MS } from './item.ts';
import { isTemporary } from './leftovers.ts';
import { pathsIn } from './own-folders.ts';
import {
  type Mentions,
  readConversations,
  readCurrentDraft,
  readDraft,
  refuseLink,
  type StoredDraft,
} from './references.ts';

export interface ProjectState {
  folder: string;
  now: number;
  drafts: StoredDraft[];
  /** Folders among the drafts that cannot be read, and those that a killed process left. */
  unreadable: string[];
  debris: string[];
  current: string | undefined;
  mentions: Mentions;
  /** When the oldest Hamster that is open here started. Infinity if none is. */
  openSince: number;
  /** With any of these, there is no knowing all that is needed. */
  problems: unknown[];
  /** Whether no Hamster has come since this reading. One that has may want anything. */
  isUndisturbed(): boolean;
}

export function readProjectState(folder: string, now: number): ProjectState {
  const problems: unknown[] = [];
  const attempt = <T>(read: () => T): T | undefined => {
    try {
      return read();
    } catch (error) {
      problems.push(error);
      return undefined;
    }
  };

  const running = findRunning(folder);
  attempt(() => refuseJournal(folder));
  attempt(() => refuseLink(join(folder, 'drafts')));
  const found = pathsIn(join(folder, 'drafts')).filter((path) => !statOf(path)?.isFile());
  const debris = found.filter((path) => attempt(() => isDebris(path)));
  const others = found.filter((path) => !debris.includes(path));
  const drafts = others.flatMap((path) => attempt(() => readDraft(path, now)) ?? []);
  attempt(() => refuseSetAside(journalFile({ folder })));
  for (const draft of drafts) {
    attempt(() => refuseSetAside(logFileIn(draft.folder), wholeDraft(draft.folder)));
    attempt(() => refuseSetAside(draft.view));
  }
  for (const clone of pathsIn(join(folder, 'clones')).filter(isSetAside)) {
    problems.push(setAsideError(clone));
  }
  // An open Hamster may have resumed a conversation of any age.
  const mentions = attempt(() => readConversations(folder, running.size ? 0 : now - HISTORY_MS));

  return {
    folder,
    now,
    drafts,
    unreadable: others.filter((path) => !drafts.some((draft) => draft.folder === path)),
    debris,
    current: attempt(() => readCurrentDraft(folder)),
    mentions: mentions ?? { drafts: new Set(), blobs: [] },
    openSince: Math.min(...running.values()),
    problems,
    isUndisturbed: () => [...findRunning(folder).keys()].every((other) => running.has(other)),
  };
}

/** A dead run of the checks, or a draft whose log was never put in place. */
function isDebris(folder: string): boolean {
  if (!statOf(folder)?.isDirectory()) return false;
  return isDeadScratchDraft(folder) || pathsIn(folder).every(isTemporary);
}

/** A log's copy goes only with its log, which may still hold work. */
function wholeDraft(folder: string): string {
  return `${folder}, which is the whole draft: first apply what you want of it`;
}

/** There is no telling which blobs the damaged part named. */
function refuseSetAside(path: string, holder?: string): void {
  const [kept] = findSetAside(path);
  if (kept) throw setAsideError(kept, holder);
}

function setAsideError(kept: string, holder = 'it'): HamsterError {
  return new HamsterError(`${kept} was set aside, and may need any of its project's versions.`, {
    hint: `They all stay until you remove ${holder}.`,
  });
}

/** Rolling an apply back takes its draft's log and the blobs that only its journal names. */
function refuseJournal(folder: string): void {
  if (!fs.existsSync(journalFile({ folder }))) return;
  throw new HamsterError(`An apply is under way, or was interrupted, in ${folder}.`, {
    hint: 'Run `hamster status` in that project to finish with it.',
  });
}
