/** A delivery's boot, from a snapshot of 50,000 files: against setting up afresh, and a tiny one. */

import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { git, sourcePath } from './support/large-project.js';
import { median, time } from './support/timing.js';
import { withParts } from './support/with-parts.js';

const LARGE = { sources: 5000, packages: 450 };
const TINY = { sources: 10, packages: 1 };
const FILES_PER_PACKAGE = 100;
const ROUNDS = 7;
/** From tarballs on the disk, so the fresh set-up is spared the network that a real one needs. */
const INSTALL = 'npm ci --offline --no-audit --no-fund --no-update-notifier --cache "$PWD/.npm"';
const BUILD = 'node build.js';
const BUILD_SCRIPT = `const fs = require('fs');
const sources = fs.readdirSync('src', { recursive: true }).filter((name) => name.endsWith('.js'));
fs.mkdirSync('dist');
fs.writeFileSync('dist/all.js', sources.map((name) => fs.readFileSync('src/' + name)).join(''));`;

export function measure() {
  return withParts('environments', async (parts) => {
    const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'hamster-bench-')));
    const model = await parts.startScriptedModel([], { otherwise: reply });
    const home = join(scratch, 'state');
    const settings = parts.settingsSchema.parse({
      ...{ baseUrl: model.url, model: 'test/model', keychain: 'off', lsp: { enabled: false } },
      ...{ runner: 'bubblewrap', view: { kind: 'overlay' } },
    });
    const api = await parts.openEnvironments({ settings, folders: { config: home, state: home } });
    try {
      return await compare({ ...parts, api, model, scratch });
    } finally {
      await api.close();
      await model.close();
      parts.removeTree(scratch);
    }
  });
}

/** The worker's first command tells when it ran, and that the dependencies are there. */
function reply({ messages }) {
  const command = 'echo "ran at $(date +%s%3N)" >ran.txt && ls node_modules/p0 dist && cat ran.txt';
  const isFirst = !messages.some(({ role }) => role === 'assistant');
  return isFirst ? { calls: [{ name: 'run_sandbox_command', args: { command } }] } : 'Done.';
}

async function compare(bench) {
  const sources = {};
  for (const [name, size] of Object.entries({ large: LARGE, tiny: TINY })) {
    sources[name] = makeSource(join(bench.scratch, name), size);
    await create(bench, name, sources[name]);
  }
  const fresh = await time(() => {
    git(bench.scratch, 'clone', '--quiet', `file://${sources.large}`, 'fresh');
    execFileSync('sh', ['-c', `${INSTALL} && ${BUILD}`], { cwd: join(bench.scratch, 'fresh') });
  });

  const boots = { large: [], tiny: [] };
  for (let round = 0; round < ROUNDS; round++) {
    for (const name of round % 2 === 0 ? ['large', 'tiny'] : ['tiny', 'large']) {
      boots[name].push(await boot(bench, name));
    }
  }
  const [large, tiny] = [boots.large, boots.tiny].map((all) => median(all.map(({ boot }) => boot)));
  const queueing = median(boots.large.map((each) => each.queueing));
  const ms = (amount) => `${Math.round(amount)} ms`;
  return [
    {
      name: 'Boot to first command, to a fresh clone, install and build',
      ratio: large / fresh,
      target: 0.01,
      detail: `${ms(large)} to ${ms(fresh)}; before it, ${ms(queueing)} to fetch and find the brief`,
    },
    {
      name: 'Boot of 50,000 files, to that of a tiny snapshot',
      ratio: large / tiny,
      target: 1.5,
      detail: `${ms(large)} to ${ms(tiny)}`,
    },
  ];
}

async function create({ api, follow }, name, source) {
  await api.createEnvironment({ name, repos: [{ source, install: INSTALL, build: BUILD }] });
  let log = '';
  for await (const { text } of follow((at) => api.readLog(name, at))) log += text;
  if ((await api.getEnvironment(name)).status !== 'active') throw new Error(log);
}

/** From `running` to the worker's first command, with a model that answers at once. */
async function boot({ api, follow, model }, environment) {
  const asked = Date.now();
  const { id } = await api.deliver({ environment, brief: 'tidy', checks: false });
  const events = [];
  for await (const event of follow((at) => api.readEvents(id, at))) events.push(event);
  const ran = /ran at (\d+)/.exec(JSON.stringify(model.requests.splice(0)))?.[1];
  if (!ran || events.at(-1).status !== 'shipped') throw new Error(JSON.stringify(events));
  const running = events.find(({ status }) => status === 'running').time;
  return { queueing: running - asked, boot: Number(ran) - running };
}

function makeSource(root, { sources, packages }) {
  const write = (path, text) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  };
  const code = (number) => `export const value${number} = ${number};\n`.repeat(32);
  for (let number = 0; number < sources; number++) write(sourcePath(number), code(number));
  for (let file = 1; file < FILES_PER_PACKAGE; file++) write(`package/f${file}.js`, code(file));
  const dependencies = {};
  for (let number = 0; number < packages; number++) {
    const name = `p${number}`;
    write('package/package.json', JSON.stringify({ name, version: '1.0.0' }));
    write(`vendor/${name}.tgz`, execFileSync('tar', ['-cz', 'package'], { cwd: root }));
    dependencies[name] = `file:vendor/${name}.tgz`;
  }
  write('package.json', JSON.stringify({ private: true, dependencies }));
  write('.gitignore', '/node_modules/\n/dist/\n/package/\n/.npm/\n');
  write('build.js', BUILD_SCRIPT);
  write('.hamster/team/briefs/tidy/brief.md', '---\ntitle: "Tidy"\n---\n');
  write('.hamster/team/briefs/tidy/tasks/T-1.md', '---\ndisplay_id: "T-1"\ntitle: "Note"\n---\n');
  const locking = [
    'install',
    '--package-lock-only',
    '--offline',
    '--no-audit',
    '--no-update-notifier',
  ];
  execFileSync('npm', [...locking, `--cache=${root}-cache`], { cwd: root });
  git(root, 'init', '--quiet');
  git(root, 'add', '--all');
  git(root, 'commit', '--quiet', '--message=Start');
  git(root, 'repack', '-d', '--quiet');
  return root;
}
