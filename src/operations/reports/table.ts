import stringWidth from 'string-width';
import { printableLine } from '../../platform/printable.ts';

/** Rows in columns, each on one line. */
export function describeTable(rows: readonly (readonly string[])[]): string {
  const cells = rows.map((row) => row.map(printableLine));
  const widthAt = (at: number): number =>
    Math.max(...cells.map((row) => stringWidth(row[at] ?? '')));
  const widths = (cells[0] ?? []).map((_, at) => widthAt(at));
  const pad = (cell: string, at: number): string =>
    cell + ' '.repeat((widths[at] ?? 0) - stringWidth(cell));
  return cells.map((row) => row.map(pad).join('  ').trimEnd()).join('\n');
}
