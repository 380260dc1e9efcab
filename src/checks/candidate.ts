/** The bytes that an apply would write, which are the bytes that checks must run on. */

import { type ApplyOptions, planApply } from '../draft/apply.ts';
import { hashOf } from '../draft/blobs.ts';
import type { Draft } from '../draft/draft.ts';
import {
  ABSENT,
  type Change,
  type Changes,
  type Entry,
  folderAfter,
  hasFolder,
  sameEntry,
} from '../draft/entry.ts';
import type { Conflict } from '../draft/merge/conflict.ts';

/** What is to be applied. By default, all that is pending. */
export type Selection = Omit<ApplyOptions, 'revision'> & {
  /** Ignored files that would be picked along with it. */
  picked?: Changes | undefined;
};

export interface Candidate {
  /** Each write, with the project's present file as its base. */
  changes: Changes;
  conflicts: Conflict[];
  /** False after a partial pick, or a merge with a newer save: the draft shows other bytes. */
  isAsShown: boolean;
  /** The same whenever the same bytes would be written. */
  fingerprint: string;
}

export function candidateOf(draft: Draft, selection: Selection = {}): Candidate {
  const { project, changes: pending } = draft;
  const offered = new Map([...pending, ...(selection.picked ?? [])]);
  const { plan } = planApply({ project, changes: offered }, selection);
  const writes = plan.writes();
  const changes = new Map<string, Change>(
    writes.map(({ path, before, after }) => [path, { base: before, current: after }]),
  );
  const folders = plan.folderWrites();
  for (const { path, before, after } of folders) {
    const { base = ABSENT, current = ABSENT } = changes.get(path) ?? {};
    changes.set(path, {
      base: before === null ? base : { kind: 'folder', mode: before },
      current: after === null ? current : folderAfter(before, after),
    });
  }
  const isShown = ([path, change]: [string, Change]): boolean =>
    (!hasFolder(change) || changes.has(path)) &&
    sameEntry(change.current, changes.get(path)?.current ?? project.capture(path));
  const isAsShown = writes.every(({ path }) => pending.has(path)) && [...pending].every(isShown);
  const lines = [
    ...writes.map(({ path, after }) => `${path}\0${nameOf(after)}`),
    ...folders.map(({ path, after }) => `${path}\0folder ${after}`),
    ...plan.conflicts.map(({ path }) => `${path}\0conflict`),
  ];
  const fingerprint = hashOf(Buffer.from(lines.sort().join('\0')));
  return { changes, conflicts: plan.conflicts, isAsShown, fingerprint };
}

function nameOf(entry: Entry): string {
  if (entry.kind === 'file') return `file ${entry.mode} ${entry.hash}`;
  return entry.kind === 'symlink' ? `link ${entry.target}` : 'absent';
}
