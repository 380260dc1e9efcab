/** The user's comments on hunks, and the messages in which the review sends them to the model. */

import type { FileDiff } from '../../draft/diff/file-diff.ts';
import type { Hunk } from '../../draft/diff/hunks.ts';
import { decodeLine } from '../../draft/text.ts';
import { isSameHunk } from '../../operations/pick.ts';
import { count } from '../../platform/wording.ts';

const MOST_QUOTED_LINES = 30;
const LONGEST_QUOTED_LINE = 200;

export interface ReviewComment {
  path: string;
  /** As it was when the comment was written. */
  hunk: Hunk | undefined;
  text: string;
}

export function commentOn(
  comments: readonly ReviewComment[],
  { path, hunks }: FileDiff,
  hunk: number,
): ReviewComment | undefined {
  return comments.find((comment) => comment.path === path && isSameHunk(comment.hunk, hunks[hunk]));
}

export function messageFromComments(comments: readonly ReviewComment[]): string | undefined {
  if (comments.length === 0) return undefined;
  const parts = comments.map(({ path, hunk, text }) =>
    hunk
      ? `${path}, at line ${firstChangedLine(hunk)}: ${text}\n${quote(hunk)}`
      : `${path}: ${text}`,
  );
  return ['Address my review comments.', ...parts].join('\n\n');
}

export function askToResolve(path: string): string {
  return (
    `Resolve the conflict in ${path}. I changed the same lines as you did. The draft now has both ` +
    'sides, between `<<<<<<< mine` and `>>>>>>> draft`. Keep what each side meant to do, remove ' +
    'the markers, and change nothing else.'
  );
}

function firstChangedLine({ newStart, lines }: Hunk): number {
  return newStart + lines.findIndex((line) => !line.startsWith(' '));
}

function quote(hunk: Hunk): string {
  const lines = hunk.lines.filter((line) => /^[+-]/.test(line));
  const quoted = lines.slice(0, MOST_QUOTED_LINES).map((line) => {
    const text = decodeLine(line).trimEnd();
    return text.length > LONGEST_QUOTED_LINE ? `${text.slice(0, LONGEST_QUOTED_LINE)}…` : text;
  });
  if (lines.length > quoted.length)
    quoted.push(`[${count(lines.length - quoted.length, 'more line')}]`);
  return ['```diff', ...quoted, '```'].join('\n');
}
