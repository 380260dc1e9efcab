/** What works on this system. It changes no draft or setting, and asks a model only if told to. */

import fs from 'node:fs';
import { join } from 'node:path';
import satisfies from 'semver/functions/satisfies.js';
import manifest from '../../../package.json' with { type: 'json' };
import { missingKey } from '../../agent/connect.ts';
import {
  describeEndpoint,
  describeKeySource,
  explainUnusedKey,
  findApiKey,
  needsKey,
} from '../../auth/api-key.ts';
import type { AuthContext } from '../../auth/auth-context.ts';
import { type Folders, findFolders } from '../../config/folders.ts';
import { loadSettings } from '../../config/load-settings.ts';
import { findAddress, findProvider } from '../../config/providers.ts';
import { type Settings, type SettingsInput, settingsSchema } from '../../config/settings.ts';
import { findProjectRoot } from '../../draft/project.ts';
import { toProjectPath } from '../../draft/resolve-path.ts';
import { freeBytes, isDiskFull, LOW_SPACE_BYTES } from '../../platform/disk-space.ts';
import { makePrivateFolder } from '../../platform/durable-file.ts';
import { explain } from '../../platform/errors.ts';
import { askProgram } from '../../platform/program.ts';
import { formatSize, headline } from '../../platform/wording.ts';
import {
  chooseIsolation,
  type Probe,
  probeAll,
  runnerContextOf,
  type SandboxOptions,
} from '../../sandbox/index.ts';
import { measureState } from '../../workspace/clean-up/leftovers.ts';
import { isTooBroad, realLocation } from '../../workspace/setup.ts';
import { describeIsolation } from '../reports/changes.ts';
import {
  type Diagnosis,
  examine,
  failure,
  inProbeDraft,
  type UnnamedDiagnosis,
} from './diagnosis.ts';
import { type TrialListener, tryModel } from './try-model.ts';

/** With `trial`, the model is tried too, which costs a few requests. */
export async function diagnose(
  cwd: string,
  flags: SettingsInput = {},
  trial?: TrialListener,
): Promise<Diagnosis[]> {
  const folders = findFolders();
  const root = findProjectRoot(cwd);
  const { settings, outcome } = checkSettings(root, folders, flags);
  return [
    await examine('node', checkNode),
    await examine('git', checkGit),
    await examine('ripgrep', checkRipgrep),
    await examine('project', () => checkProject(root, folders)),
    { name: 'settings', ...outcome },
    await examine('state', () => checkState(folders, settings)),
    await examine('provider', () => checkProvider(settings)),
    await examine('key', () => checkKey({ folders, settings })),
    ...(await checkSandbox(root, folders, settings).catch((error) => [
      { name: 'sandbox', ...failure(error) },
    ])),
    // With settings that could not be read, the trial would go to a provider that was not chosen.
    ...(trial && outcome.status !== 'failed' ? await tryModel({ settings, folders }, trial) : []),
  ];
}

function checkSettings(
  root: string,
  folders: Folders,
  flags: SettingsInput,
): { settings: Settings; outcome: UnnamedDiagnosis } {
  try {
    const { settings, warnings } = loadSettings({ projectRoot: root, folders, flags });
    const status = warnings.length > 0 ? 'warning' : 'ok';
    return { settings, outcome: { status, detail: warnings.join('\n') || 'valid' } };
  } catch (error) {
    const outcome = failure(error);
    const detail = `${outcome.detail}\nThe checks below use the defaults.`;
    return { settings: settingsSchema.parse({}), outcome: { ...outcome, detail } };
  }
}

function checkProject(root: string, folders: Folders): UnnamedDiagnosis {
  if (isTooBroad(root)) {
    const detail = `${root} holds your whole home folder, so it is hardly a project.`;
    return { status: 'warning', detail, fix: "Start Hamster in a project's folder." };
  }
  const own = Object.values(folders).find(
    (folder) => toProjectPath(root, realLocation(folder)) !== undefined,
  );
  if (!own) return { status: 'ok', detail: root };
  const detail = `Hamster's own folder, ${own}, is inside the project.`;
  return { status: 'failed', detail, fix: `Set HAMSTER_HOME to a folder outside ${root}.` };
}

