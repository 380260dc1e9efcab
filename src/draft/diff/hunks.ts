import { type StructuredPatchHunk, structuredPatch } from 'diff';
import { joinLines, NEWLINE, splitLines } from '../text.ts';

/** Its lines begin with ` `, `+`, `-` or `\`, and hold one character for each byte of the file. */
export type Hunk = StructuredPatchHunk;

/** Past this many changed lines, the search for the shortest diff costs more than it is worth. */
const MAX_EDITS = 2000;
const CONTEXT = 3;
const NO_NEWLINE = '\\ No newline at end of file';

/** Only the lines from the first change to the last are compared, however large the file is. */
export function hunksBetween(before: Buffer, after: Buffer): Hunk[] {
  const { head, tail } = sharedEnds(before, after);
  const middleOf = (file: Buffer): Buffer => file.subarray(head, file.length - tail);
  const hunks = compare(middleOf(before), middleOf(after));
  const [first, last] = [hunks[0], hunks.at(-1)];
  if (!first || !last) return [];

  const { skipped, above } = endOfHead(before.subarray(0, head));
  for (const hunk of hunks) {
    hunk.oldStart += skipped;
    hunk.newStart += skipped;
  }
  first.oldStart -= above.length;
  first.newStart -= above.length;
  addContext(first, above, []);
  addContext(last, [], startOfTail(before.subarray(before.length - tail)));
  return hunks;
}

function compare(before: Buffer, after: Buffer): Hunk[] {
  const [from, to] = [before.toString('latin1'), after.toString('latin1')];
  const options = { context: CONTEXT, maxEditLength: MAX_EDITS };
  const patch = structuredPatch('', '', from, to, undefined, undefined, options);
  return patch?.hunks ?? [replaceAll(splitLines(before), splitLines(after))];
}

/** How many lines there are, and the last few. */
function endOfHead(head: Buffer): { skipped: number; above: string[] } {
  const starts: number[] = [];
  for (let at = 0; at < head.length; at = head.indexOf(NEWLINE, at) + 1) starts.push(at);
  return { skipped: starts.length, above: splitLines(head.subarray(starts.at(-CONTEXT))) };
}

function startOfTail(tail: Buffer): string[] {
  let end = 0;
  for (let line = 0; line < CONTEXT; line++) end = tail.indexOf(NEWLINE, end) + 1 || tail.length;
  return splitLines(tail.subarray(0, end));
}

function addContext(hunk: Hunk, above: string[], below: string[]): void {
  hunk.lines = [...signed(' ', above), ...hunk.lines, ...signed(' ', below)];
  hunk.oldLines += above.length + below.length;
  hunk.newLines += above.length + below.length;
}

/** `before`, with only the given hunks of its diff to `after`. */
export function withHunks(before: Buffer, after: Buffer, hunks: readonly Hunk[]): Buffer {
  const [oldLines, newLines] = [splitLines(before), splitLines(after)];
  const pieces: string[][] = [];
  let next = 0;
  for (const { oldStart, oldLines: removed, newStart, newLines: added } of hunks) {
    pieces.push(oldLines.slice(next, oldStart - 1));
    pieces.push(newLines.slice(newStart - 1, newStart - 1 + added));
    next = oldStart - 1 + removed;
  }
  pieces.push(oldLines.slice(next));
  return joinLines(pieces.flat());
}

function replaceAll(oldLines: string[], newLines: string[]): Hunk {
  return {
    oldStart: 1,
    oldLines: oldLines.length,
    newStart: 1,
    newLines: newLines.length,
    lines: [...signed('-', oldLines), ...signed('+', newLines)],
  };
}

function signed(sign: string, lines: string[]): string[] {
  return lines.flatMap((line) =>
    line.endsWith('\n') ? [sign + line.slice(0, -1)] : [sign + line, NO_NEWLINE],
  );
}

/** How many bytes of whole lines two files have in common at their start, and then at their end. */
function sharedEnds(one: Buffer, other: Buffer): { head: number; tail: number } {
  const shorter = Math.min(one.length, other.length);
  let head = 0;
  while (head < shorter && one[head] === other[head]) head += 1;
  head = one.subarray(0, head).lastIndexOf(NEWLINE) + 1;

  let tail = 0;
  while (tail < shorter - head && one[one.length - 1 - tail] === other[other.length - 1 - tail]) {
    tail += 1;
  }
  const startsLine = (file: Buffer): boolean =>
    file.length - tail === head || file[file.length - tail - 1] === NEWLINE;
  while (tail > 0 && !(startsLine(one) && startsLine(other))) tail -= 1;
  return { head, tail };
}
