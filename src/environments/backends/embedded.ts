/** Snapshots as folders on this machine, and sandboxes as the jail and an overlay on one. */

import fs from 'node:fs';
import { join } from 'node:path';
import { makePrivateFolder } from '../../platform/durable-file.ts';
import { removeTree } from '../../platform/remove-tree.ts';
import type { Backend, BackendContext } from '../backend.ts';
import { buildSnapshot, type SnapshotFolders } from '../snapshot/build.ts';
import { environmentsFolder } from '../store/database.ts';

export function openEmbedded(context: BackendContext): Backend {
  makePrivateFolder(environmentsFolder(context.folders));
  const home = fs.realpathSync.native(environmentsFolder(context.folders));
  const snapshotOf = (id: string): string => join(home, 'snapshots', id);
  const scratchOf = (id: string): string => join(home, 'sandboxes', id);

  async function inSandbox<T>(
    id: string,
    snapshot: string,
    work: (site: SnapshotFolders) => Promise<T>,
  ): Promise<T> {
    const scratch = scratchOf(id);
    makePrivateFolder(scratch);
    const site = { ...context, snapshotFolder: snapshotOf(snapshot), scratch };
    return work(site).finally(() => remove(scratch));
  }

  return {
    async build(request) {
      await inSandbox(request.id, request.id, (site) => buildSnapshot(site, request));
      return snapshotOf(request.id);
    },
    async deliver(request) {
      const { shipFromSnapshot } = await import('../snapshot/ship.ts');
      return inSandbox(request.id, request.snapshot.id, (site) => shipFromSnapshot(site, request));
    },
    // Commands end with the process that started them, so only files are left.
    endSandbox: (id) => remove(scratchOf(id)),
    removeSnapshot: ({ id }) => remove(snapshotOf(id)),
  };
}

/** A server must go on answering meanwhile. Folders that may not be written need the slow way. */
function remove(folder: string): Promise<void> {
  return fs.promises.rm(folder, { recursive: true, force: true }).catch(() => removeTree(folder));
}
