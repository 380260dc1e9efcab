/**
 * Drafts that exist for one run of the checks. Their names are not ids, so nothing lists them or
 * can make them current, even after a crash.
 */

import fs from 'node:fs';
import { basename, join } from 'node:path';
import { Draft, draftsFolder } from '../draft/draft.ts';
import type { Changes } from '../draft/entry.ts';
import { startActivity } from '../draft/history.ts';
import type { Project } from '../draft/project.ts';
import { identifyProcess, isAlive } from '../platform/process-identity.ts';
import { removeTree } from '../platform/remove-tree.ts';

const SCRATCH_NAME = /^checks-(\d+-\d+)-/;

export async function withScratchDraft<T>(
  project: Project,
  changes: Changes,
  work: (draft: Draft) => Promise<T>,
): Promise<T> {
  const empty = Draft.create(project);
  const name = `checks-${identifyProcess()}-${empty.id}`;
  fs.renameSync(empty.folder, join(draftsFolder(project), name));
  const draft = new Draft(project, name);
  try {
    removeAbandoned(project);
    await draft.update(startActivity('restore', 'checks'), () => new Map(changes));
    return await work(draft);
  } finally {
    removeTree(draft.folder);
  }
}

function removeAbandoned(project: Project): void {
  for (const name of fs.readdirSync(draftsFolder(project))) {
    if (isDeadScratchDraft(name)) removeTree(join(draftsFolder(project), name));
  }
}

export function isDeadScratchDraft(folder: string): boolean {
  const owner = SCRATCH_NAME.exec(basename(folder))?.[1];
  return owner !== undefined && !isAlive(owner);
}
