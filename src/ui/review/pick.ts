/** What the review shows: the pending files, with their conflicts. */

import { basename } from 'node:path';
import type { Selection } from '../../checks/candidate.ts';
import type { CommandHost } from '../../commands/slash-command.ts';
import { findConflicts } from '../../draft/apply.ts';
import { contentOf, pickHunks } from '../../draft/diff/file-diff.ts';
import type { Draft, Updates } from '../../draft/draft.ts';
import { fileEntry } from '../../draft/edit.ts';
import type { Change, Entry } from '../../draft/entry.ts';
import { sameEntry, withoutFolder } from '../../draft/entry.ts';
import { startActivity } from '../../draft/history.ts';
import type { Conflict, Resolution } from '../../draft/merge/conflict.ts';
import { describeConflict } from '../../draft/merge/conflict.ts';
import { mergeEntries, mergeText } from '../../draft/merge/entries.ts';
import type { Overlap } from '../../draft/merge/lines.ts';
import { overlapsOf } from '../../draft/merge/lines.ts';
import { folderAlone } from '../../draft/selection.ts';
import { applyChanges } from '../../operations/apply.ts';
import { HamsterError } from '../../platform/errors.ts';
import { listSome } from '../../platform/wording.ts';
import type { Review, ReviewedFile } from '../../workspace/review.ts';
import { buildReview } from '../../workspace/review.ts';
import type { AppliedDraft, Workspace } from '../../workspace/workspace.ts';
import { takenFiles } from './keys.ts';
import { decisionOn, partsOf } from './rejections.ts';
import type { ReviewState } from './state.ts';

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

/* HEADER-OF-JOINED-FILE What the user's choices do to the draft and the project. Each is one operation, which undo takes back. */

/** What is taken. The checks and apply both get it from here, so they see the same bytes. */
export function selectionOf(workspace: Workspace, state: ReviewState): Selection {
  if (state.rejections.size === 0) return {};
  const paths = takenFiles(state).map(nameOf);
  // A file that became a folder selects what is in it, so whole rejections are spelled out too.
  return { paths, parts: withoutRejected(workspace, state) };
}

export function applyTaken(workspace: Workspace, state: ReviewState): Promise<AppliedDraft> {
  const selection = { ...selectionOf(workspace, state), revision: state.data.revision };
  // The review has put the same cautions in its questions.
  return applyChanges(workspace, { ...selection, approver: { is: 'decided' }, tell() {} });
}

/** Drops what is rejected, or everything if nothing is. Returns the paths. */
export async function discardRejected(workspace: Workspace, state: ReviewState): Promise<string[]> {
  const { draft, sandbox } = workspace;
  const { data, rejections } = state;
  await sandbox.settle();
  if (draft.history.revision !== data.revision) {
    throw new HamsterError('The draft has changed since it was shown, so nothing was discarded.');
  }
  const paths = [...rejections.keys()];
  if (paths.length === 0) return workspace.discard();
  const isPartial = data.files.some((file) => decisionOn(file, rejections) === 'partly');
  if (!isPartial)
    return workspace.discard(data.files.filter(({ path }) => rejections.has(path)).map(nameOf));

  const label = `${listSome(paths, 3)}, to drop rejected hunks`;
  return draft.update(startActivity('edit', label), (changes) => {
    const updates: Updates = new Map();
    for (const [path, current] of withoutRejected(workspace, state)) {
      const change = changes.get(path);
      if (change) updates.set(path, { ...change, current });
    }
    return updates;
  });
}

/** A folder is taken or rejected apart from what is in it. */
function nameOf({ path, folder }: ShownFile): string {
  return folder ? folderAlone(path) : path;
}

function withoutRejected(
  { draft }: Workspace,
  { data, rejections }: ReviewState,
): Map<string, Change['current']> {
  const parts = new Map<string, Change['current']>();
  for (const file of data.files) {
    const rejected = rejections.get(file.path);
    if (!rejected) continue;
    const picked = new Set(partsOf(file).filter((hunk) => !rejected.has(hunk)));
    const mode = file.folder?.before;
    const before = mode === undefined ? file.before : ({ kind: 'folder', mode } as const);
    parts.set(file.path, picked.size > 0 ? pickHunks(draft.project.blobs, file, picked) : before);
  }
  return parts;
}

/** Settles a conflict in the draft, so that the review can show what applying would then write. */
export async function settleConflict(
  workspace: Workspace,
  { path, conflict }: ShownFile,
  take: Resolution,
): Promise<void> {
  if (conflict?.cause.reason === 'blocked') {
    await workspace.discard([path]);
    return;
  }
  const [left] = (await workspace.sync({ paths: [path], take })).conflicts;
  if (left) throw new HamsterError(`The conflict remains. ${describeConflict(left)}.`);
}

/** A conflict is edited with both sides between markers. Returns whether anything changed. */
export async function editFile(host: CommandHost, file: ShownFile): Promise<boolean> {
  const { draft, sandbox } = host.session.workspace;
  const { blobs } = draft.project;
  const { path, after, conflict } = file;
  const base = withoutFolder(draft.changes.get(path)?.base ?? file.before);
  const marked =
    conflict && mergeEntries(blobs, { base, mine: conflict.mine, draft: after }, 'both');
  const offered = marked?.entry ?? after;

  const content = await host.edit(contentOf(blobs, offered), basename(path));
  const edited = content && fileEntry(draft, content, offered);
  if (!edited || sameEntry(edited, offered)) return false;

  await draft.update(startActivity('edit', path), (changes) => {
    const pending = changes.get(path);
    // The draft may have moved while the editor was open, and neither version may be lost.
    const sides = { base: after, mine: edited, draft: draft.entry(path) };
    const current = mergeEntries(blobs, sides, 'both').entry ?? edited;
    const from = conflict?.mine ?? pending?.base ?? draft.entry(path);
    return new Map([[path, { ...pending, base: from, current }]]);
  });
  await sandbox.refresh();
  return true;
}
