import { findConflicts } from '../../draft/apply.ts';
import { buildReview } from '../../workspace/review.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { changeRows } from './changes.ts';
import { verdictJson } from './checks.ts';
import { otherPendingDrafts } from './history.ts';

/** A draft's state as scripts and outside agents get it. */
export async function statusJson(workspace: Workspace): Promise<object> {
  const { draft, sandbox } = workspace;
  const review = await buildReview(workspace);
  const { runner, view, doors, notes } = await sandbox.isolation();
  return {
    draft: draft.id,
    project: draft.project.root,
    branch: draft.header.branch ?? null,
    changes: changeRows(review),
    ignored: review.ignored,
    conflicts: findConflicts(draft),
    verdict: verdictJson(review.verdict),
    otherDrafts: otherPendingDrafts(draft.project, draft.id),
    runner,
    view,
    doors,
    notes: [...review.warnings, ...review.heldBack, ...notes],
  };
}
