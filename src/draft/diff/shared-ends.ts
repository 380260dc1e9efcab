import { NEWLINE } from '../text.ts';

/** How many bytes of whole lines two files have in common at their start, and then at their end. */
export function sharedEnds(one: Buffer, other: Buffer): { head: number; tail: number } {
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
