/** Which Hamsters are open in a project. An idle one holds no lock, but still needs its files. */

import fs from 'node:fs';
import { join } from 'node:path';
import { makePrivateFolder } from './durable-file.ts';
import { unlessMissing } from './errors.ts';
import { identifyProcess, isAlive } from './process-identity.ts';

export function runningFolder(projectFolder: string): string {
  return join(projectFolder, 'running');
}

/** Says that this process is open in the project, until it ends. */
export function noteRunning(projectFolder: string): void {
  const note = join(runningFolder(projectFolder), identifyProcess());
  if (fs.existsSync(note)) return;
  makePrivateFolder(runningFolder(projectFolder));
  fs.writeFileSync(note, '');
  process.once('exit', () => fs.rmSync(note, { force: true }));
}

/** When each Hamster that is open in the project started there, by its identity. */
export function findRunning(projectFolder: string): Map<string, number> {
  const folder = runningFolder(projectFolder);
  const running = new Map<string, number>();
  for (const identity of unlessMissing(() => fs.readdirSync(folder)) ?? []) {
    const stats = unlessMissing(() => fs.statSync(join(folder, identity)));
    if (stats && isAlive(identity)) running.set(identity, stats.mtimeMs);
  }
  return running;
}
