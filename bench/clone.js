/** What a command costs in a watched clone, as on macOS and Windows: with no GNU `find` to help. */

import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { makeProject, sourcePath } from './support/large-project.js';
import { alternate, median, time } from './support/timing.js';
import { withParts } from './support/with-parts.js';

const EARLY_COMMANDS = 10;
const SAMPLES = 31;

export function measure() {
  return withParts('drafts', async (hamster) => {
    const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'hamster-bench-')));
    const path = process.env.PATH;
    const turns = [];
    try {
      mkdirSync(join(scratch, 'bin'));
      writeFileSync(join(scratch, 'bin/find'), '#!/bin/sh\nexit 2\n', { mode: 0o755 });
      process.env.PATH = join(scratch, 'bin') + delimiter + path;
      for (const files of [100_000, 10_000]) turns.push(startTurn(hamster, scratch, files));
      return await compare(...turns);
    } finally {
      process.env.PATH = path;
      for (const { sandbox } of turns) await sandbox.close();
      hamster.removeTree(scratch);
    }
  });
}

async function compare(large, small) {
  const status = () => execFileSync('git', ['status', '--porcelain'], { cwd: large.root });
  await alternate(EARLY_COMMANDS, large.command, small.command, status);
  execFileSync('sync');
  const times = await alternate(SAMPLES, large.command, small.command, status);
  const [inLarge, inSmall, ofGit] = times.map(median);
  const ending = await time(() => large.sandbox.collect());
  const spell = (value) => `${Number(value.toPrecision(3)).toLocaleString('en-US')} ms`;
  const row = (name, base, target, more = '') => {
    const detail = `${spell(inLarge)} / ${spell(base)}${more}`;
    return { name, ratio: inLarge / base, target, detail };
  };
  return [
    row(
      'A command late in a turn, 100,000 files / `git status`',
      ofGit,
      2,
      `; the turn's end takes ${spell(ending)}`,
    ),
    row('The same / in 10,000 files', inSmall, 1.3),
  ];
}

/** Each command changes a file, and follows a save of another one. Git tracks every file. */
function startTurn(hamster, scratch, files) {
  const root = makeProject(join(scratch, `project-${files}`), files, { dependencies: 'lib' });
  const state = join(scratch, `state-${files}`);
  const sandbox = hamster.openSandbox({
    draft: hamster.Draft.create(hamster.Project.open(root, state)),
    settings: hamster.settingsSchema.parse({ runner: 'host', view: { kind: 'clone' } }),
    folders: { config: state, state },
    startFolder: '',
    confirm: async () => false,
    notify: () => {},
    progress: () => {},
  });
  const activity = hamster.startActivity('turn', 'Benchmark');
  let count = 0;
  async function command() {
    const number = (count++ % 10) * 400;
    const [saved, changed] = [sourcePath(number + 200), sourcePath(number)];
    appendFileSync(join(root, saved), `// save ${count}\n`);
    const line = `tail -1 ${saved}; echo '// ${count}' >> ${changed}`;
    const result = await sandbox.run({ command: line, activity });
    const isRight = result.output === `// save ${count}\n` && result.changed.join() === changed;
    if (!isRight) throw new Error(`The command missed a change: ${JSON.stringify(result)}`);
  }
  return { root, sandbox, command };
}
