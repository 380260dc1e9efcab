/** A real Hamster is killed, runs out of space or is refused at a write, and then recovers. */

import fs from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { findFolders } from '../../src/config/folders.ts';
import { Draft } from '../../src/draft/draft.ts';
import { ABSENT } from '../../src/draft/entry.ts';
import { Project } from '../../src/draft/project.ts';
import { removeTree } from '../../src/platform/remove-tree.ts';
import { DAY_MS } from '../../src/workspace/clean-up/item.ts';
import type { Fault } from '../support/disk-faults.ts';
import { editDraft, pendingPaths, shown } from '../support/drafts.ts';
import { makeFolder, numberedLines, readText, snapshot, writeFiles } from '../support/folders.ts';
import { buildHamsterProcess, Hamster, type Place } from '../support/hamsters.ts';
import { hasOverlay } from '../support/sandbox.ts';
import { SEED } from '../support/seeded.ts';

const TRIES_EVERY_POINT = Boolean(process.env.HAMSTER_TEST_EVERY_POINT);
const FAULTS = ['SIGKILL', 'ENOSPC', 'EACCES'];

const CLONE = { runner: 'host', view: { kind: 'clone' } };
const OVERLAY = { runner: 'bubblewrap', view: { kind: 'overlay' } };

const FILES = {
  '.gitignore': 'dist/\n',
  edited: numberedLines(9),
  'gone/x': 'x',
  toFolder: 'f',
  'toFile/x': 'x',
  untouched: 'u',
};
const EDITS = {
  edited: numberedLines(9, { 1: 'draft' }),
  'gone/x': null,
  'new/deep/a': 'a',
  link: { kind: 'symlink', target: 'edited' },
  toFolder: null,
  'toFolder/a': 'a',
  'toFile/x': null,
  toFile: 'file',
} as const;
const folder = (mode: number) => ({ kind: 'folder', mode }) as const;
const FOLDER_EDITS = {
  'empty/made': { base: ABSENT, current: folder(0o700) },
  'new/deep': { base: ABSENT, current: folder(0o750) },
  shared: { base: folder(0o755), current: folder(0o700) },
  vacant: { base: folder(0o755), current: ABSENT },
};
const BUILD = 'mkdir dist && echo built > dist/out';
const WORK =
  'echo more >> edited; rm untouched; mv new moved; echo b > b; mkdir uploads; echo c > dist/c; echo ok';
const LIST = 'find . -type f | sort | xargs grep ""';

interface Scenario {
  action: string;
  argument?: unknown;
  /** With a view, the draft also has ignored output, and what commands see is compared too. */
  view?: object;
  prepare?(trial: Trial): unknown;
  /** The fault comes once the command has done its work, which must then never be lost. */
  afterOutput?: boolean;
  /** Calls whose refusal is easy to mistake for something else. The quick run tries these too. */
  delicate?: RegExp[];
}

const inViews = (name: string, scenario: Scenario) => ({
  [`${name}, in a clone`]: { ...scenario, view: CLONE },
  ...(hasOverlay() ? { [`${name}, in an overlay`]: { ...scenario, view: OVERLAY } } : {}),
});

const SCENARIOS: Record<string, Scenario> = {
  apply: { action: 'apply' },
  'undo of an apply': { action: 'undo', prepare: (trial) => trial.do('apply') },
  'rollback of a failed apply': {
    action: 'recover',
    delicate: [/^rmdirSync .*toFolder$/],
    prepare: ({ place }) =>
      worker.ask('apply', place, undefined, { kind: 'EIO', at: /^appendFileSync/ }),
  },
  sync: { action: 'sync' },
  'undo of a turn': { action: 'undo' },
  ...inViews('discard', { action: 'discard', delicate: [/^renameSync .*dist$/] }),
  // The last steps follow the command's start, and one that is killed half way is rightly half done.
  ...inViews('opening a view', {
    action: 'run',
    argument: `sleep 0.2; ${WORK}`,
    delicate: [/stop-jobs$/, /^rmdirSync .*(gone|vacant)$/],
  }),
  ...inViews('collection', {
    action: 'run',
    argument: WORK,
    afterOutput: true,
    delicate: [/^writeFileSync .*blobs/, /layer\.json/],
  }),
  'clean-up': {
    action: 'clean',
    argument: Date.now() + 10 * DAY_MS,
    view: CLONE,
    async prepare({ project, draft }) {
      await editDraft(draft, { edited: 'its last version is now only in the history' });
      project.blobs.put(Buffer.from('needed by nothing'));
      writeFiles(Draft.create(project).folder, { 'view/layer/dist/out': 'abandoned' });
      writeFiles(draft.folder, { 'view/aside/old/dist/out': 'set aside' });
    },
  },
};

const home = makeFolder();
let worker: Hamster;
let victim: Hamster;

beforeAll(async () => {
  const program = await buildHamsterProcess();
  [worker, victim] = [new Hamster(program), new Hamster(program)];
});
afterAll(() => Promise.all([worker.kill(), victim.kill()]));

/** Whether in the layer or set aside. */
function holdsBuild(view: string) {
  const paths = fs.readdirSync(view, { recursive: true, encoding: 'utf8' });
  return paths.some((path) => path.endsWith('dist/out') && readText(view, path) === 'built\n');
}

class Trial {
  readonly root = makeFolder(FILES);
  readonly project = Project.open(this.root, findFolders({ HAMSTER_HOME: home }).state);
  readonly draft = Draft.create(this.project);
  readonly place: Place;

