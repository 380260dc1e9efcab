/** Finds and runs the installs that the project needs after an apply. */

import { listManifests } from '../checks/dependents.ts';
import { findInstalled } from '../checks/installed.ts';
import { findInstalls, type Install, isManifest } from '../checks/installs.ts';
import { treeOf } from '../checks/tree.ts';
import type { Draft } from '../draft/draft.ts';
import type { Project } from '../draft/project.ts';
import { invocationOf, isModelKey, type Sandbox, spawnTree } from '../sandbox/index.ts';

const KEPT_BYTES = 16 * 1024;
const KEPT_LINES = 20;
/** An install runs other people's scripts, which have no use for Hamster's keys. */
const OWN_VARIABLE = /^(HAMSTER_|OPENROUTER_)/;

/**
 * The installs that the project needs once `paths` are written. `isSettled` says that the draft no
 * longer needs the packages that it installed itself.
 */
export async function installsAfter(
  { draft, sandbox }: { draft: Draft; sandbox: Sandbox },
  paths: readonly string[],
): Promise<{ installs: Install[]; isSettled: boolean }> {
  const { project, changes } = draft;
  const awaitsManifest = [...changes.keys()].some(isManifest);
  const wroteManifest = paths.some(isManifest);
  const isSettled = !awaitsManifest && (changes.size === 0 || wroteManifest);
  const installed =
    awaitsManifest && !wroteManifest ? [] : findInstalled(project, sandbox.readOutput());
  const own = isSettled ? installed : installed.map((it) => ({ ...it, wanted: [] }));
  const isNeeded = wroteManifest || (isSettled && installed.length > 0);
  if (!isNeeded) return { installs: [], isSettled: false };
  const manifests = installed.length > 0 ? await listManifests(project, paths) : paths;
  const tree = treeOf(project, new Map());
  return { installs: findInstalls({ tree, changed: paths, installed: own, manifests }), isSettled };
}

/** Runs an install in the real project, with the user's own rights. Gives the end of its output. */
export async function runInstall(
  project: Project,
  { command, folder }: Install,
  signal: AbortSignal,
): Promise<{ code: number; output: string }> {
  signal.throwIfAborted();
  const variables = Object.entries(process.env).filter(
    ([name]) => !OWN_VARIABLE.test(name) && !isModelKey(name),
  );
  let tail = Buffer.alloc(0);
  const { exited, stop } = spawnTree({
    ...invocationOf(command),
    cwd: project.fileOf(folder),
    env: Object.fromEntries(variables),
    onOutput(chunk) {
      tail = Buffer.concat([tail, chunk]).subarray(-KEPT_BYTES);
    },
  });
  signal.addEventListener('abort', stop);
  const { code } = await exited.finally(() => signal.removeEventListener('abort', stop));
  return { code, output: tail.toString().trim().split('\n').slice(-KEPT_LINES).join('\n') };
}
