import { isUtf8 } from 'node:buffer';
import { decodeLine } from '../draft/text.ts';
import type { Mask } from '../sandbox/doors/mask.ts';

const MAX_WINDOW_LINES = 2000;
const MAX_WINDOW_CHARACTERS = 60_000;
const MAX_LINE_CHARACTERS = 2000;

export interface LineWindow {
  text: string;
  /** The last line shown. */
  end: number;
  /** Whether the text gives every byte of those lines, their endings aside. */
  isExact: boolean;
}

/** Lines `start` to `end` with their numbers, as far as they fit. `lines` come from `splitLines`. */
export function showLines(
  lines: readonly string[],
  start: number,
  end: number,
  mask: Mask,
): LineWindow {
  const shown: string[] = [];
  let size = 0;
  let isExact = true;
  for (const raw of lines.slice(start - 1, Math.min(end, start - 1 + MAX_WINDOW_LINES))) {
    const line = decodeLine(raw).replace(/\r?\n$/, '');
    const extra = line.length - MAX_LINE_CHARACTERS;
    const text =
      extra > 0
        ? `${mask.apply(line.slice(0, 10 * MAX_LINE_CHARACTERS), 0, MAX_LINE_CHARACTERS)}… [${extra} more]`
        : line;
    size += text.length + 1;
    if (size > MAX_WINDOW_CHARACTERS) break;
    isExact &&= extra <= 0 && isUtf8(Buffer.from(raw, 'latin1'));
    shown.push(`${start + shown.length}\t${text}`);
  }
  return { text: shown.join('\n'), end: start - 1 + shown.length, isExact };
}
