import myers from '@jest/diff-sequences';

// The package's types describe its CommonJS entry, which wraps the function in `default`.
const diffSequences = myers as unknown as typeof myers.default;

/** A few seconds of work. The search grows with the square of the number of changes. */
const MAX_COMPARISONS = 100_000_000;

class TooTangled extends Error {}

export interface ChangedLines {
  removed: Uint8Array;
  added: Uint8Array;
}

/** Flags the lines of a shortest diff, or gives up on files that would take too long. */
export function findChangedLines(
  before: readonly string[],
  after: readonly string[],
): ChangedLines | undefined {
  // Most edits leave most of a large file alone, and its ends need no index.
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && before[head] === after[head]) head += 1;
  while (tail < shorter - head && before.at(-1 - tail) === after.at(-1 - tail)) tail += 1;

  const middleOf = (lines: readonly string[]): string[] => lines.slice(head, lines.length - tail);
  const middle = compareLines(middleOf(before), middleOf(after));
  if (!middle) return undefined;
  const [removed, added] = [new Uint8Array(before.length), new Uint8Array(after.length)];
  removed.set(middle.removed, head);
  added.set(middle.added, head);
  return { removed, added };
}

function compareLines(before: string[], after: string[]): ChangedLines | undefined {
  const [from, to] = [sharedLines(before, after), sharedLines(after, before)];
  const ids = new Map(from.map(({ line }, index) => [line, index]));
  const fromIds = from.map(({ line }) => ids.get(line));
  const toIds = to.map(({ line }) => ids.get(line));
  const removed = new Uint8Array(before.length).fill(1);
  const added = new Uint8Array(after.length).fill(1);

  let comparisons = 0;
  const isCommon = (a: number, b: number): boolean => {
    if (++comparisons > MAX_COMPARISONS) throw new TooTangled();
    return fromIds[a] === toIds[b];
  };
  try {
    diffSequences(from.length, to.length, isCommon, (length, a, b) => {
      for (const { index } of from.slice(a, a + length)) removed[index] = 0;
      for (const { index } of to.slice(b, b + length)) added[index] = 0;
    });
  } catch (error) {
    if (error instanceof TooTangled) return undefined;
    throw error;
  }
  return { removed, added };
}

/**
 * A line that the other file lacks is changed for sure. Leaving those out makes a rewrite cheap.
 */
function sharedLines(
  lines: readonly string[],
  other: readonly string[],
): { line: string; index: number }[] {
  const known = new Set(other);
  return lines.flatMap((line, index) => (known.has(line) ? { line, index } : []));
}
