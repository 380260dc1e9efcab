import type { Folders } from '../config/folders.ts';
import type { Settings } from '../config/settings.ts';
import type { Draft } from '../draft/draft.ts';
import type { Changes } from '../draft/entry.ts';
import type { Sandbox } from '../sandbox/index.ts';
import { withScratchDraft } from './scratch-draft.ts';

/** The draft that is to be checked, and the means to run commands in it and in scratch drafts. */
export interface CheckContext {
  draft: Draft;
  sandbox: Sandbox;
  settings: Settings;
  folders: Folders;
  startFolder: string;
  /** Hamster's own folders, as project paths. */
  ownPaths: readonly string[];
  /** Another draft's sandbox, with the same isolation. */
  openSandbox(draft: Draft): Promise<Sandbox>;
}

/** Runs `work` in a sandbox that shows the project with `changes`, and leaves nothing behind. */
export function inScratch<T>(
  context: CheckContext,
  changes: Changes,
  work: (sandbox: Sandbox, scratch: Draft) => Promise<T>,
): Promise<T> {
  return withScratchDraft(context.draft.project, changes, async (scratch) => {
    const sandbox = await context.openSandbox(scratch);
    try {
      return await work(sandbox, scratch);
    } finally {
      await sandbox.close();
    }
  });
}
