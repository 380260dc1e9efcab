/** How planning grows with a brief: reading its files, ordering the waves and drawing them. */

import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { median } from './support/timing.js';
import { withParts } from './support/with-parts.js';

const ROUNDS = 15;
const TARGET = 12;

/** Each gives the tasks that task `n` depends on, and the files that it names. */
const SHAPES = {
  'a mixed plan': (n) => ({
    needs: [n - 7, Math.floor(n / 2)].filter((other) => other > 0 && n % 3 > 0),
    files: [`src/part-${n % 40}/index.ts`, `test/task-${n}.test.ts`],
  }),
  'all naming one file': () => ({ needs: [], files: ['src/routes.ts'] }),
};

export function measure() {
  return withParts('plan', (hamster) =>
    Object.entries(SHAPES).map(([name, shape]) => compare(hamster, name, shape)),
  );
}

function compare(hamster, name, shape) {
  const scratch = fs.mkdtempSync(join(tmpdir(), 'hamster-bench-'));
  try {
    const [small, large] = [100, 1000].map((size) => writePlan(scratch, size, shape));
    const times = Array.from({ length: ROUNDS }, () => [
      // Ten small plans to a round, so that both sides make as much garbage to collect.
      processorTime(() => Array.from({ length: 10 }, () => plan(hamster, small, 100))) / 10,
      processorTime(() => plan(hamster, large, 1000)),
    ]);
    const [short, long] = [0, 1].map((side) => median(times.map((pair) => pair[side])));
    const detail = `${long.toFixed(0)} ms against ${short.toFixed(1)} ms`;
    return {
      name: `Planning 1,000 tasks against 100, ${name}`,
      ratio: long / short,
      target: TARGET,
      detail,
    };
  } finally {
    fs.rmSync(scratch, { recursive: true });
  }
}

/** In milliseconds. Planning never waits, so the clock would only add other programs' work. */
function processorTime(work) {
  const start = process.cpuUsage();
  work();
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1000;
}

function plan({ readPlan, planWaves, describeWaves }, root, size) {
  const [brief] = readPlan(root).briefs;
  const waves = planWaves(brief);
  if (waves.flat().length !== size) throw new Error(JSON.stringify(brief.problems));
  return describeWaves(brief, waves);
}

function writePlan(scratch, size, shape) {
  const root = join(scratch, String(size));
  const folder = join(root, '.hamster/acme/briefs/large');
  fs.mkdirSync(join(folder, 'tasks'), { recursive: true });
  fs.writeFileSync(join(folder, 'brief.md'), '# A large brief\n');
  for (let n = 1; n <= size; n++) {
    const { needs, files } = shape(n);
    const fields = `title: "Task ${n}"\ndisplay_id: "ACME-${n}"\nstatus: "todo"`;
    const dependsOn = JSON.stringify(needs.map((other) => `ACME-${other}`));
    const body = `Change ${files.join(' and ')}. ${'Keep the present behaviour. '.repeat(20)}`;
    const text = `---\n${fields}\ndepends_on: ${dependsOn}\n---\n\n${body}\n`;
    fs.writeFileSync(join(folder, `tasks/ACME-${n}-task.md`), text);
  }
  return root;
}
