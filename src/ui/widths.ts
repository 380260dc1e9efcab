/** Fits plain text to terminal columns, quickly enough for every line of a very large file. */

import stringWidth from 'string-width';

const ASCII = /^[ -~]*$/;
/** A character with its accents. A joined emoji counts as its parts, which only breaks a row early. */
const CLUSTER = /\P{M}\p{M}*|\p{M}+/gu;

const knownWidths = new Map<string, number>();

/** Cuts `text` into pieces of at most `width` columns. Empty text gives one empty piece. */
export function* piecesOf(text: string, width: number): Generator<[start: number, end: number]> {
  const room = Math.max(width, 1);
  let start = 0;
  if (ASCII.test(text)) {
    for (; start + room < text.length; start += room) yield [start, start + room];
  } else {
    let used = 0;
    for (const { 0: cluster, index } of text.matchAll(CLUSTER)) {
      const needed = widthOf(cluster);
      if (used > 0 && used + needed > room) {
        yield [start, index];
        [start, used] = [index, 0];
      }
      used += needed;
    }
  }
  yield [start, text.length];
}

/** Cuts the end off `text` if it is too wide. */
export function cutEnd(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  const [first] = piecesOf(text, width - 1);
  return `${text.slice(0, first?.[1])}…`;
}

/** Cuts the start off `text` if it is too wide. It is for paths, whose end says the most. */
export function cutStart(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  const clusters = text.match(CLUSTER) ?? [];
  let used = 1;
  const lastLeftOut = clusters.findLastIndex((cluster) => {
    used += widthOf(cluster);
    return used > width;
  });
  return `…${clusters.slice(lastLeftOut + 1).join('')}`;
}

function widthOf(cluster: string): number {
  const width = knownWidths.get(cluster) ?? stringWidth(cluster);
  knownWidths.set(cluster, width);
  return width;
}
