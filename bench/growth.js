/**
 * How a whole task (read, edit, jailed command, apply) grows with ten times the files, changes,
 * turns, history and file size. It needs Linux and bubblewrap.
 */

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { CASES } from './support/growth-cases.js';
import { startInstantModel } from './support/instant-model.js';
import { withParts } from './support/with-parts.js';

const LAUNCHER = fileURLToPath(new URL('../bin/hamster.js', import.meta.url));
const REPORT_MEMORY = new URL('support/report-memory.js', import.meta.url).href;
const SETTINGS = {
  model: 'mock',
  runner: 'bubblewrap',
  // Compaction has a benchmark of its own.
  contextSize: 100_000_000,
  storage: { autoClean: false },
};
const MEASURES = [
  { key: 'time', name: 'Time', unit: 'ms' },
  { key: 'memory', name: 'Memory', unit: 'MiB' },
];
/** A cost under this share of the smallest task's is lost in its noise. */
const NOISE = 0.1;

export async function measure({ launcher = LAUNCHER, rounds = 5, cases = CASES } = {}) {
  const scratch = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'hamster-bench-')));
  const model = await startInstantModel();
  return withParts('agent', async (hamster) => {
    try {
      const rows = [];
      for (const kind of cases) {
        const costs = await measureSizes({ hamster, launcher, model, scratch, rounds }, kind);
        rows.push(...MEASURES.map((measure) => compare(kind, measure, costs)));
      }
      return rows;
    } finally {
      model.close();
      hamster.removeTree(scratch);
    }
  });
}

/** The least cost at a size of one, at the case's size and at ten times that, taken in turn. */
async function measureSizes(bench, { size, prepare }) {
  const jobs = [];
  for (const amount of [1, size, size * 10]) {
    const site = makeSite(bench);
    jobs.push({ ...site, ...(await prepare(site, amount)), costs: [] });
  }
  // The first round only fills the caches.
  for (let run = 0; run <= bench.rounds; run++) {
    for (const job of jobs) job.costs.push(await runJob(bench, job, run));
  }
  const least = (costs, key) => Math.min(...costs.slice(1).map((cost) => cost[key]));
  return jobs.map(({ costs }) => ({ time: least(costs, 'time'), memory: least(costs, 'memory') }));
}

function makeSite({ hamster, scratch, model }) {
  const folder = fs.mkdtempSync(join(scratch, 'site-'));
  const [cwd, home] = ['project', 'home'].map((name) => join(folder, name));
  for (const made of [cwd, home]) fs.mkdirSync(made);
  fs.writeFileSync(join(cwd, 'a.txt'), 'run 0\n');
  fs.writeFileSync(join(home, 'config.json'), JSON.stringify({ ...SETTINGS, baseUrl: model.url }));
  const env = { PATH: process.env.PATH, HAMSTER_HOME: home, OPENROUTER_API_KEY: 'dummy' };
  return { hamster, cwd, env };
}

async function runJob({ launcher, model }, { cwd, env, flags = [], command }, run) {
  const call = (name, args) => () => ({ name, arguments: JSON.stringify(args) });
  const [filepath, wanted] = ['a.txt', `run ${run + 1}`];
  model.play([
    call('read_file', { filepath, end_line: 10 }),
    call('edit_file_patch', { filepath, target_text: `run ${run}`, replacement_text: wanted }),
    call('run_sandbox_command', { command: command?.(run) ?? 'true' }),
  ]);
  const args = ['--import', REPORT_MEMORY, launcher, 'run', '--apply', '--yes', ...flags, 'Do it.'];
  const start = performance.now();
  const stdio = ['ignore', 'ignore', 'pipe', 'pipe'];
  const child = spawn(process.execPath, args, { cwd, env, stdio });
  const [said, kilobytes, [code]] = await Promise.all([
    text(child.stderr),
    text(child.stdio[3]),
    once(child, 'exit'),
  ]);
  const time = performance.now() - start;

  const isApplied = fs.readFileSync(join(cwd, filepath), 'utf8').startsWith(wanted);
  if (code !== 0 || !isApplied || !said.includes('(exit 0)')) throw new Error(`It failed: ${said}`);
  return { time, memory: Number(kilobytes) / 1024 };
}

/** Where work must grow, the smallest task's cost is taken off, or start-up would hide the growth. */
function compare({ unit: what, size, target }, { key, name, unit }, costs) {
  const [smallest, small, large] = costs.map((cost) => cost[key]);
  const added = (cost) => Math.max(cost - smallest, smallest * NOISE);
  const isFlat = target < 10;
  const spell = (figure) => Math.round(figure).toLocaleString('en-US');
  return {
    name: `${name}${isFlat ? '' : ' added'}, ${spell(size * 10)} / ${spell(size)} ${what}`,
    ratio: isFlat ? large / small : added(large) / added(small),
    target,
    detail: `${spell(large)} / ${spell(small)} ${unit}; with one, ${spell(smallest)}`,
  };
}
