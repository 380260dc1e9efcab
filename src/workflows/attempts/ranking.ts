import type { TurnResult } from '../../agent/events.ts';
import type { Standing } from '../../checks/verdict.ts';
import { failedResults, OBSTACLES, obstacleOf } from '../../checks/verdict.ts';
import type { ReviewedFile } from '../../workspace/review.ts';

/** What one attempt came to. */
export interface AttemptOutcome {
  /** From 1, in the order in which they were started. */
  number: number;
  model: string;
  result: TurnResult;
  verdict: Standing | undefined;
  /** The errors that language servers found and the project did not have, if they can tell. */
  newErrors: number | undefined;
  /** What it changed, from where all of the attempts began. */
  files: ReviewedFile[];
}

/** Lower is better, and each measure only settles what those before it left equal. */
const MEASURES: ((outcome: AttemptOutcome) => number)[] = [
  // Doing nothing breaks nothing, and would win on size.
  ({ files }) => Number(files.length === 0),
  ({ result }) => Number(result.reason !== 'done' && result.reason !== 'planned'),
  ({ verdict }) => {
    const obstacle = verdict && obstacleOf(verdict);
    return obstacle ? 1 + OBSTACLES.indexOf(obstacle) : 0;
  },
  (outcome) => Number(weakensTests(outcome)),
  ({ verdict }) =>
    sum((verdict ? failedResults(verdict) : []).map(({ failures }) => failures.length || 1)),
  ({ newErrors }) => newErrors ?? 0,
  ({ files }) => sum(files.map(({ added, removed }) => added + removed || 1)),
  ({ number }) => number,
];

/** The best first. */
export function rank<T extends AttemptOutcome>(outcomes: readonly T[]): T[] {
  return outcomes.toSorted(
    (a, b) => MEASURES.map((measure) => measure(a) - measure(b)).find((gap) => gap !== 0) ?? 0,
  );
}

export function weakensTests({ files }: AttemptOutcome): boolean {
  return files.some(
    ({ flags }) => flags.includes('deletes-tests') || flags.includes('skips-tests'),
  );
}

function sum(amounts: number[]): number {
  return amounts.reduce((total, amount) => total + amount, 0);
}
/* FORWARD */ export type { AttemptOutcome as Outcome };
