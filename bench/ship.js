/** Eight independent tasks against one, in a repository of 50,000 files, with a slow model. */

import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { git, makeProject, sourcePath } from './support/large-project.js';
import { median } from './support/timing.js';
import { withParts } from './support/with-parts.js';

const LAUNCHER = fileURLToPath(new URL('../bin/hamster.js', import.meta.url));
const FILES = 50_000;
const REPLY_MS = 2000;
const ROUNDS = 3;

export function measure({ launcher = LAUNCHER } = {}) {
  return withParts('model', async ({ startScriptedModel, removeTree }) => {
    const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'hamster-bench-')));
    const model = await startScriptedModel([], { otherwise: reply });
    try {
      const root = makeProject(join(scratch, 'large'), FILES);
      return [await compare({ launcher, root, env: setUp(root, scratch, model) })];
    } finally {
      await model.close();
      removeTree(scratch);
    }
  });
}

/** A worker reads its file, edits it, and ends: three replies. */
function reply({ messages }) {
  const number = Number(/Your task is T-(\d+)/.exec(JSON.stringify(messages))[1]);
  const filepath = sourcePath(number * 200);
  const steps = [
    { calls: [{ name: 'read_file', args: { filepath } }] },
    { calls: [{ name: 'edit_file_patch', args: { filepath, ...replacementIn(number) } }] },
    { text: 'Done.' },
  ];
  const step = messages.filter(({ role }) => role === 'assistant').length;
  return { ...steps[step], delayMs: REPLY_MS };
}

/** Each file is one line many times over, so the whole of it is the one unique target. */
function replacementIn(number) {
  const line = `export const value${number * 400} = ${number * 400};\n`;
  return { target_text: line.repeat(32), replacement_text: line.repeat(31) };
}

function setUp(root, scratch, model) {
  const home = join(scratch, 'state');
  mkdirSync(home);
  writeFileSync(
    join(home, 'config.json'),
    JSON.stringify({ checks: { commands: ['test -d src'] } }),
  );
  git(root, 'config', 'user.name', 'Bench');
  git(root, 'config', 'user.email', 'bench@example.com');
  const hamster = { HAMSTER_HOME: home, HAMSTER_KEYCHAIN: 'off', HAMSTER_LSP: 'off' };
  const endpoint = { HAMSTER_BASE_URL: model.url, HAMSTER_MODEL: 'test/model' };
  return { PATH: process.env.PATH, HOME: scratch, ...hamster, ...endpoint };
}

async function compare(bench) {
  const runs = { 1: [], 8: [] };
  for (let round = 0; round < ROUNDS; round++) {
    for (const tasks of round % 2 === 0 ? [1, 8] : [8, 1]) {
      runs[tasks].push(await ship(bench, `round-${round}-of-${tasks}`, tasks));
    }
  }
  const [one, eight] = [1, 8].map((tasks) => median(runs[tasks].map(({ work }) => work)));
  const [first, ...later] = [...runs[1], ...runs[8]].map(({ freeze }) => freeze);
  const seconds = (milliseconds) => `${(milliseconds / 1000).toFixed(1)} s`;
  return {
    name: 'Eight tasks at --jobs 8, to one task',
    ratio: eight / one,
    target: 1.5,
    detail: `${seconds(eight)} to ${seconds(one)}, checks included; the frozen copy, apart: ${seconds(first)} at first, then ${seconds(median(later))}`,
  };
}

/** The work is all that follows the frozen copy, up to the report. */
async function ship({ launcher, root, env }, slug, tasks) {
  writeBrief(join(root, '.hamster/team/briefs', slug), tasks);
  const args = [launcher, 'ship', slug, '--yes', '--json', '--jobs=8'];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: root, env });
  const events = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const { report, time: end } = events.at(-1);
  if (report.commits.length !== tasks) throw new Error(`${slug} did not ship: ${stdout}`);
  const frozen = events.find(({ type, step }) => type === 'step' && step === undefined).time;
  return { freeze: frozen - events[0].time, work: end - frozen };
}

function writeBrief(folder, tasks) {
  mkdirSync(join(folder, 'tasks'), { recursive: true });
  writeFileSync(join(folder, 'brief.md'), '---\ntitle: "Tidy up"\n---\n');
  for (let number = 1; number <= tasks; number++) {
    const fields = `display_id: "T-${number}"\ntitle: "Drop a line ${number}"`;
    writeFileSync(join(folder, `tasks/T-${number}.md`), `---\n${fields}\n---\n`);
  }
}
