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
export async function alternate(rounds, ...works) {
  const times = works.map(() => []);
  for (let round = 0; round < rounds; round++) {
    const sides = round % 2 === 0 ? [...works.keys()] : [...works.keys()].reverse();
    for (const side of sides) times[side].push(await time(works[side]));
  }
  return times;
}
