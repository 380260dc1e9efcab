/**
 * Leases one of the project's clones as a copy that stays as it is, for a long run such as a ship.
 */

import fs from 'node:fs';
import { Secrets } from '../../project-secrets.ts';
import { ViewLayer } from '../layer.ts';
import type { View, ViewContext } from '../view.ts';
import { markerFile } from '../view-lock.ts';
import { cloneView } from './view.ts';

export interface ProjectCopy {
  folder: string;
  /** Which of the clones it is, for `reopen`. */
  slot: string | undefined;
  /** Gives up the copy. With `keep`, it stays as it is for `reopen`, even after a crash. */
  release(options: { keep: boolean }): Promise<void>;
}

export interface ProjectCopier {
  /** The caller writes this file. While it exists, nobody else gets the copy, not even clean-up. */
  marker: string;
  copy(signal: AbortSignal): Promise<ProjectCopy>;
  /** Undefined if that copy is gone. */
  reopen(slot: string | undefined): Promise<ProjectCopy | undefined>;
}

/** `folder` is the caller's own, and will hold the marker. */
export async function openProjectCopier(
  options: Omit<ViewContext, 'layer' | 'hidden'>,
  folder: string,
): Promise<ProjectCopier> {
  const secrets = new Secrets(options);
  await secrets.refreshFor('');
  const context = { ...options, hidden: secrets.hidden, layer: new ViewLayer({ folder }) };
  const marker = markerFile(context.layer.folder);
  const copyOf = (view: View): ProjectCopy => ({
    folder: view.folder,
    slot: view.address.slot,
    async release({ keep }) {
      if (!keep) {
        fs.rmSync(marker, { force: true });
        await view.storeLayer();
      }
      await view.release();
    },
  });
  return {
    marker,
    copy: (signal) => cloneView.open(context, { showsProjectPath: true, signal }).then(copyOf),
    async reopen(slot) {
      const view = await cloneView.reopen(context, { kind: 'clone', slot, since: 0 });
      if (view && (await view.resume())) return copyOf(view);
      await view?.release();
      return undefined;
    },
  };
}
