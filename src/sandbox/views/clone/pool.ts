/** The pool of a project's clones. Each is leased to one draft while its commands run. */

import fs from 'node:fs';
import { basename, join, resolve, sep } from 'node:path';
import * as z from 'zod';
import { statOf } from '../../../draft/disk.ts';
import type { Project } from '../../../draft/project.ts';
import { isSetAside, moveAside, settingAside } from '../../../platform/damage.ts';
import { makePrivateFolder, replaceFile } from '../../../platform/durable-file.ts';
import { unlessMissing } from '../../../platform/errors.ts';
import { acquireLock, type Release, tryLock } from '../../../platform/lock.ts';
import { readStored } from '../../../platform/stored-json.ts';
import { addWorkFolder, isPlainPath, workFolderOf } from '../../../platform/work-folders.ts';
import type { ViewContext } from '../view.ts';
import { markerFile } from '../view-lock.ts';

const leaseSchema = z.object({ format: z.literal(1), marker: z.string() });

export const LEASE_LOSS =
  'It may hold what an interrupted command wrote. A new clone takes its place.';

const NO_PLAIN_PLACE =
  "Commands see the draft at a path with a space, which breaks some tools: the state folder's disk has no other place for it. Set HAMSTER_HOME to a path without one.";

export interface Lease {
  slot: string;
  folder: string;
  /**
   * Whether the last holder never ended its lease, so that the manifest may not match the files.
   */
  wasAbandoned: boolean;
  /** Records that the clone holds only what its manifest lists, and files that can be dropped. */
  end(): void;
  unlock: Release;
}

export function clonesFolder(project: Project): string {
  return join(project.folder, 'clones');
}

export function isRedirected(slot: string): boolean {
  return slot.startsWith('redirected');
}

/** Takes the first clone that is free, or a new one. */
export function leaseClone(context: ViewContext, showsProjectPath: boolean): Lease {
  const { project, layer } = context;
  makePrivateFolder(clonesFolder(project));
  for (let number = 1; ; number++) {
    const slot = showsProjectPath ? `exact-${number}` : redirectedSlot(context, number);
    const folder = join(clonesFolder(project), slot);
    const workFolder = workFolderOf(context.folders.state, folder);
    // A copy of the state has links to the original's clones, which may hold that one's work.
    if (!workFolder && statOf(folder)?.isSymbolicLink()) continue;
    makePrivateFolder(workFolder ?? folder);
    const unlock = tryLock(join(folder, 'lock'));
    if (!unlock) continue;
    try {
      const lease = leaseOf(slot, folder, unlock);
      if (!settingAside(folder, LEASE_LOSS, () => holdsUncollectedWork(folder))) {
        replaceFile(
          leaseFile(folder),
          JSON.stringify({ format: 1, marker: markerFile(layer.folder) }),
        );
        return lease;
      }
    } catch (error) {
      unlock();
      throw error;
    }
    unlock();
  }
}

/**
 * Commands see a redirected clone at its own path. If that path would have a space, the clone goes
 * into a work folder outside the state. Those clones have their own slots, so that one which is
 * already in the state stays there until clean-up removes it.
 */
function redirectedSlot({ project, folders, notify }: ViewContext, number: number): string {
  const clones = clonesFolder(project);
  if (isPlainPath(fs.realpathSync.native(clones))) return `redirected-${number}`;
  const slot = `redirected-plain-${number}`;
  const projectRoot = project.original.root;
  if (addWorkFolder(join(clones, slot), { state: folders.state, projectRoot })) return slot;
  if (number === 1 && isPlainPath(projectRoot) && !statOf(join(clones, 'redirected-1'))) {
    notify(NO_PLAIN_PLACE);
  }
  return `redirected-${number}`;
}

/**
 * Takes back the clone that a dead process of the same draft held. Undefined if that one is gone:
 * another in its slot would read as if a command had undone all of the draft's changes.
 */
export async function resumeLease(
  { project, layer, folders }: ViewContext,
  slot: string,
): Promise<Lease | undefined> {
  const folder = join(clonesFolder(project), slot);
  // A copy of the state must not take the original's clone. And once a work folder's holder is
  // gone, another user could put anything at that path.
  if (statOf(folder)?.isSymbolicLink() && !workFolderOf(folders.state, folder)) return undefined;
  const holder = settingAside(folder, LEASE_LOSS, () => holderOf(folder));
  if (holder !== markerFile(layer.folder)) return undefined;
  const unlock = await acquireLock(join(folder, 'lock'), { subject: `The clone in ${folder}` });
  return leaseOf(slot, folder, unlock);
}

/** Whether a draft's layer, and perhaps a command's writes, are in this clone and nowhere else. */
export function holdsUncollectedWork(folder: string): boolean {
  const marker = holderOf(folder);
  return marker !== undefined && fs.existsSync(marker);
}

/** The marker of whoever leased the clone, where it lies now: the state folder may have moved. */
function holderOf(folder: string): string | undefined {
  const marker = readStored(leaseFile(folder), leaseSchema)?.marker;
  const projectFolder = join(folder, '../..');
  const inside = marker?.split(sep + basename(projectFolder) + sep).at(-1);
  return inside && resolve(projectFolder, inside);
}

/** Moves aside the clones that hold a draft's layer, for when its marker cannot say which do. */
export function moveLeasedAside(project: Project, viewFolder: string): string[] {
  const marker = markerFile(viewFolder);
  if (!fs.existsSync(marker)) return [];
  const isLeased = (folder: string): boolean | undefined =>
    unlessMissing(() => fs.readFileSync(leaseFile(folder)))?.includes(JSON.stringify(marker));
  return (unlessMissing(() => fs.readdirSync(clonesFolder(project))) ?? [])
    .map((slot) => join(clonesFolder(project), slot))
    .filter((folder) => !isSetAside(folder) && isLeased(folder))
    .map(moveAside);
}

function leaseOf(slot: string, folder: string, unlock: Release): Lease {
  const end = (): void => fs.rmSync(leaseFile(folder), { force: true });
  return { slot, folder, wasAbandoned: fs.existsSync(leaseFile(folder)), end, unlock };
}

function leaseFile(folder: string): string {
  return join(folder, 'lease.json');
}
