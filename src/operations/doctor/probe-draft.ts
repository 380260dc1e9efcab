import fs from 'node:fs';
import { join } from 'node:path';
import { Draft } from '../../draft/draft.ts';
import { Project } from '../../draft/project.ts';
import { makePrivateFolder } from '../../platform/durable-file.ts';
import { removeTree } from '../../platform/remove-tree.ts';
import type { SandboxOptions } from '../../sandbox/sandbox-api.ts';

/** Runs `probe` on a draft that is thrown away, so that the project's own drafts stay as they are. */
export async function inProbeDraft<T>(
  root: string,
  { folders, settings }: Pick<SandboxOptions, 'folders' | 'settings'>,
  probe: (options: SandboxOptions, scratch: string) => Promise<T>,
): Promise<T> {
  // On the state's own disk, which an overlay depends on, and with no remembered probe.
  makePrivateFolder(folders.state);
  const scratch = fs.mkdtempSync(join(folders.state, 'jail-probe-'));
  try {
    const options: SandboxOptions = {
      draft: Draft.create(Project.open(root, scratch)),
      settings,
      folders: { ...folders, state: scratch },
      startFolder: '',
      confirm: async () => false,
      notify: () => {},
      progress: () => {},
    };
    return await probe(options, scratch);
  } finally {
    removeTree(scratch);
  }
}
