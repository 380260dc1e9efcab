/** A project's clones. Each is leased to one draft while its commands run. */

import fs from 'node:fs';
import { basename, join, resolve, sep } from 'node:path';
import * as z from 'zod';
import type { Project } from '../../../draft/project.ts';
import { isSetAside, moveAside, settingAside } from '../../../platform/damage.ts';
import { makePrivateFolder, replaceFile } from '../../../platform/durable-file.ts';
import { unlessMissing } from '../../../platform/errors.ts';
import { acquireLock, type Release, tryLock } from '../../../platform/lock.ts';
import { readStored } from '../../../platform/stored-json.ts';
import { markerFile } from '../marker.ts';
import type { ViewContext } from '../view.ts';

const leaseSchema = z.object({ format: z.literal(1), marker: z.string() });

export const LEASE_LOSS =
  'It may hold what an interrupted command wrote. A new clone takes its place.';

export interface Lease {
  slot: string;
  folder: string;
  /** Whether the last holder left without tidying up, so that the manifest proves nothing. */
  wasAbandoned: boolean;
  /** Says that the clone holds nothing but what its manifest lists, and leftovers. */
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
export function leaseClone({ project, layer }: ViewContext, showsProjectPath: boolean): Lease {
  for (let number = 1; ; number++) {
    const slot = `${showsProjectPath ? 'exact' : 'redirected'}-${number}`;
    const folder = join(clonesFolder(project), slot);
    makePrivateFolder(folder);
    const unlock = tryLock(join(folder, 'lock'));
    if (!unlock) continue;
    try {
      const lease = describe(slot, folder, unlock);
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
 * Takes back the clone that a dead process of the same draft held. Undefined if that one is gone:
 * another in its slot would read as if a command had undone all of the draft's changes.
 */
export async function resumeLease(
  { project, layer }: ViewContext,
  slot: string,
): Promise<Lease | undefined> {
  const folder = join(clonesFolder(project), slot);
  const holder = settingAside(folder, LEASE_LOSS, () => holderOf(folder));
  if (holder !== markerFile(layer.folder)) return undefined;
  const unlock = await acquireLock(join(folder, 'lock'), { subject: `The clone in ${folder}` });
  return describe(slot, folder, unlock);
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

function describe(slot: string, folder: string, unlock: Release): Lease {
  const end = (): void => fs.rmSync(leaseFile(folder), { force: true });
  return { slot, folder, wasAbandoned: fs.existsSync(leaseFile(folder)), end, unlock };
}

function leaseFile(folder: string): string {
  return join(folder, 'lease.json');
}
