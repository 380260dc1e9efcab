/** How long `work` takes, in milliseconds. */
export async function time(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export function mean(values) {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

export function median(values) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

/** Times each in turn, in an order that flips every round, so that a busy machine slows both alike. */
export async function alternate(rounds, first, second) {
  const times = [[], []];
  for (let round = 0; round < rounds; round++) {
    for (const side of round % 2 === 0 ? [0, 1] : [1, 0]) {
      times[side].push(await time([first, second][side]));
    }
  }
  return times;
}
