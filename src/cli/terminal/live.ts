/** Lines that are redrawn in place on standard error, below all other output. */

import type { Draw } from '../../operations/dialogue.ts';

const FRAME_MS = 120;
const ERASE_BELOW = '\r\x1b[J';

let timer: NodeJS.Timeout | undefined;
let shown = '';

export function canShowLive(): boolean {
  return Boolean(process.stderr.isTTY) && process.env.TERM !== 'dumb';
}

export function showLive(draw: Draw | undefined): void {
  clearInterval(timer);
  eraseLive();
  if (draw) timer = setInterval(() => paint(draw), FRAME_MS).unref();
}

/** Makes way for other output. The next frame follows it. */
export function eraseLive(): void {
  if (shown !== '') process.stderr.write(ERASE_BELOW);
  shown = '';
}

/** The cursor rests on the first line, so erasing needs no count that a resize could make wrong. */
function paint(draw: Draw): void {
  const { columns, rows } = process.stderr;
  const lines = draw({ columns: (columns || 80) - 1, rows: (rows || 24) - 1 });
  const frame = `${lines.join('\n')}\r${lines.length > 1 ? `\x1b[${lines.length - 1}A` : ''}`;
  if (frame !== shown) process.stderr.write(ERASE_BELOW + frame);
  shown = frame;
}
