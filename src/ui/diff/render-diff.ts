import type { FileDiff } from '../../draft/diff/file-diff.ts';
import { describeSize } from '../../operations/reports/changes.ts';
import { count } from '../../platform/wording.ts';
import { theme } from '../theme.ts';
import { linesOf } from './diff-lines.ts';
import { digitsFor, type Row, rowsOf } from './diff-rows.ts';
import { cutEnd } from './widths.ts';

export interface DiffSize {
  columns: number;
  /** Includes the line that says how many more there are. */
  maxLines?: number | undefined;
}

/** One file's diff as terminal lines, none wider than `columns`. It does not name the file. */
export function renderDiff(diff: FileDiff, { columns, maxLines = Infinity }: DiffSize): string[] {
  const remark = (text: string): string => theme.muted(cutEnd(text, columns));
  if (diff.hunks.length === 0) return [remark(`(${describeSize(diff)})`)];

  const space = { columns, digits: digitsFor(diff) };
  const gap: Row = () => remark('⋮'.padStart(space.digits));
  const rows = diff.hunks.flatMap((hunk, index) => [
    ...(index > 0 ? [gap] : []),
    ...linesOf(hunk).flatMap((line) => [...rowsOf(line, space)]),
  ]);
  if (rows.length <= maxLines) return rows.map((row) => row());

  const shown = rows.slice(0, Math.max(maxLines - 1, 0)).map((row) => row());
  return [...shown, remark(`… ${count(rows.length - shown.length, 'more line')}`)];
}
