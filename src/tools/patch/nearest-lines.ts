import { distance } from 'fastest-levenshtein';
import type { Mask } from '../../sandbox/doors/mask.ts';
import { showLines } from '../line-window.ts';

const COMPARED_CHARACTERS = 120;
const MOST_SHOWN = 30;
const CONTEXT = 2;

/** The file's real lines that look most like a target that missed, for the model to copy from. */
export function nearestLines(
  lines: readonly string[],
  target: readonly string[],
  mask: Mask,
): string {
  const squeeze = (line: string): string => line.trim().slice(0, COMPARED_CHARACTERS);
  const [have, want] = [lines.map(squeeze), target.slice(0, MOST_SHOWN).map(squeeze)];
  const anchor = want.reduce((a, b) => (b.length > a.length ? b : a), '');
  const offset = want.indexOf(anchor);

  let best = { start: 0, score: -1 };
  for (const [index, line] of have.entries()) {
    const start = index - offset;
    const equalLines = want.filter(
      (other, at) => other !== '' && have[start + at] === other,
    ).length;
    const likeness = 1 - distance(line, anchor) / Math.max(line.length, anchor.length, 1);
    if (equalLines + likeness > best.score) best = { start, score: equalLines + likeness };
  }
  const first = Math.max(best.start + 1 - CONTEXT, 1);
  return showLines(lines, first, best.start + want.length + CONTEXT, mask).text;
}
