/** How a file of the plan is changed in place, beside other Hamsters and the user's editor. */

import fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Project } from '../../draft/project.ts';
import { createFile, flushFolder } from '../../platform/durable-file.ts';
import { HamsterError } from '../../platform/errors.ts';
import { withLock } from '../../platform/lock.ts';
import { locatePlanFile } from '../plan-files.ts';

/** Runs `work` while no other Hamster writes to this project's plan. */
export function withPlanLock<T>(project: Project, work: () => T | Promise<T>): Promise<T> {
  return withLock(join(project.folder, 'plan.lock'), { subject: 'The plan' }, work);
}

/** Changes a file as it is now, not as it was read. A reader sees the old file or the new. */
export function rewritePlanFile(
  project: Project,
  path: string,
  change: (content: Buffer) => Buffer,
): Promise<void> {
  return withPlanLock(project, () => {
    try {
      const file = locatePlanFile(project.root, path);
      if (!file) throw new HamsterError('it is gone');
      while (!tryRewrite(file, change));
    } catch (error) {
      if (!(error instanceof HamsterError)) throw error;
      throw new HamsterError(`${path} was not changed: ${error.message}.`, {
        hint: 'Fix that file, then try again.',
      });
    }
  });
}

/** False when an editor, which takes no lock, saved the file while the new one was being flushed. */
function tryRewrite(file: string, change: (content: Buffer) => Buffer): boolean {
  const before = fs.readFileSync(file);
  const after = change(before);
  if (after.equals(before)) return true;

  // One fixed name, so that the next writer clears away what a killed one left.
  const temporary = join(dirname(file), `.${basename(file)}.tmp`);
  fs.rmSync(temporary, { force: true });
  try {
    createFile(temporary, after, 0o600);
    fs.chmodSync(temporary, fs.statSync(file).mode);
    if (!fs.readFileSync(file).equals(before)) return false;
    fs.renameSync(temporary, file);
  } finally {
    fs.rmSync(temporary, { force: true });
  }
  flushFolder(dirname(file));
  return true;
}
