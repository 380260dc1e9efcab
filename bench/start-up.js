/**
 * What each shortcut in the build saves: the build as it is, against one without that shortcut.
 * A shortcut stays only while it saves a tenth of a wait. It needs Linux and bubblewrap.
 */

import fs from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'rolldown';
import config from '../rolldown.config.js';
import { runIsolated, withScratch } from './support/isolated.js';
import { makeProject } from './support/large-project.js';
import { withBuildFolder } from './support/with-parts.js';

const TIMER = fileURLToPath(new URL('support/time-builds.js', import.meta.url));
const TARGET = 0.9;
const WAITS = { whole: 'A whole task', firstRequest: 'The first request', repl: 'The full REPL' };
const WITH_NODES_CACHE = `require('node:module').enableCompileCache?.();
require('../dist/cli.cjs').main(process.argv.slice(2));`;

const withoutPlugin = (name) => ({ plugins: config.plugins.filter((it) => it.name !== name) });

const VARIANTS = [
  { name: "with Node's own loader and cache", wait: 'whole', launcher: WITH_NODES_CACHE },
  { name: 'with no stages', wait: 'firstRequest', output: { codeSplitting: true } },
  { name: "with Node's `Headers`", wait: 'firstRequest', input: withoutPlugin('plain-headers') },
  { name: "with Yoga's `fetch`", wait: 'repl', input: withoutPlugin('yoga-without-fetch') },
];

export function measure({ rounds = 20 } = {}) {
  return withBuildFolder(async (folder) => {
    const launchers = [];
    for (const [index, variant] of [{}, ...VARIANTS].entries()) {
      launchers.push(await buildVariant(join(folder, String(index)), variant));
    }
    const [usual, ...others] = withScratch((scratch) => {
      const project = makeProject(join(scratch, 'project'), 20);
      return runIsolated(TIMER, { launchers, scratch, project, rounds });
    });
    return VARIANTS.map(({ name, wait }, index) => ({
      name: `${WAITS[wait]} / ${name}`,
      ratio: usual[wait] / others[index][wait],
      target: TARGET,
      detail: `${usual[wait].toFixed(0)} ms / ${others[index][wait].toFixed(0)} ms`,
    }));
  });
}

/** Returns the path of its launcher. */
async function buildVariant(folder, { input, output, launcher }) {
  const dir = join(folder, 'dist');
  await build({ ...config, ...input, output: { ...config.output, ...output, dir } });
  for (const name of ['bin', 'package.json'])
    fs.cpSync(name, join(folder, name), { recursive: true });
  const file = join(folder, 'bin/hamster.js');
  if (launcher) fs.writeFileSync(file, launcher);
  return file;
}
