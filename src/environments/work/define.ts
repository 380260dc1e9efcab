/** Creates, edits, resets and deletes environments. A refusal changes nothing. */

import { isAbsolute } from 'node:path';
import type * as z from 'zod';
import { listSome } from '../../platform/wording.ts';
import { isBuilding, type Repo } from '../api.ts';
import {
  COMMAND_NAMES,
  type environmentEditSchema,
  type newEnvironmentSchema,
  type repoSchema,
} from '../inputs.ts';
import {
  changedFields,
  counterpartOf,
  describeChange,
  describeField,
  type EditVersions,
  type MergedEdit,
  mergeField,
  mergeRepos,
  nameAfter,
  REPO_FIELDS,
} from '../merge-edit.ts';
import { quote, Refusal, refuseIfStale } from '../refusal.ts';
import { mirrorOf, removeMirrorIfIdle } from '../repos/mirror.ts';
import { staleReasons } from '../staleness.ts';
import type { EnvironmentRecord } from '../store/records.ts';
import { newId } from '../store/store.ts';
import { findOrMakeKey, type SealedVariable, sealVariables } from '../variables/encryption.ts';
import { readPaste } from '../variables/paste.ts';
import { beginBuild, sweepSnapshots } from './build.ts';
import type { WorkContext } from './context.ts';
import { untilEnded } from './recovery.ts';

export interface SavedRecord {
  record: EnvironmentRecord;
  keys: string[];
  changes: string[];
  notices: string[];
}

interface Paste extends Pick<SavedRecord, 'keys' | 'notices'> {
  addTo(record: EnvironmentRecord): EnvironmentRecord;
}

export async function create(
  context: WorkContext,
  input: z.output<typeof newEnvironmentSchema>,
): Promise<SavedRecord> {
  const { name, backend = context.settings.environments.backend, image = null } = input;
  const defined = { id: newId(), name, repos: nameRepos(input.repos), backend, image };
  const blank = { variables: [], revision: 0, build: 0, problem: null, wasCutOff: false };
  checkNameIsFree(context, defined);
  const { addTo, ...told } = await openPaste(context, input.variables);
  return context.store.database.transaction(() => {
    checkNameIsFree(context, defined);
    const unbuilt = { status: 'pending', snapshot: null, createdAt: Date.now() } as const;
    const record = beginBuild(context, addTo({ ...defined, ...blank, ...unbuilt }));
    return { record, changes: [], ...told };
  });
}

export async function edit(
  context: WorkContext,
  id: string,
  change: z.output<typeof environmentEditSchema>,
): Promise<SavedRecord> {
  const { store } = context;
  const { addTo, ...told } = await openPaste(context, change.variables);
  return store.database.transaction(() => {
    const before = store.environment(id);
    const variables = without(before, change.removeVariables ?? []);
    const edited = addTo({ ...before, ...mergeEdit(before, change), variables });
    checkNameIsFree(context, edited);
    const record = { ...edited, ...reviseVariables(before, edited.variables, change.was.revision) };

    const isChanged = recipeOf(record) !== recipeOf(before);
    const isBehind = staleReasons(record).length > 0 || record.status === 'needs_action';
    const isDue = change.rebuild && (isBuilding(record.status) ? isChanged : isBehind);
    const saved = isDue ? beginBuild(context, record) : store.saveEnvironment(record);
    return { record: saved, changes: describeEdit(before, saved), ...told };
  });
}

function mergeEdit(
  now: EnvironmentRecord,
  change: z.output<typeof environmentEditSchema>,
): Pick<EnvironmentRecord, 'name' | 'repos' | 'backend' | 'image'> {
  const { was } = change;
  const merge = <Field extends 'name' | 'backend' | 'image'>(
    field: Field,
  ): MergedEdit<EnvironmentRecord[Field]> => {
    const seen = was[field] === undefined ? now[field] : was[field];
    const edited = change[field] === undefined ? seen : change[field];
    const versions = { was: seen, edited, now: now[field] };
    return mergeField(`the ${field}`, versions as EditVersions<EnvironmentRecord[Field]>);
  };
  const [name, backend, image] = [merge('name'), merge('backend'), merge('image')];
  const seen = was.repos ? nameRepos(was.repos) : now.repos;
  const edited = change.repos ? nameRepos(change.repos) : seen;
  const repos = mergeRepos({ was: seen, edited, now: now.repos });
  const emptied = repos.value.length === 0 ? ['removed the other repos'] : [];
  refuseIfStale([
    ...[name, backend, image, repos].flatMap(({ conflicts }) => conflicts),
    ...emptied,
  ]);
  return {
    name: name.value,
    backend: backend.value,
    image: image.value,
    repos: nameRepos(repos.value),
  };
}

/** A value cannot be read back, so one that was set since the revision `seen` is not replaced. */
function reviseVariables(
  before: EnvironmentRecord,
  edited: SealedVariable[],
  seen = before.revision,
): Pick<EnvironmentRecord, 'variables' | 'revision'> {
  const [added, gone] = [lacking(before.variables, edited), lacking(edited, before.variables)];
  refuseIfStale(
    gone.filter(({ revision = 0 }) => revision > seen).map(({ name }) => `set ${name}`),
  );
  const revision = before.revision + (added.length + gone.length > 0 ? 1 : 0);
  return {
    revision,
    variables: edited.map((it) => (added.includes(it) ? { ...it, revision } : it)),
  };
}

