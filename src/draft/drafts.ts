import fs from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { DamagedStateError } from '../platform/damage.ts';
import { replaceFile } from '../platform/durable-file.ts';
import { explain, HamsterError, UsageError, unlessMissing } from '../platform/errors.ts';
import { readOrSetAside } from '../platform/stored-json.ts';
import { Draft, draftsFolder } from './draft.ts';
import type { Project } from './project.ts';

export const pointerSchema = z.object({ format: z.literal(1), draft: z.string() });

/** No guess is made: the latest draft may be a ship's, or an attempt that was not picked. */
const POINTER_LOSS =
  'Every draft is whole, but none is current: `hamster drafts` lists them, and `--use` picks one.';

export function pointerFile(projectFolder: string): string {
  return join(projectFolder, 'current.json');
}

function readPointer({ folder }: Project): string | undefined {
  return readOrSetAside(pointerFile(folder), pointerSchema, POINTER_LOSS)?.draft;
}

export function currentDraftId(project: Project): string | undefined {
  const id = readPointer(project);
  return id !== undefined && Draft.exists(project, id) ? id : undefined;
}

/** The draft last worked in. */
export function currentDraft(project: Project): Draft | undefined {
  const id = currentDraftId(project);
  return id === undefined ? undefined : new Draft(project, id);
}

export function makeCurrent({ project, id }: Draft): void {
  if (readPointer(project) === id) return;
  replaceFile(pointerFile(project.folder), JSON.stringify({ format: 1, draft: id }));
}

/** Opens a draft by its id, or by the start of it. */
export function findDraft(project: Project, prefix: string): Draft {
  const wanted = prefix.trim().toLowerCase();
  const [id, ...others] = wanted ? draftIds(project).filter((id) => id.startsWith(wanted)) : [];
  const hint = 'Run `hamster drafts` to list them.';
  if (!id) throw new UsageError(`This project has no draft "${prefix}".`, hint);
  if (others.length > 0) throw new UsageError(`Several drafts begin with "${prefix}".`, hint);
  return new Draft(project, id);
}

export function lastWorkedAt(draft: Draft): number {
  return draft.history.operations.at(-1)?.time ?? draft.header.createdAt;
}

export interface DraftList {
  /** The latest first. */
  drafts: Draft[];
  /** Why some could not be opened. One damaged draft does not hide the rest. */
  problems: HamsterError[];
}

export function listDrafts(project: Project): DraftList {
  const opened: { draft: Draft; time: number }[] = [];
  const problems: HamsterError[] = [];
  for (const id of draftIds(project)) {
    try {
      const draft = new Draft(project, id, { onlyLooks: true });
      opened.push({ draft, time: lastWorkedAt(draft) });
    } catch (error) {
      problems.push(explainUnlisted(id, error));
    }
  }
  return { drafts: opened.sort((a, b) => b.time - a.time).map(({ draft }) => draft), problems };
}

/** The paths at which the drafts were begun, from those whose header can be read. */
export function* draftRoots(project: Project): Generator<string> {
  for (const id of draftIds(project)) {
    try {
      yield new Draft(project, id, { onlyLooks: true }).header.root;
    } catch (error) {
      if (!(error instanceof HamsterError)) throw error;
    }
  }
}

function explainUnlisted(id: string, error: unknown): HamsterError {
  if (!(error instanceof DamagedStateError)) return explain(error);
  const remedy = `\`hamster status --draft ${id}\` sets that aside and keeps the rest.`;
  return new HamsterError(`${error.message} ${remedy}`, { cause: error });
}

function draftIds(project: Project): string[] {
  const names = unlessMissing(() => fs.readdirSync(draftsFolder(project))) ?? [];
  return names.filter((name) => Draft.exists(project, name));
}
