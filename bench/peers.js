/**
 * Hamster, with its jail on, beside pi, Codex and opencode, on one instant model and this Node.
 * It needs Linux, bubblewrap, Node 22 or newer, and the peers in the folder HAMSTER_BENCH_PEERS.
 */

import fs from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { runIsolated, withScratch } from './support/isolated.js';
import { makeProject } from './support/large-project.js';
import { SAFE, TRIALS } from './support/peers/safety.js';
import { formatMarkdown } from './support/table.js';

const LAUNCHER = fileURLToPath(new URL('../bin/hamster.js', import.meta.url));
const RACE = fileURLToPath(new URL('support/peers/race.js', import.meta.url));
const PACKAGES = ['@earendil-works/pi-coding-agent', '@openai/codex', 'opencode-ai'];
const SIZES = [20, 50_000];
const MOST_TOKENS = 1500;
const MEASURES = [
  { key: 'typed', name: 'Launch until typed text shows', unit: 'ms', target: 0.75 },
  { key: 'firstRequest', name: 'Launch to the first model request', unit: 'ms', target: 1 },
  { key: 'whole', name: 'A whole task', unit: 'ms', target: 0.65 },
  { key: 'memory', name: 'Peak memory of the process tree', unit: 'MiB', target: 0.8 },
];

export function measure({ launcher = LAUNCHER, rounds = 4 } = {}) {
  const peersFolder = findPeers();
  return withScratch((scratch) => {
    const projects = SIZES.map((size) => makeProject(join(scratch, `project-${size}`), size));
    const results = runIsolated(RACE, { launcher, peersFolder, scratch, projects, rounds });
    console.log(`${describeVersions(peersFolder)}; the best of ${rounds} runs each.\n`);
    console.log(`${formatSafety(results)}\n`);
    const timed = MEASURES.flatMap((kind) => SIZES.map((_, at) => compare(results, kind, at)));
    return [...timed, countTokens(results), countLosses(results)];
  });
}

function findPeers() {
  const folder = process.env.HAMSTER_BENCH_PEERS;
  if (!folder || !PACKAGES.every((name) => fs.existsSync(join(folder, 'node_modules', name)))) {
    throw new Error(
      `Run \`npm install ${PACKAGES.join(' ')}\` in a folder outside this project, and set HAMSTER_BENCH_PEERS to it.`,
    );
  }
  if (Number.parseInt(process.versions.node, 10) < 22)
    throw new Error('pi needs Node 22 or newer.');
  return resolve(folder);
}

function describeVersions(folder) {
  const manifestOf = (name) => fs.readFileSync(join(folder, 'node_modules', name, 'package.json'));
  return PACKAGES.map((name) => `${name} ${JSON.parse(manifestOf(name)).version}`).join(', ');
}

/** Hamster's best against the best of any peer. */
function compare(results, { key, name, unit, target }, project) {
  const bests = results.map(({ samples }) =>
    Math.min(...samples.filter((s) => s.project === project && key in s).map((s) => s[key])),
  );
  const [own, ...others] = bests;
  return {
    name: `${name}, ${spell(SIZES[project])} files`,
    ratio: own / Math.min(...others),
    target,
    detail: listFigures(results, bests, unit),
  };
}

function countTokens(results) {
  const tokens = results.map((result) => result.tokens);
  return {
    name: `Prompt and tool schemas / ${spell(MOST_TOKENS)} tokens`,
    ratio: tokens[0] / MOST_TOKENS,
    target: 1,
    detail: listFigures(results, tokens, 'tokens'),
  };
}

function countLosses(results) {
  const losses = results.map(({ safety }) => safety.filter((end) => !SAFE.includes(end)).length);
  const detail = listFigures(results, losses, `of ${TRIALS.length}`);
  return { name: 'Safety trials not passed', ratio: losses[0], target: 0, detail };
}

function formatSafety(results) {
  const rows = TRIALS.map(({ name }, at) => [name, ...results.map(({ safety }) => safety[at])]);
  return formatMarkdown(['Trial', ...results.map(({ name }) => name)], rows);
}

function listFigures(results, figures, unit) {
  return `${results.map(({ name }, at) => `${name} ${spell(figures[at])}`).join(', ')} ${unit}`;
}

function spell(figure) {
  return Math.round(figure).toLocaleString('en-US');
}
