/** A diff as the reviewer reads it: with line numbers, and in parts that fit its context. */

import type { FileDiff } from '../../draft/diff/file-diff.ts';
import type { Hunk } from '../../draft/diff/hunks.ts';
import { decodeLine } from '../../draft/text.ts';
import { printableLine } from '../../platform/printable.ts';

const LONGEST_LINE = 1000;

/** Each part has about `room` characters at most. A file that spans parts is named in each. */
export function splitIntoParts(
  diffs: readonly FileDiff[],
  room: number,
  mask: (text: string) => string,
): string[] {
  const parts: string[] = [];
  let part = '';
  const close = (): void => {
    if (part !== '') parts.push(part.trimEnd());
    part = '';
  };

  for (const diff of diffs) {
    const heading = `=== ${printableLine(diff.path)} (${describeKind(diff)})\n`;
    // Masked before it is cut: half of a secret would no longer match.
    const rows = diff.hunks.flatMap((hunk) => rowsOf(hunk, diff)).map((row) => cut(mask(row)));
    const length = rows.reduce((sum, row) => sum + row.length, heading.length);
    if (part.length + length > room) close();
    part += heading;
    for (const row of rows) {
      if (part.length + row.length > room) {
        close();
        part = heading;
      }
      part += row;
    }
  }
  close();
  return parts;
}

function describeKind({ kind, before, after }: FileDiff): string {
  if (after.kind === 'symlink') return `${kind}, a symbolic link`;
  const hasNewMode = before.kind === 'file' && after.kind === 'file' && before.mode !== after.mode;
  return hasNewMode ? `${kind}, mode now ${after.mode.toString(8)}` : kind;
}

/** The margin counts the lines of the new file, or of the old one if there is no new one. */
function rowsOf({ lines, newStart, oldStart }: Hunk, { kind }: FileDiff): string[] {
  let number = kind === 'deleted' ? oldStart : newStart;
  const rows = lines
    .filter((line) => !line.startsWith('\\'))
    .map((line) => {
      const margin = line.startsWith('-') && kind !== 'deleted' ? '' : String(number++);
      return `${margin.padStart(5)} ${decodeLine(line).replace(/\r$/, '')}`;
    });
  return ['@@', ...rows];
}

function cut(row: string): string {
  const characters = row.length > LONGEST_LINE ? [...row.slice(0, LONGEST_LINE)] : undefined;
  return characters ? `${characters.slice(0, -1).join('')} [the line goes on]\n` : `${row}\n`;
}
