/** Creates, edits, resets and deletes environments. A refusal changes nothing. */

import type * as z from 'zod';
import { isBuilding } from '../api.ts';
import type { environmentEditSchema, newEnvironmentSchema } from '../inputs.ts';
import { quote, Refusal } from '../refusal.ts';
import { mirrorOf, removeMirrorIfIdle } from '../repos/mirror.ts';
import { nameRepos } from '../repos/name-repos.ts';
import { staleReasons } from '../staleness.ts';
import type { EnvironmentRecord } from '../store/records.ts';
import { newId } from '../store/store.ts';
import { findOrMakeKey } from '../variables/key.ts';
import { readPaste } from '../variables/paste.ts';
import { sealVariables } from '../variables/sealed.ts';
import { beginBuild } from './build.ts';
import { untilEnded } from './recovery.ts';
import type { Site } from './site.ts';
import { sweepSnapshots } from './sweep.ts';

export interface Defined {
  record: EnvironmentRecord;
  keys: string[];
  notices: string[];
}

interface Paste extends Omit<Defined, 'record'> {
  addTo(record: EnvironmentRecord): EnvironmentRecord;
}

export async function create(
  site: Site,
  input: z.output<typeof newEnvironmentSchema>,
): Promise<Defined> {
  const { name, backend = site.settings.environments.backend, image = null } = input;
  const defined = { id: newId(), name, repos: nameRepos(input.repos), backend, image };
  const blank = { variables: [], revision: 0, build: 0, problem: null, wasCutOff: false };
  checkNameIsFree(site, defined);
  const { addTo, ...told } = await openPaste(site, input.variables);
  return site.store.database.transaction(() => {
    checkNameIsFree(site, defined);
    const unbuilt = { status: 'pending', snapshot: null, createdAt: Date.now() } as const;
    return { record: beginBuild(site, addTo({ ...defined, ...blank, ...unbuilt })), ...told };
  });
}

export async function edit(
  site: Site,
  id: string,
  change: z.output<typeof environmentEditSchema>,
): Promise<Defined> {
  const { store } = site;
  const { addTo, ...told } = await openPaste(site, change.variables);
  return store.database.transaction(() => {
    const before = store.environment(id);
    const { name = before.name, backend = before.backend, image = before.image } = change;
    const repos = change.repos ? nameRepos(change.repos) : before.repos;
    const variables = without(before, change.removeVariables ?? []);
    const edited = addTo({ ...before, name, backend, image, repos, variables });
    checkNameIsFree(site, edited);
    const isSame = JSON.stringify(edited.variables) === JSON.stringify(before.variables);
    const record = { ...edited, revision: before.revision + (isSame ? 0 : 1) };

    const isChanged = recipeOf(record) !== recipeOf(before);
    const isBehind = staleReasons(record).length > 0 || record.status === 'needs_action';
    const isDue = change.rebuild && (isBuilding(record.status) ? isChanged : isBehind);
    return { record: isDue ? beginBuild(site, record) : store.saveEnvironment(record), ...told };
  });
}

export async function reset(site: Site, name: string): Promise<EnvironmentRecord> {
  const { store, jobs } = site;
  const { record, stopped } = store.database.transaction(() => {
    const before = store.environmentNamed(name);
    const reason = 'Its environment was reset.';
    const stopped = jobs.askToStop((job) => job.environmentId === before.id, reason);
    return { stopped, record: beginBuild(site, before) };
  });
  await untilEnded(site, stopped);
  return record;
}

export async function remove(site: Site, name: string): Promise<void> {
  const { store, jobs, folders } = site;
  const { record, stopped } = store.database.transaction(() => {
    const record = store.environmentNamed(name);
    store.removeEnvironment(record);
    const reason = 'Its environment was deleted.';
    return { record, stopped: jobs.askToStop((job) => job.environmentId === record.id, reason) };
  });
  await untilEnded(site, stopped);
  await sweepSnapshots(site);
  for (const { source } of record.repos) {
    const isNamed = (): boolean =>
      store.environments
        .select()
        .flatMap(({ repos, snapshot }) => [...repos, ...(snapshot?.repos ?? [])])
        .some((repo) => repo.source === source);
    await removeMirrorIfIdle(mirrorOf(folders, source), isNamed);
  }
}

async function openPaste(site: Site, text = ''): Promise<Paste> {
  const given = readPaste(text);
  const keys = Object.keys(given);
  if (keys.length === 0) return { keys, notices: [], addTo: (record) => record };
  const { key, notice } = await findOrMakeKey(site);
  return {
    keys,
    notices: notice ? [notice] : [],
    addTo: (record) => ({ ...record, variables: sealVariables(key, record, given) }),
  };
}

function without(record: EnvironmentRecord, names: string[]): EnvironmentRecord['variables'] {
  const unknown = names.find((name) => !record.variables.some((each) => each.name === name));
  if (unknown === undefined) return record.variables.filter(({ name }) => !names.includes(name));
  const message = `${quote(record.name)} has no variable ${quote(unknown.replace(/=.*/, '=…'))}.`;
  throw new Refusal('invalid', message, 'Nothing was changed.');
}

function recipeOf({ repos, backend, image, revision }: EnvironmentRecord): string {
  return JSON.stringify([repos, backend, image, revision]);
}

function checkNameIsFree({ store }: Site, { id, name }: { id: string; name: string }): void {
  const holder = store.findNamed(name);
  if (!holder || holder.id === id) return;
  const message = `There is already an environment named ${quote(holder.name)}.`;
  throw new Refusal('conflict', message, 'Choose another name, or edit that one.');
}
