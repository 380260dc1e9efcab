/** What a draft costs in a project of 100,000 files. It needs Linux, bubblewrap and overlays. */

import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { git, makeProject, sourcePath } from './support/large-project.js';
import { alternate, mean, median, time } from './support/timing.js';
import { withParts } from './support/with-parts.js';

const REPOSITORY = fileURLToPath(new URL('..', import.meta.url));
const FILES = 100_000;
const ROUNDS = 3;
const SAMPLES_PER_ROUND = 7;
const MEGABYTE = 1_000_000;
const TEN_PATHS = Array.from({ length: 10 }, (_, index) => sourcePath(index * 4999));
/** The same in the jail and outside. `NODE_EXTRA_CA_CERTS`, for one, slows each start of Node. */
const VARIABLES = { PATH: process.env.PATH, HOME: process.env.HOME };
const SUITE = ['run', '--project=source', 'test/config', 'test/draft/diff', 'test/draft/undo'];

export function measure({ launcher = join(REPOSITORY, 'bin/hamster.js') } = {}) {
  return withParts('drafts', async (hamster) => {
    const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'hamster-bench-')));
    try {
      const root = makeProject(join(scratch, 'large'), FILES);
      const bench = { hamster, launcher, scratch, root, state: join(scratch, 'state') };
      return [
        ...(await compareWithCopies(bench)),
        await compareSizes(bench),
        await measureDisk(bench),
        await compareSuite(bench),
      ];
    } finally {
      hamster.removeTree(scratch);
    }
  });
}

/** Hamster's median against the other tool's best time. No copy is removed, which slows the next. */
async function compareWithCopies(bench) {
  const { scratch, root } = bench;
  const edited = await draftWithTenEdits(bench);
  await runInDraft(bench, newDraft(bench), 'clone');
  await runInDraft(bench, newDraft(bench), 'overlay');

  const times = { copy: [], worktree: [], open: [], fork: [], first: [], cold: [], reuse: [] };
  const sample = async (name, work) => times[name].push(await time(work));
  for (let round = 0; round < ROUNDS; round++) {
    const [copy, worktree] = ['copy', 'worktree'].map((name) => join(scratch, `${name}-${round}`));
    execFileSync('sync');
    await sample('copy', () => execFileSync('cp', ['-a', root, copy]));
    execFileSync('sync');
    await sample('worktree', () => git(root, 'worktree', 'add', '--quiet', '--detach', worktree));
    execFileSync('sync');

    for (let count = 0; count < SAMPLES_PER_ROUND; count++) {
      const unprobed = { ...bench, state: join(scratch, `state-${round}-${count}`) };
      await sample('open', () => newDraft(bench));
      await sample('fork', () => edited.fork());
      await sample('first', () => runInDraft(bench, newDraft(bench), 'overlay'));
      await sample('cold', () => runInDraft(unprobed, newDraft(unprobed), 'overlay'));
    }
    for (let count = 0; count < ROUNDS; count++) {
      for (const path of TEN_PATHS) appendFileSync(join(root, path), '// saved\n');
      await sample('reuse', () => runInDraft(bench, newDraft(bench), 'clone'));
    }
  }

  const against = (name, mine, other, target) =>
    row(name, median(times[mine]), Math.min(...times[other]), target);
  return [
    against('Open a draft / `git worktree add`', 'open', 'worktree', 0.01),
    against('Fork a draft with ten edits / `git worktree add`', 'fork', 'worktree', 0.01),
    against("A draft's first jailed command, overlay / `cp -a`", 'first', 'copy', 0.04),
    against(
      'The same, with the probes and the search of a first use / `cp -a`',
      'cold',
      'copy',
      0.04,
    ),
    against('A command in a clone after ten saves / `cp -a`', 'reuse', 'copy', 0.2),
  ];
}

async function compareSizes(bench) {
  const small = makeProject(join(bench.scratch, 'small'), 1);
  const [inLarge, inSmall] = [bench.root, small].map((root) => () => exec(bench, root, ['true']));
  await alternate(1, inLarge, inSmall);
  const [large, base] = (await alternate(21, inLarge, inSmall)).map(median);
  return row('`hamster exec -- true` / the same in a one-file project', large, base, 1.2);
}

async function measureDisk(original) {
  const bench = { ...original, state: join(original.scratch, 'state-for-disk') };
  await runInDraft(bench, await draftWithTenEdits(bench), 'overlay');
  const bytes = bench.hamster.diskUsage(bench.state);
  const detail = `${Math.round(bytes / 1000)} KB, the whole state folder after one command`;
  const name = 'Disk used by a draft with ten edits / 1 MB';
  return { name, ratio: bytes / MEGABYTE, target: 1, detail };
}

/** Some of Hamster's own tests, from a copy in the large project. The CLI's start-up counts. */
async function compareSuite(bench) {
  const folder = join(bench.root, 'hamster');
  const parts = [
    'src',
    'test',
    'docs',
    'node_modules',
    'package.json',
    'scripts',
    'vitest.config.js',
  ];
  mkdirSync(folder);
  execFileSync('cp', ['-a', ...parts, 'tsconfig.json', folder], { cwd: REPOSITORY });
  execFileSync('sync');

  const command = [process.execPath, 'node_modules/vitest/vitest.mjs', ...SUITE];
  const inside = () => exec(bench, folder, command);
  const outside = () => execFileSync(command[0], command.slice(1), { cwd: folder, env: VARIABLES });
  await alternate(1, outside, inside);
  // A shared machine's speed drifts, which cancels out of means. Medians may come from other minutes.
  const [jailed, free] = (await alternate(30, inside, outside)).map(mean);
  return row('A Vitest suite in the jail / outside', jailed, free, 1.1);
}

function row(name, milliseconds, base, target) {
  const spell = (value) => `${Number(value.toPrecision(3)).toLocaleString('en-US')} ms`;
  const detail = `${spell(milliseconds)} / ${spell(base)}`;
  return { name, ratio: milliseconds / base, target, detail };
}

function newDraft({ hamster, root, state }) {
  return hamster.Draft.create(hamster.Project.open(root, state));
}

async function draftWithTenEdits(bench) {
  const { fileEntry, startActivity } = bench.hamster;
  const draft = newDraft(bench);
  for (const path of TEN_PATHS) {
    const base = draft.entry(path);
    const content = Buffer.from(`${draft.project.blobs.read(base.hash)}// edited\n`);
    const change = { base, current: fileEntry(draft, content, base) };
    await draft.update(startActivity('edit', path), () => new Map([[path, change]]));
  }
  return draft;
}

/** Runs `true` from opening the sandbox to closing it, the collection of its writes included. */
async function runInDraft({ hamster, state }, draft, kind) {
  const sandbox = hamster.openSandbox({
    draft,
    settings: hamster.settingsSchema.parse({ runner: 'bubblewrap', view: { kind } }),
    folders: { config: state, state },
    startFolder: '',
    confirm: async () => false,
    notify: () => {},
    progress: () => {},
  });
  const request = { command: ['true'], activity: hamster.startActivity('exec', 'true') };
  const { code, output } = await sandbox.run(request).finally(() => sandbox.close());
  if (code !== 0) throw new Error(`The command failed in the ${kind} view: ${output}`);
}

function exec({ launcher, state }, cwd, command) {
  const choices = { HAMSTER_HOME: state, HAMSTER_RUNNER: 'bubblewrap', HAMSTER_VIEW: 'overlay' };
  const env = { ...VARIABLES, ...choices };
  execFileSync(process.execPath, [launcher, 'exec', '--', ...command], { cwd, env });
}