/** Those of `all` that `some` lacks, or has with another value. An unchanged one keeps its box. */
function lacking(some: SealedVariable[], all: SealedVariable[]): SealedVariable[] {
  const boxes = new Set(some.map(({ box }) => box));
  return all.filter(({ box }) => !boxes.has(box));
}

/** It gives no value of a variable or a command: the audit log keeps this for ever. */
function describeEdit(before: EnvironmentRecord, after: EnvironmentRecord): string[] {
  const fields = (['name', 'backend', 'image'] as const)
    .filter((field) => before[field] !== after[field])
    .map((field) => describeChange(`the ${field}`, after[field]));
  const repos = after.repos.flatMap((repo) => {
    const old = counterpartOf(repo, after.repos, before.repos);
    if (!old) return [`added the repo ${repo.name} from ${repo.source}`];
    return changedFields(old, repo).map((field) =>
      repo[field] && COMMAND_NAMES.some((name) => name === field)
        ? `changed the ${REPO_FIELDS[field]} of ${repo.name}`
        : describeField(repo, field),
    );
  });
  const goneRepos = before.repos.filter((it) => !counterpartOf(it, before.repos, after.repos));
  const names = new Set(after.variables.map(({ name }) => name));
  const listed = (verb: string, some: { name: string }[]): string[] =>
    some.length > 0
      ? [
          `${verb} ${listSome(
            some.map(({ name }) => name),
            20,
          )}`,
        ]
      : [];
  return [
    ...fields,
    ...repos,
    ...listed('removed the repo', goneRepos),
    ...listed('set', lacking(before.variables, after.variables)),
    ...listed(
      'removed',
      before.variables.filter(({ name }) => !names.has(name)),
    ),
    ...(after.build > before.build ? [`began build ${after.build}`] : []),
  ];
}

export async function reset(context: WorkContext, name: string): Promise<EnvironmentRecord> {
  const { store, jobs } = context;
  const { record, stopped } = store.database.transaction(() => {
    const before = store.environmentNamed(name);
    const reason = 'Its environment was reset.';
    const stopped = jobs.askToStop((job) => job.environmentId === before.id, reason);
    return { stopped, record: beginBuild(context, before) };
  });
  await untilEnded(context, stopped);
  return record;
}

export async function remove(context: WorkContext, name: string): Promise<void> {
  const { store, jobs, folders } = context;
  const { record, stopped } = store.database.transaction(() => {
    const record = store.environmentNamed(name);
    store.removeEnvironment(record);
    const reason = 'Its environment was deleted.';
    return { record, stopped: jobs.askToStop((job) => job.environmentId === record.id, reason) };
  });
  await untilEnded(context, stopped);
  await sweepSnapshots(context);
  for (const { source } of record.repos) {
    const isNamed = (): boolean =>
      store.environments
        .select()
        .flatMap(({ repos, snapshot }) => [...repos, ...(snapshot?.repos ?? [])])
        .some((repo) => repo.source === source);
    await removeMirrorIfIdle(mirrorOf(folders, source), isNamed);
  }
}

async function openPaste(context: WorkContext, text = ''): Promise<Paste> {
  const { variables: given, skipped } = readPaste(text);
  const keys = Object.keys(given);
  if (keys.length === 0) return { keys, notices: [], addTo: (record) => record };
  const { key, notice } = await findOrMakeKey(context);
  return {
    keys,
    notices: [skipped, notice].filter((text) => text !== undefined),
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

function checkNameIsFree({ store }: WorkContext, { id, name }: { id: string; name: string }): void {
  const other = store.findNamed(name);
  if (!other || other.id === id) return;
  const message = `There is already an environment named ${quote(other.name)}.`;
  throw new Refusal('conflict', message, 'Choose another name, or edit that one.');
}

/** An environment's repos, each with a name and a source of its own. */
function nameRepos(given: z.output<typeof repoSchema>[]): Repo[] {
  const repos = given.map(({ name, source, branch, install, build, test, run }) => {
    requirePlace(source);
    return { name: name ?? nameAfter(source), source, branch, install, build, test, run };
  });
  // They would share a mirror, in which a delivery has one branch.
  const source = findRepeated(repos.map((repo) => repo.source));
  if (source) {
    const hint = 'Name it once: its commands can serve several folders.';
    throw new Refusal('invalid', `Two repos come from ${quote(source)}.`, hint);
  }
  const twin = findRepeated(repos.map(({ name }) => name.toLowerCase()));
  if (!twin) return repos;
  throw new Refusal('invalid', `Two repos are named ${twin}.`, 'Give one a name of its own.');
}

/** A relative path would mean another repo to each process. */
export function requirePlace(source: string): void {
  if (isAbsolute(source) || /^[^/]+:/.test(source)) return;
  const hint = 'Give a git URL or an absolute path.';
  throw new Refusal('invalid', `${quote(source)} does not say where a repo is.`, hint);
}

function findRepeated(texts: string[]): string | undefined {
  return texts.find((text, place) => texts.indexOf(text) !== place);
}