  constructor(readonly scenario: Scenario) {
    this.place = { root: this.root, home, flags: scenario.view ?? CLONE, id: this.draft.id };
  }

  do(action: string, argument?: unknown) {
    return worker.do(action, this.place, argument);
  }

  async prepare() {
    for (const path of ['shared', 'vacant']) fs.mkdirSync(join(this.root, path));
    await editDraft(this.draft, EDITS);
    const { id, kind, label } = this.draft.history.operations[0];
    await this.draft.update({ id, kind, label }, () => new Map(Object.entries(FOLDER_EDITS)));
    writeFiles(this.root, { edited: numberedLines(9, { 9: 'saved' }) });
    if (this.scenario.view) await this.do('run', BUILD);
    await this.scenario.prepare?.(this);
  }

  /** A Hamster that survives its fault must be able to go on, so it is the one that recovers. */
  act(fault: Fault) {
    const { action, argument, afterOutput } = this.scenario;
    const hamster = fault.kind === 'SIGKILL' ? victim : worker;
    return hamster.ask(action, this.place, argument, { ...fault, afterOutput });
  }

  async recover() {
    await this.do('recover');
    const draft = new Draft(this.project, this.draft.id);
    const steps = draft.history.operations.flatMap((operation) => [...operation.steps.values()]);
    for (const entry of steps.flatMap(({ after }) => [after?.base, after?.current])) {
      if (entry?.kind === 'file') this.project.blobs.read(entry.hash);
    }
    const seen = this.scenario.view && (await this.do('run', LIST)).output.split('\n');
    const isOutput = (line: string) => line.startsWith('./dist/');
    return {
      work: {
        files: snapshot(this.root),
        modes: Object.keys(FOLDER_EDITS).map((path) => this.project.stat(path)?.mode),
        pending: pendingPaths(draft).map((path) => [path, shown(draft, path)]),
        seen: seen?.filter((line) => !isOutput(line)),
      },
      output: seen?.filter(isOutput),
      isBuildKept: seen && holdsBuild(join(draft.folder, 'view')),
    };
  }

  async end() {
    await worker.do('close');
    [this.root, this.project.folder].forEach(removeTree);
  }
}

async function withTrial<T>(scenario: Scenario, work: (trial: Trial) => Promise<T>) {
  const trial = new Trial(scenario);
  try {
    await trial.prepare();
    return await work(trial);
  } finally {
    await trial.end();
  }
}

/** Every fault at every step, or each fault at one step that the seed picks. */
function choosePoints(steps: number, { delicate = [] }: Scenario) {
  const refusals = TRIES_EVERY_POINT ? [] : delicate.map((at) => ({ kind: 'EACCES', at }));
  const points = FAULTS.flatMap((kind, index) =>
    TRIES_EVERY_POINT
      ? Array.from({ length: steps }, (_, step) => ({ kind, at: step + 1 }))
      : { kind, at: 1 + ((SEED * 7919 + Math.floor(((index + 1) * steps) / 3)) % steps) },
  );
  return [...points, ...refusals];
}

/** Returns whether the action came as far as the fault. */
async function tryPoint(trial: Trial, point: Fault, { before, after }) {
  const { hit = '', error, diedOf } = await trial.act(point);
  const where = `${point.kind} at step ${point.at} (${hit}): ${error?.text}`;
  expect.soft(diedOf ?? point.kind, where).toBe(point.kind);
  expect.soft(error?.text ?? '', where).not.toContain('--debug');

  let state = await trial.recover().catch((cause) => ({ cause, work: undefined }));
  const mayBeUndone = (error || diedOf) && !trial.scenario.afterOutput;
  if (mayBeUndone && isDeepStrictEqual(state.work, before.work)) {
    expect.soft(state.output, where).toEqual(before.output);
    expect.soft((await trial.act({})).error, where).toBeUndefined();
    state = await trial.recover();
  }
  // A folder that was emptied, and may not be removed, stays.
  if (point.kind === 'EACCES' && hit.startsWith(`rmdirSync ${trial.root}`)) {
    const isKept = ([path, what]) => what !== 'folder' || path in after.work.files;
    state.work.files = Object.fromEntries(Object.entries(state.work.files).filter(isKept));
    state.work.modes = state.work.modes.map((mode, at) => after.work.modes[at] && mode);
  }
  expect.soft(state, where).toEqual(after);
  return Boolean(hit || diedOf);
}

describe('is wholly done or wholly not, and can be done again', () => {
  const timeout = TRIES_EVERY_POINT ? 3_600_000 : undefined;

  it.for(Object.keys(SCENARIOS))('%s', { timeout }, async (name) => {
    const scenario = SCENARIOS[name];
    const before = await withTrial(scenario, (trial) => trial.recover());
    const { steps, after } = await withTrial(scenario, async (trial) => {
      const { steps, error } = await trial.act({});
      expect(error).toBeUndefined();
      return { steps, after: await trial.recover() };
    });

    let hits = 0;
    for (const point of choosePoints(steps, scenario)) {
      if (await withTrial(scenario, (trial) => tryPoint(trial, point, { before, after }))) hits++;
    }
    expect(hits).toBeGreaterThan(0);
    if (TRIES_EVERY_POINT) process.stderr.write(`${name}: ${steps} steps, ${hits} points hit\n`);
  });
});
