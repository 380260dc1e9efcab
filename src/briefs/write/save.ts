/**
 * Writes the plan's files safely while other Hamster processes and the user's editor may be writing
 * too.
 */

import { join } from 'node:path';
import { applyDraft } from '../../draft/apply.ts';
import { Draft } from '../../draft/draft.ts';
import { fileEntry } from '../../draft/edit.ts';
import { ABSENT } from '../../draft/entry.ts';
import { startActivity } from '../../draft/history.ts';
import type { Project } from '../../draft/project.ts';
import { HamsterError } from '../../platform/errors.ts';
import { withLock } from '../../platform/lock.ts';
import { clearTemporaries, rewriteUsersFile } from '../../platform/users-file.ts';
import { BeingWrittenError, UnknownWritersError, waitForWriters } from '../../platform/writers.ts';
import type { Task, TaskStatus } from '../brief.ts';
import { locatePlanFile } from '../plan-files.ts';
import type { NewFiles } from './render.ts';
import { withField } from './set-field.ts';

/** Runs `work` while no other Hamster writes to this project's plan. */
export function withPlanLock<T>(project: Project, work: () => T | Promise<T>): Promise<T> {
  return withLock(join(project.folder, 'plan.lock'), { subject: 'The plan' }, work);
}

/**
 * Applies `change` to the file's present content. Returns notes on what the file could not keep.
 */
export function rewritePlanFile(
  project: Project,
  path: string,
  change: (content: Buffer) => Buffer,
): Promise<string[]> {
  return withPlanLock(project, async () => {
    project.checkInPlace();
    try {
      const file = locatePlanFile(project.root, path);
      if (!file) throw new HamsterError('it is gone');
      await waitForWriters(new Map([[path, file]]));
      return rewriteUsersFile(path, file, change);
    } catch (error) {
      const isAboutWriters =
        error instanceof BeingWrittenError || error instanceof UnknownWritersError;
      if (isAboutWriters || !(error instanceof HamsterError)) throw error;
      throw new HamsterError(`${path} was not changed: ${error.message}.`, {
        hint: 'Fix that file, then try again.',
      });
    }
  });
}

/**
 * Removes temporary files left by a change that was killed just after it took effect. Such a change
 * is not made again, so nothing else would remove them.
 */
export function tidyPlanFiles(project: Project, paths: readonly string[]): Promise<void> {
  return withPlanLock(project, () => {
    for (const path of paths) {
      const file = locatePlanFile(project.root, path);
      if (file) clearTemporaries(file);
    }
  });
}

export function setTaskStatus(
  project: Project,
  { path }: Pick<Task, 'path'>,
  status: TaskStatus,
): Promise<string[]> {
  return rewritePlanFile(project, path, (content) => withField(content, 'status', status));
}

/** New files go through a draft, so that they arrive all together and replace nothing. */
export async function addToDraft(draft: Draft, files: NewFiles, label: string): Promise<void> {
  const { project } = draft;
  for (const path of files.keys()) {
    const inTheWay = project.blockingParent(path) ?? (project.stat(path) && path);
    if (!inTheWay) continue;
    const problem = inTheWay === path ? 'already exists' : 'is a file or a link, not a folder';
    throw new HamsterError(`${inTheWay} ${problem}, so nothing was written.`, {
      hint: 'Move it away, then try again.',
    });
  }
  const updates = [...files].map(
    ([path, content]) =>
      [path, { base: ABSENT, current: fileEntry(draft, content, ABSENT) }] as const,
  );
  await draft.update(startActivity('edit', label), () => new Map(updates));
}

export async function addToProject(
  project: Project,
  files: NewFiles,
  label: string,
): Promise<void> {
  const draft = Draft.create(project);
  await addToDraft(draft, files, label);
  await applyDraft(draft);
}
