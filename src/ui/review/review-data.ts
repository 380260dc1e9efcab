/** What the review shows: the pending files, with their conflicts. */

import { findConflicts } from '../../draft/apply.ts';
import type { Draft } from '../../draft/draft.ts';
import { type Entry, withoutFolder } from '../../draft/entry.ts';
import type { Conflict } from '../../draft/merge/conflict.ts';
import { mergeText } from '../../draft/merge/entries.ts';
import { type Overlap, overlapsOf } from '../../draft/merge/lines.ts';
import { buildReview, type Review, type ReviewedFile } from '../../workspace/review.ts';
import type { Workspace } from '../../workspace/workspace.ts';

export interface ShownConflict {
  cause: Conflict;
  /** What the user's project holds. */
  mine: Entry;
  /** Empty if the sides cannot be compared by lines. */
  overlaps: Overlap[];
}

export interface ShownFile extends ReviewedFile {
  conflict: ShownConflict | undefined;
}

export interface ReviewData extends Review {
  files: ShownFile[];
}

export async function loadReview(workspace: Workspace): Promise<ReviewData> {
  const { draft } = workspace;
  const review = await buildReview(workspace);
  const causes = new Map(findConflicts(draft).map((cause) => [cause.path, cause]));
  const files = review.files.map((file): ShownFile => {
    const cause = causes.get(file.path);
    return { ...file, conflict: cause && sidesOf(draft, file, cause) };
  });
  // Among thousands of files, the few that need a second look must not have to be searched for.
  const urgency = ({ conflict, flags }: ShownFile): number =>
    conflict ? 2 : Math.sign(flags.length);
  return { ...review, files: files.sort((a, b) => urgency(b) - urgency(a)) };
}

function sidesOf(draft: Draft, { path, after }: ReviewedFile, cause: Conflict): ShownConflict {
  const { project, changes } = draft;
  const mine = project.capture(path);
  const base = withoutFolder(changes.get(path)?.base ?? mine);
  return {
    cause,
    mine,
    overlaps: overlapsOf(mergeText(project.blobs, { base, mine, draft: after }) ?? []),
  };
}
