import stringWidth from 'string-width';

export interface Point {
  x: number;
  y: number;
}

export interface Size {
  columns: number;
  rows: number;
}

/** The live area: what is redrawn, below the finished output. */
export interface Frame {
  lines: string[];
  /** Where the terminal's own cursor goes. Without it, the cursor is hidden. */
  caret?: Point | undefined;
}

const BEGIN_FRAME = '\x1b[?2026h\x1b[?25l';
const END_FRAME = '\x1b[?2026l';
const SHOW_CURSOR = '\x1b[?25h';
const WRAP_OFF = '\x1b[?7l';
const WRAP_ON = '\x1b[?7h';
const CLEAR_WINDOW = '\x1b[2J\x1b[H';
/**
 * Erases from the second column, since tmux saves the window to its history when it is erased from
 * the top left corner.
 */
const ERASE_DOWN = '\r\x1b[2K\x1b[C\x1b[J\r';

/**
 * Writes finished lines once, and keeps the live area below them. Nothing above the live area is
 * ever touched again, so the terminal's scrollback and selection work, whatever the window does.
 */
export class Screen {
  private finished: string[] = [];
  private shown: string[] = [];
  private shownAt = this.size;
  /** The cursor's row in the live area. */
  private row = 0;

  /** The room for the live area. It leaves a row and a column free, so that nothing wraps. */
  get size(): Size {
    const { columns, rows } = process.stdout;
    return { columns: Math.max((columns || 80) - 1, 10), rows: Math.max((rows || 24) - 1, 1) };
  }

  /** The lines are written with the next frame. */
  print(lines: readonly string[]): void {
    for (const line of lines) this.finished.push(line);
  }

  paint(frame: Frame): void {
    const { size } = this;
    const cut = Math.max(frame.lines.length - size.rows, 0);
    const lines = frame.lines.slice(cut);
    const isResized = size.columns !== this.shownAt.columns || size.rows !== this.shownAt.rows;
    if (isResized) this.row = heightOf(this.shown.slice(0, this.row), size.columns + 1);

    const kept = isResized || this.finished.length > 0 ? 0 : sharedStart(this.shown, lines);
    // A hidden cursor waits at the top, so that a shrinking window pushes no live row out of reach.
    const cursorRow = Math.max((frame.caret?.y ?? 0) - cut, 0);
    // The window may have become narrower since it was measured. Rows from the cursor down must not
    // wrap, or moving back up to the cursor would miss it.
    const rows = lines.map((line, row) => (row < cursorRow ? line : WRAP_OFF + line));
    const text = [...this.finished, ...rows.slice(kept)].join('\n');
    let output = BEGIN_FRAME + this.moveTo(kept) + ERASE_DOWN + text + WRAP_ON;
    this.row = lines.length - 1;

    output += this.moveTo(cursorRow);
    if (frame.caret) output += `\x1b[${frame.caret.x + 1}G${SHOW_CURSOR}`;
    process.stdout.write(output + END_FRAME);
    this.finished = [];
    this.shown = lines;
    this.shownAt = size;
  }

  /** Writes what is finished and removes the live area. */
  leave(): void {
    this.paint({ lines: [''], caret: { x: 0, y: 0 } });
  }

  /** Empties the window, and leaves the scrollback alone. */
  clear(): void {
    this.leave();
    process.stdout.write(CLEAR_WINDOW);
  }

  private moveTo(row: number): string {
    const distance = row - this.row;
    this.row = row;
    if (distance === 0) return '\r';
    return distance < 0 ? `\r\x1b[${-distance}A` : `\r\x1b[${distance}B`;
  }
}

/** The rows that `lines` take once a terminal has rewrapped them to a new width. */
function heightOf(lines: string[], columns: number): number {
  return lines.reduce((sum, line) => sum + (Math.ceil(stringWidth(line) / columns) || 1), 0);
}

/** How many lines at the top are unchanged. The last line of either frame is always redrawn. */
function sharedStart(before: string[], after: string[]): number {
  const most = Math.min(before.length, after.length) - 1;
  let count = 0;
  while (count < most && before[count] === after[count]) count += 1;
  return count;
}
