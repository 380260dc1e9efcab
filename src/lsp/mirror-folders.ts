/** The folders that mirrors live in. Every start loads this, so it imports no mirror code. */

import fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { listFolder } from '../draft/files/walk.ts';
import type { Project } from '../draft/project.ts';
import { makePrivateFolder } from '../platform/durable-file.ts';
import { unlessMissing } from '../platform/errors.ts';
import { identifyProcess, isAlive } from '../platform/process-identity.ts';
import { removeTree } from '../platform/remove-tree.ts';

const FOLDER = 'mirrors';
const REMOVE_AFTER_MS = 2000;

/** A new folder for mirrors, named after this process. Those of ended processes are removed. */
export function makeMirrorFolder(project: Project): string {
  const parent = join(project.folder, FOLDER);
  makePrivateFolder(parent);
  for (const folder of deadMirrors(project.folder)) void removeQuietly(folder);
  return fs.realpathSync.native(fs.mkdtempSync(join(parent, `${identifyProcess()}.`)));
}

/** The folders that ended processes left. */
export function deadMirrors(projectFolder: string): string[] {
  const parent = join(projectFolder, FOLDER);
  return (unlessMissing(() => fs.readdirSync(parent)) ?? [])
    .filter((name) => !isAlive(name.split('.')[0] ?? ''))
    .map((name) => join(parent, name));
}

/**
 * Removes the folder soon, if Hamster still runs then. It holds nothing of value, so exit never
 * waits.
 */
export function dropMirrorFolder(folder: string): void {
  setTimeout(() => void removeQuietly(folder), REMOVE_AFTER_MS).unref();
}

async function removeQuietly(folder: string): Promise<void> {
  // Whatever is left goes at a later start.
  await removeGradually(folder).catch(() => {});
}

/** One folder at a time, with pauses in which Hamster is free to work or to exit. */
async function removeGradually(folder: string): Promise<void> {
  for (const entry of listFolder(folder, '')) {
    if (entry.isDirectory()) await removeGradually(join(folder, entry.name));
  }
  removeTree(folder);
  await sleep(0, undefined, { ref: false });
}
