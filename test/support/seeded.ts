import { expect } from 'vitest';

export const SEED = Number(process.env.HAMSTER_TEST_SEED ?? 1);

/** fast-check's options: `quick` runs, unless `HAMSTER_TEST_SEQUENCES` asks for another number. */
export function seeded(quick: number) {
  return { seed: SEED, numRuns: Number(process.env.HAMSTER_TEST_SEQUENCES ?? quick) };
}

/**
 * Counts the runs of a property that reach each of its cases. A property whose inputs are all
 * refused would otherwise pass without testing anything.
 */
export function countCases<Case extends string>(...cases: Case[]) {
  const counts = new Map(cases.map((name) => [name, 0]));
  return {
    reach(name: Case) {
      counts.set(name, (counts.get(name) ?? 0) + 1);
    },
    expectEachReached(times = 1) {
      const rare = [...counts].filter(([, count]) => count < times);
      expect(rare, `Cases that were reached fewer than ${times} times`).toEqual([]);
    },
  };
}
