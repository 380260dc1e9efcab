/** Holds a task's work against the files that the task requires. */

import type { Task } from '../../briefs/brief.ts';
import { PLAN_FOLDER } from '../../briefs/plan-files.ts';
import { requiredFiles } from '../../briefs/required-files.ts';
import { foldCase, isDraftPath, isWithin } from '../../draft/paths.ts';
import { findIgnored } from '../../sandbox/ignored.ts';
import { isSecretPath } from '../../platform/secrets/names.ts';
import { listFiles } from '../../tools/search/list-files.ts';
import type { Fork } from './fork.ts';
import type { Work } from './layers.ts';
import type { Run } from './run.ts';

/**
 * Those that the fork lacks. One that was there and has been moved or deleted is not missing: that
 * may have been the task. Nor is one that no commit could hold, or that a resolved plan issue names.
 */
export async function findMissingFiles(
  { setup, signal }: Run,
  fork: Fork,
  tasks: readonly Task[],
  resolutions: readonly string[],
): Promise<string[]> {
  const { project, settings } = setup;
  const { workspace } = fork;
  const touched = [...workspace.draft.changes.keys(), ...fork.work.keys()];
  const unseen = requiredBy(tasks)
    .filter((path) => isDraftPath(path) && !isWithin(foldCase(path), PLAN_FOLDER))
    .filter((path) => !isSecretPath(path, settings) && !project.stat(path))
    .filter((path) => !isAmong(path, touched))
    .filter((path) => !resolutions.some((text) => text.includes(path)));
  if (unseen.length === 0) return [];

  const ignored = await findIgnored(project, unseen);
  const files = await listFiles(workspace, { signal });
  return unseen.filter((path) => !ignored.has(path) && !isAmong(path, files));
}

/** The files that `work` adds and `tasks` require, by their full paths. */
export function requiredAmong(work: Work, tasks: readonly Task[]): string[] {
  const names = requiredBy(tasks);
  return [...work]
    .filter(
      ([path, { base }]) => base.kind === 'absent' && names.some((name) => isAmong(name, [path])),
    )
    .map(([path]) => path);
}

function requiredBy(tasks: readonly Task[]): string[] {
  return [...new Set(tasks.flatMap(({ title, body }) => requiredFiles(`${title}\n\n${body}`)))];
}

/** A task may give only the end of a path: `cli.test.js`, or one from its own package's folder. */
function isAmong(name: string, paths: readonly string[]): boolean {
  const ending = foldCase(`/${name}`);
  return paths.some((path) => foldCase(`/${path}`).endsWith(ending));
}
