import fs from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { type SettingsInput, settingsSchema } from '../../src/config/settings.ts';
import type { Environments, FeedPage } from '../../src/environments/api.ts';
import { follow } from '../../src/environments/follow.ts';
import type { Cursor, NewDelivery, RepoInput } from '../../src/environments/inputs.ts';
import { type LocalOptions, openEnvironments } from '../../src/environments/local.ts';
import { planFiles, playing, type Script, type TaskSpec } from '../ship/support.ts';
import { scriptedSettings, write } from '../support/agent.ts';
import { type Files, git, makeFolder, makeRepo, writeFiles } from '../support/folders.ts';
import { startScriptedModel } from '../support/scripted-model.ts';

export const JAILED: SettingsInput = { runner: 'bubblewrap', view: { kind: 'overlay' } };

/** Workers that add `one.txt` for T-1 and `two.txt` for T-2. */
export const ADDING: Script = {
  'T-1': [write('one.txt', 'one\n')],
  'T-2': [write('two.txt', 'two\n')],
};

/** A repo with the brief `demo`. */
export const sourceWith = (files: Files = {}, tasks: TaskSpec[] = [{}]) =>
  makeRepo({ ...planFiles(tasks), ...files });

export function commit(root: string, files: Files) {
  writeFiles(root, files);
  git(root, 'add', '--all');
  git(root, 'commit', '--quiet', '--message=More');
  return git(root, 'rev-parse', 'HEAD').trim();
}

export async function readAll<Item>(read: (cursor: Cursor) => Promise<FeedPage<Item>>) {
  const items: Item[] = [];
  for await (const item of follow(read)) items.push(item);
  return items;
}

/** Waits for the latest build to end. */
export async function built(api: Environments, name = 'app') {
  const log = (await readAll((at) => api.readLog(name, at))).map(({ text }) => text).join('');
  return { ...(await api.getEnvironment(name)), log };
}

export async function ended(api: Environments, { id }: { id: string }) {
  const events = await readAll((at) => api.readEvents(id, at));
  const notices = events.flatMap((event) => (event.type === 'notice' ? [event.text] : []));
  return { ...(await api.getDelivery(id)), events, notices: notices.join('\n') };
}

/** Real environments in a home of their own, with scripted workers. On the host, unless told. */
export async function openTeam(script: Script = ADDING, more: SettingsInput = {}) {
  const model = await startScriptedModel([], { otherwise: playing(script) });
  onTestFinished(() => model.close());
  const home = makeFolder();
  const settings = settingsSchema.parse(scriptedSettings(model, { keychain: 'off', ...more }));
  const context = { settings, folders: { config: home, state: home } };

  /** As another process would. */
  async function open(options: Partial<LocalOptions> = {}) {
    const opened = await openEnvironments({ ...context, ...options });
    onTestFinished(() => opened.close());
    return opened;
  }
  const api = await open();

  async function create(repos: RepoInput | RepoInput[], variables?: string, name = 'app') {
    await api.createEnvironment({ name, repos: [repos].flat(), variables });
    return built(api, name);
  }
  const begin = (input: Partial<NewDelivery> = {}) =>
    api.deliver({ environment: 'app', brief: 'demo', ...input });
  const deliver = async (input?: Partial<NewDelivery>) => ended(api, await begin(input));
  const listed = (folder: string) => {
    const path = join(home, 'environments', folder);
    return fs.existsSync(path) ? fs.readdirSync(path) : [];
  };
  return { api, open, create, begin, deliver, listed, model, home, context };
}

/** The files under `folder` that hold `text`. */
export function filesHolding(folder: string, text: string) {
  return (fs.readdirSync(folder, { recursive: true }) as string[]).filter((path) => {
    const file = join(folder, path);
    return fs.lstatSync(file).isFile() && fs.readFileSync(file).includes(text);
  });
}
