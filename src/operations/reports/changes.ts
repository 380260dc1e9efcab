/** Pending changes as text, for any front end. */

import type { FileDiff } from '../../draft/diff/file-diff.ts';
import { shownPath } from '../../draft/diff/file-diff.ts';
import { isUsualFolderMode } from '../../draft/disk.ts';
import { printableLine } from '../../platform/printable.ts';
import { count } from '../../platform/wording.ts';
import type { Isolation } from '../../sandbox/sandbox-api.ts';
import { FLAG_TEXT } from '../../workspace/flags.ts';
import type { Review, ReviewedFile } from '../../workspace/review.ts';

export const KIND_LETTER = { added: 'A', modified: 'M', deleted: 'D' } as const;

const MAX_PATH_COLUMN = 48;

export function describePending(draftId: string, { files, warnings, heldBack }: Review): string {
  if (files.length === 0) return [`Draft ${draftId}: nothing is pending.`, ...heldBack].join('\n');
  const width = Math.min(
    files.reduce((widest, file) => Math.max(widest, shownPath(file).length), 0),
    MAX_PATH_COLUMN,
  );
  const title = `Draft ${draftId}: ${count(files.length, 'pending change')}`;
  return [title, ...files.map((file) => fileLine(file, width)), ...warnings, ...heldBack].join(
    '\n',
  );
}

function fileLine(file: ReviewedFile, width: number): string {
  const flags = file.flags.map((flag) => `  ! ${FLAG_TEXT[flag]}`).join('');
  const path = printableLine(shownPath(file)).padEnd(width);
  return `  ${KIND_LETTER[file.kind]} ${path}  ${describeSize(file)}${flags}`;
}

/** `+3 -1`, `binary`, `link to docs/a.md`, `mode 644 to 755`. */
export function describeSize(diff: FileDiff): string {
  const { before, after, isBinary, hunks, added, removed, folder } = diff;
  if (folder && after.kind === 'absent') return describeFolder(folder, before.kind !== 'absent');
  if (after.kind === 'symlink') return `link to ${printableLine(after.target)}`;
  const sameBytes = before.kind === 'file' && after.kind === 'file' && before.hash === after.hash;
  const parts: string[] = [];
  if (!sameBytes && isBinary) parts.push('binary');
  else if (!sameBytes) parts.push(hunks.length > 0 ? `+${added} -${removed}` : 'empty');
  if (before.kind === 'file' && after.kind === 'file' && before.mode !== after.mode) {
    parts.push(`mode ${before.mode.toString(8)} to ${after.mode.toString(8)}`);
  }
  return parts.join(', ');
}

function describeFolder(folder: NonNullable<FileDiff['folder']>, replacesFile: boolean): string {
  const [before, after] = [folder.before, folder.after].map((mode) => mode?.toString(8));
  if (before && before === after) return 'folder, left empty';
  if (before && after) return `folder, mode ${before} to ${after}`;
  const name = replacesFile ? 'folder in place of a file' : 'folder';
  return folder.after === undefined || isUsualFolderMode(folder.after)
    ? name
    : `${name}, mode ${after}`;
}

export function describeIsolation({ runner, view, isJail, notes, doors }: Isolation): string {
  const lines = [
    `Commands run ${isJail ? `in a ${runner} jail` : 'on the host'}, in the ${view} view.`,
  ];
  if (doors.length > 0) lines.push(`Open doors: ${doors.join(', ')}.`);
  return [...lines, ...notes].join('\n');
}

export type ChangeRow = Pick<ReviewedFile, 'path' | 'kind' | 'added' | 'removed' | 'flags'>;

/** The changes as scripts get them. */
export function changeRows({ files }: { files: readonly (ChangeRow & FileDiff)[] }): ChangeRow[] {
  return files.map(({ kind, added, removed, flags, ...diff }) => ({
    path: shownPath(diff),
    kind,
    added,
    removed,
    flags,
  }));
}