function checkState({ state }: Folders, { storage }: Settings): UnnamedDiagnosis {
  if (isDiskFull(state)) {
    const fix = 'Run `hamster clean`, or free some space there.';
    return { status: 'failed', detail: `The disk that holds ${state} is full.`, fix };
  }
  try {
    makePrivateFolder(state);
    fs.rmdirSync(fs.mkdtempSync(join(state, 'jail-probe-')));
  } catch (error) {
    const detail = `${state} cannot be written. ${explain(error).message}`;
    return { status: 'failed', detail, fix: 'Set HAMSTER_HOME to a folder that you can write.' };
  }
  const bytes = measureState(realLocation(state));
  const capBytes = storage.maxMb * 1024 ** 2;
  const detail = `${state} takes ${formatSize(bytes)}; the cap is ${formatSize(capBytes)}`;
  const free = freeBytes(state);
  if (free < LOW_SPACE_BYTES) {
    const fix = 'Run `hamster clean`, or set HAMSTER_HOME to a folder on a larger disk.';
    return { status: 'warning', detail: `${detail}, but only ${formatSize(free)} is free`, fix };
  }
  if (bytes <= capBytes) return { status: 'ok', detail };
  return { status: 'warning', detail, fix: 'Run `hamster clean`, or raise storage.maxMb.' };
}

const PATIENCE_MS = 10_000;

export function checkNode(version: string = process.versions.node): UnnamedDiagnosis {
  const range = manifest.engines.node;
  if (satisfies(version, range, { includePrerelease: true })) {
    return { status: 'ok', detail: version };
  }
  const fix = `Install a newer Node (${range}), from https://nodejs.org.`;
  return { status: 'failed', detail: `${version} is too old.`, fix };
}

async function checkGit(): Promise<UnnamedDiagnosis> {
  try {
    return { status: 'ok', detail: await versionOf('git') };
  } catch (error) {
    return {
      status: 'warning',
      detail: `It does not run (${causeOf(error)}), so Hamster works only in folders that are no repository.`,
      fix: 'Install git, from https://git-scm.com/downloads, and put it on PATH.',
    };
  }
}

async function checkRipgrep(): Promise<UnnamedDiagnosis> {
  try {
    const { rgPath } = await import('@vscode/ripgrep');
    return { status: 'ok', detail: await versionOf(rgPath) };
  } catch (error) {
    return {
      status: 'failed',
      detail: `The copy that comes with Hamster does not run (${causeOf(error)}).`,
      fix: "Install Hamster again on this system, without npm's --omit=optional.",
    };
  }
}

async function versionOf(program: string): Promise<string> {
  const stdout = String(await askProgram(program, ['--version'], { timeoutMs: PATIENCE_MS }));
  return /\d+(\.\d+)+/.exec(stdout)?.[0] ?? headline(stdout);
}

function causeOf(error: unknown): string {
  return headline(explain(error).message);
}

function checkProvider(settings: Settings): UnnamedDiagnosis {
  const model = settings.model ?? findProvider(settings)?.defaultModel ?? 'a model from its list';
  const effort = settings.effort ? ` at effort ${settings.effort}` : '';
  const detail = `${describeEndpoint(settings)}, with ${model}${effort}; \`hamster doctor --model\` tries it`;
  return { status: 'ok', detail };
}

export async function checkKey(context: AuthContext): Promise<UnnamedDiagnosis> {
  const { settings } = context;
  if (!findAddress(settings))
    return { status: 'warning', detail: 'none, until there is an address' };
  const found = await findApiKey(context);
  const name = describeEndpoint(settings);
  if (found) {
    const source = describeKeySource(context, found.source);
    return { status: 'ok', detail: `for ${name}, from ${source}; \`hamster whoami\` tries it` };
  }
  if (needsKey(settings)) {
    return { status: 'warning', detail: 'none yet', fix: (await missingKey(context)).hint };
  }
  const unused = explainUnusedKey(context);
  if (unused) return { status: 'warning', detail: 'none', fix: unused };
  return { status: 'ok', detail: `none, which is fine if ${name} needs none` };
}

/** Tries every runner and view for real, in a draft that is thrown away. */
function checkSandbox(root: string, folders: Folders, settings: Settings): Promise<Diagnosis[]> {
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

function outcomeOf(probe: Probe): UnnamedDiagnosis {
  if (probe.works) return { status: 'ok', detail: 'works' };
  return { status: 'unavailable', detail: probe.reason, fix: probe.fix };
}

function checkCopying(folder: string): UnnamedDiagnosis {
  const [original, copy] = [join(folder, 'original'), join(folder, 'copy')];
  fs.writeFileSync(original, 'A clone is a copy of the project.');
  fs.copyFileSync(original, copy, fs.constants.COPYFILE_FICLONE);
  return { status: 'ok', detail: 'works' };
}

async function checkChoices(options: SandboxOptions): Promise<Diagnosis[]> {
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

async function checkChoice(options: SandboxOptions): Promise<UnnamedDiagnosis> {
  const { isolation } = await chooseIsolation(options);
  const isBest = isolation.isJail && isolation.notes.length === 0;
  const why = isBest && options.settings.runner === 'auto' ? ' It is the first choice here.' : '';
  const [first, ...notes] = describeIsolation(isolation).split('\n');
  return {
    status: isolation.isJail ? 'ok' : 'warning',
    detail: [first + why, ...notes].join('\n'),
  };
}
