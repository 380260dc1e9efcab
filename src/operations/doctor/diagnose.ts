/** What works on this system. It changes no draft or setting, and asks a model only if told to. */

import fs from 'node:fs';
import { join } from 'node:path';
import type { Folders } from '../../config/folders.ts';
import { findFolders } from '../../config/folders.ts';
import { loadSettings } from '../../config/load-settings.ts';
import type { Settings, SettingsInput } from '../../config/settings.ts';
import { settingsSchema } from '../../config/settings.ts';
import { findProjectRoot } from '../../draft/project.ts';
import { toProjectPath } from '../../draft/resolve-path.ts';
import { freeBytes, isDiskFull, LOW_SPACE_BYTES } from '../../platform/disk-space.ts';
import { makePrivateFolder } from '../../platform/durable-file.ts';
import { explain } from '../../platform/errors.ts';
import { formatSize } from '../../platform/wording.ts';
import { measureState } from '../../workspace/clean-up/work-items.ts';
import { isTooBroad, realLocation } from '../../workspace/setup.ts';
import type { Finding, Outcome } from './finding.ts';
import { examine, failure } from './finding.ts';
import { checkGit, checkNode, checkRipgrep } from './programs.ts';
import { checkKey, checkProvider } from './provider.ts';
import { checkSandbox } from './sandbox.ts';
import type { Listener } from './try-model.ts';
import { tryModel } from './try-model.ts';

/** With `trial`, the model is tried too, which costs a few requests. */
export async function diagnose(
  cwd: string,
  flags: SettingsInput = {},
  trial?: Listener,
): Promise<Finding[]> {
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
): { settings: Settings; outcome: Outcome } {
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

function checkProject(root: string, folders: Folders): Outcome {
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

function checkState({ state }: Folders, { storage }: Settings): Outcome {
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
