import * as z from 'zod';
import { UsageError } from '../../platform/errors.ts';
import { count } from '../../platform/wording.ts';

/** In characters. Clients cut longer results, some of them in the middle and with little notice. */
export const PAGE_SIZE = 24_000;

export const pageParameter = z.coerce.number().int().min(1).optional().describe('from 1');

/** One page of `text`, which ends at the end of a line wherever one fits. */
export function pageOf(text: string, number: number = 1): string {
  const pages: string[] = [];
  for (let start = 0; start < text.length || pages.length === 0; ) {
    const room = text.slice(start, start + PAGE_SIZE);
    const isLast = start + PAGE_SIZE >= text.length;
    // Half of a surrogate pair is not text, and some clients refuse the whole result for it.
    const whole = room.replace(/[\ud800-\udbff]$/, '');
    const length = isLast ? room.length : room.lastIndexOf('\n') + 1 || whole.length;
    pages.push(room.slice(0, length));
    start += length;
  }
  const page = pages[number - 1];
  if (page === undefined) throw new UsageError(`It has only ${count(pages.length, 'page')}.`);
  if (number === pages.length) return page;
  return `${page}\n[page ${number} of ${pages.length}; go on with page=${number + 1}]`;
}
