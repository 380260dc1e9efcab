/** Tries every runner and view for real, in a draft that is thrown away. */

import fs from 'node:fs';
import { join } from 'node:path';
import type { Folders } from '../../config/folders.ts';
import type { Settings } from '../../config/settings.ts';
import { choosePair, probeAll, runnerContextOf } from '../../sandbox/isolation.ts';
import type { Probe } from '../../sandbox/runners/runner.ts';
import type { SandboxOptions } from '../../sandbox/sandbox-api.ts';
import { describeIsolation } from '../reports/changes.ts';
import type { Finding, Outcome } from './finding.ts';
import { examine } from './finding.ts';
import { inProbeDraft } from './probe-draft.ts';

export function checkSandbox(
  root: string,
  folders: Folders,
  settings: Settings,
): Promise<Finding[]> {
  return inProbeDraft(root, { folders, settings }, async (options, scratch) => {
    const probes = await probeAll(runnerContextOf(options));
    const runners = probes.filter(({ name }) => name !== 'overlay');
    const overlay = probes.find(({ name }) => name === 'overlay')?.probe;
    return [
      ...runners.map(({ name, probe }) => ({ name: `${name} runner`, ...outcomeOf(probe) })),
      { name: 'overlay view', ...outcomeOf(overlay ?? { works: false, reason: 'it needs Linux' }) },
      await examine('clone view', () => checkCopying(scratch)),
      ...(await checkChoices(options)),
    ];
  });
}

function outcomeOf(probe: Probe): Outcome {
  if (probe.works) return { status: 'ok', detail: 'works' };
  return { status: 'unavailable', detail: probe.reason, fix: probe.fix };
}

function checkCopying(folder: string): Outcome {
  const [original, copy] = [join(folder, 'original'), join(folder, 'copy')];
  fs.writeFileSync(original, 'A clone is a copy of the project.');
  fs.copyFileSync(original, copy, fs.constants.COPYFILE_FICLONE);
  return { status: 'ok', detail: 'works' };
}

async function checkChoices(options: SandboxOptions): Promise<Finding[]> {
  const { runner, view } = options.settings;
  const settings: Settings = {
    ...options.settings,
    runner: 'auto',
    view: { ...view, kind: 'auto' },
  };
  const auto = await examine('auto', () => checkChoice({ ...options, settings }));
  if (runner === 'auto' && view.kind === 'auto') return [auto];
  return [auto, await examine('your choice', () => checkChoice(options))];
}

async function checkChoice(options: SandboxOptions): Promise<Outcome> {
  const { isolation } = await choosePair(options);
  const isBest = isolation.isJail && isolation.notes.length === 0;
  const why = isBest && options.settings.runner === 'auto' ? ' It is the first choice here.' : '';
  const [first, ...notes] = describeIsolation(isolation).split('\n');
  return {
    status: isolation.isJail ? 'ok' : 'warning',
    detail: [first + why, ...notes].join('\n'),
  };
}
