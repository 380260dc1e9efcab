import type { Draft } from '../draft.ts';
import { pendingDiffs } from './file-diff.ts';
import { toGitPatch } from './git-patch.ts';

/** The pending changes at or under `paths`, in path order, as `git apply` takes them. */
export function* pendingPatches(
  draft: Pick<Draft, 'project' | 'changes'>,
  paths?: readonly string[],
): Generator<Buffer> {
  for (const diff of pendingDiffs(draft, paths)) yield toGitPatch(draft.project.blobs, diff);
}
