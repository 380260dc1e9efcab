/** `hamster env`: creates, edits and builds environments. */

import fs from 'node:fs';
import { resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { stripVTControlCharacters } from 'node:util';
import { type Command, Option } from 'commander';
import { BACKEND_NAMES, type BackendName } from '../../config/sections/environments.ts';
import { type Environments, isBuilding, type SavedEnvironment } from '../../environments/api.ts';
import { follow } from '../../environments/follow.ts';
import { LIMITS, type RepoInput } from '../../environments/inputs.ts';
import {
  describeBuildState,
  describeEnvironment,
  describeEnvironments,
  describePaste,
} from '../../operations/reports/environments.ts';
import { describeError, ExitCode, hasCode, UsageError } from '../../platform/errors.ts';
import { formatSize, listSome } from '../../platform/wording.ts';
import { addEnvironmentOptions, type EnvironmentFlags, withEnvironments } from '../environments.ts';
import { positiveInteger, type Subcommand } from '../options.ts';
import { confirm, hasTerminal } from '../terminal/dialogue.ts';
import { interruption } from '../terminal/interrupt.ts';
import { print, printJson, warn } from '../terminal/output.ts';

interface DefinitionFlags extends EnvironmentFlags {
  envFile?: string;
  backend?: BackendName;
  image?: string;
}

interface EditFlags extends DefinitionFlags {
  rename?: string;
  removeRepo?: string[];
  rebuild: boolean;
}

const NONE =
  'There is no environment yet. Try: hamster env create NAME --repo . --install "npm ci"';

export const env: Subcommand = (command) => {
  command.description('set up environments: prebuilt snapshots of repos, for deliveries');
  const named = (name: string, description: string): Command =>
    addEnvironmentOptions(command.command(name).description(description).argument('<name>'));

  const creating = named('create', 'save an environment, build its snapshot, and show the log');
  const added = addRepoOptions(creating, 'a repo; the flags after it are its own');
  addDefinitionOptions(creating).action((name, flags) => create(name, added, flags));
  addEnvironmentOptions(command.command('list')).description('list the environments').action(list);
  named('show', 'show an environment, and whether its snapshot is stale').action(show);
  named('logs', "print a build's log, and follow it while it runs")
    .option('--build <number>', 'which build; by default, the latest', positiveInteger)
    .action(logs);

  const editing = named('edit', 'change an environment and rebuild it; an empty command is none');
  const changed = addRepoOptions(
    editing,
    'the repo to change; with only one, also its new address',
  );
  addDefinitionOptions(editing)
    .option('--add-repo <path-or-url>', 'add a repo; the flags after it are its own')
    .option('--remove-repo <name...>', 'remove repos')
    .option('--rename <name>', 'give the environment another name')
    .option('--no-rebuild', 'leave the rebuild to the next delivery')
    .action((name, flags) => edit(name, changed, flags));
  named('vars', 'list the names of its variables, or add those of a .env file')
    .argument('[file]', 'a .env file, or - for standard input')
    .option('--env-file <file>', 'the same')
    .option('--unset <key...>', 'remove variables')
    .option('--rebuild', 'rebuild now, and not at the next delivery')
    .action(vars);
  named('reset', 'end its live deliveries, and rebuild it').action(reset);
  named('delete', 'delete it with its variables and snapshot; delivered branches stay')
    .option('-y, --yes', 'do not ask')
    .action(remove);
};

function addDefinitionOptions(command: Command): Command {
  const backend = new Option('--backend <name>', 'what holds its sandboxes');
  return command
    .option('--env-file <file>', 'a .env file whose variables its commands get')
    .addOption(backend.choices(BACKEND_NAMES))
    .option('--image <image>', 'the image that Docker or Kubernetes builds on');
}

async function pasteIn(file: string | undefined): Promise<string | undefined> {
  return file === undefined ? undefined : readPasteFile(file);
}

async function create(name: string, groups: RepoFlags[], flags: DefinitionFlags): Promise<void> {
  const { backend, image, envFile } = flags;
  const input = { name, repos: newRepos(groups, flags), backend, image };
  const variables = await pasteIn(envFile);
  await withEnvironments(flags, async (api) =>
    concludeSave(api, await api.createEnvironment({ ...input, variables }), {
      ...flags,
      waits: true,
    }),
  );
}

function list(flags: EnvironmentFlags): Promise<void> {
  return withEnvironments(flags, async (api) => {
    const all = await api.listEnvironments();
    if (flags.json) printJson(all);
    else if (all.length > 0) print(describeEnvironments(all));
    else warn(NONE);
  });
}

function show(name: string, flags: EnvironmentFlags): Promise<void> {
  return withEnvironments(flags, async (api) => {
    const known = await api.getEnvironment(name);
    const refreshing = known.snapshot ? api.refreshEnvironment(name) : Promise.resolve(known);
    const environment = await refreshing.catch((error) => {
      warn(`It may be staler than this shows. ${describeError(error)}`);
      return known;
    });
    if (flags.json) printJson(environment);
    else print(describeEnvironment(environment));
  });
}

function logs(name: string, flags: EnvironmentFlags & { build?: number }): Promise<void> {
  return withEnvironments(flags, async (api) => {
    const build = flags.build ?? (await api.getEnvironment(name)).build;
    if (!flags.json) return showLog(api, { name, build }, print);
    const entries = follow((at) => api.readLog(name, { ...at, build }, interruption));
    for await (const entry of entries) printJson(entry);
  });
}

async function edit(name: string, groups: RepoFlags[], flags: EditFlags): Promise<void> {
  const { rename, backend, image, rebuild } = flags;
  const change = { name: rename, backend, image: image === '' ? null : image, rebuild };
  const variables = await pasteIn(flags.envFile);
  await withEnvironments(flags, async (api) => {
    const { repos } = await api.getEnvironment(name);
    const touchesRepos = groups.length > 0 || flags.removeRepo;
    const edited = touchesRepos && { repos: editedRepos(repos, groups, flags), was: { repos } };
    const saved = await api.editEnvironment(name, { ...change, ...edited, variables });
    await concludeSave(api, saved, { ...flags, waits: rebuild });
  });
}

async function vars(
  name: string,
  file: string | undefined,
  flags: EnvironmentFlags & { envFile?: string; unset?: string[]; rebuild?: boolean },
): Promise<void> {
  const { unset: removeVariables, rebuild = false } = flags;
  const variables = await pasteIn(file ?? flags.envFile);
  await withEnvironments(flags, async (api) => {
    if (variables !== undefined || removeVariables || rebuild) {
      const saved = await api.editEnvironment(name, { variables, removeVariables, rebuild });
      return concludeSave(api, saved, { ...flags, waits: rebuild });
    }
    const { variables: names } = await api.getEnvironment(name);
    if (flags.json) printJson(names);
    else if (names.length > 0) print(names.join('\n'));
    else warn('It has no variables. Name a .env file to add some, or - for standard input.');
  });
}

function reset(name: string, flags: EnvironmentFlags): Promise<void> {
  return withEnvironments(flags, async (api) => {
    const saved = {
      environment: await api.resetEnvironment(name),
      keys: [],
      changes: [],
      notices: [],
    };
    await concludeSave(api, saved, { ...flags, waits: true });
  });
}

function remove(typed: string, flags: EnvironmentFlags & { yes?: boolean }): Promise<void> {
  return withEnvironments(flags, async (api) => {
    const { name } = await api.getEnvironment(typed);
    const question = `Delete ${name} with its variables, and end its live deliveries?`;
    if (hasTerminal() && !flags.yes && !(await confirm(question))) return warn('It was kept.');
    await api.deleteEnvironment(name);
    if (flags.json) printJson({ name, status: 'deleted' });
    else print(`Deleted ${name}. The branches of its deliveries stay.`);
  });
}

/** The text of a `.env` file, or of standard input for `-`. Nothing past the limit is read. */
async function readPasteFile(file: string): Promise<string> {
  const limits = { end: LIMITS.pasteBytes, signal: interruption };
  const stream = fs.createReadStream(file, file === '-' ? { ...limits, fd: 0 } : limits);
  const bytes = await buffer(stream).catch((error) => {
    if (!hasCode(error, 'ENOENT', 'EISDIR', 'ENOTDIR', 'ENAMETOOLONG')) throw error;
    // Somebody who expects KEY=value to work here has just typed a secret.
    throw new UsageError(
      `${file.replace(/=.*/s, '=…')} is not a file.`,
      'Name a .env file, or pipe one in.',
    );
  });
  if (bytes.length === 0) warn(`${file === '-' ? 'Standard input' : file} is empty.`);
  if (bytes.length <= LIMITS.pasteBytes) return new TextDecoder().decode(bytes);
  const message = `The paste is over the limit of ${formatSize(LIMITS.pasteBytes)}.`;
  throw new UsageError(message, 'Nothing was changed.');
}

/** Shows a build's log line by line, to its end. A line that was redrawn shows its last state. */
async function showLog(
  api: Environments,
  { name, build }: { name: string; build: number },
  say: (line: string) => void,
): Promise<void> {
  const show = (line: string): void =>
    say(stripVTControlCharacters(line.trimEnd().split('\r').at(-1) ?? ''));
  let rest = '';
  for await (const { text } of follow((at) => api.readLog(name, { ...at, build }, interruption))) {
    const lines = (rest + text).split('\n');
    rest = lines.pop() ?? '';
    lines.forEach(show);
  }
  if (rest) show(rest);
}

/** Says what was saved. With `waits`, it follows the build to its end, and any that replaces it. */
async function concludeSave(
  api: Environments,
  { environment: saved, keys, notices }: SavedEnvironment,
  { json, waits }: EnvironmentFlags & { waits: boolean },
): Promise<void> {
  notices.forEach(warn);
  if (keys.length > 0 && !json) print(describePaste(keys));
  let environment = saved;
  while (waits && isBuilding(environment.status)) {
    await showLog(api, environment, warn);
    environment = await api.getEnvironment(environment.name);
    process.exitCode = environment.status === 'needs_action' ? ExitCode.failed : ExitCode.done;
  }
  if (json) printJson({ ...environment, keys });
  else print(describeBuildState(environment));
}

const FIELDS = {
  install: ['--install <command>', 'installs its dependencies, with the network'],
  build: ['--build <command>', 'builds it, for the snapshot and before its tests'],
  test: ['--test <command>', 'tests it, before each commit of a delivery'],
  run: ['--run <command>', 'starts it, for tests that need it up'],
  branch: ['--branch <name>', "the branch to deliver onto; by default, the repo's HEAD"],
  name: ['--repo-name <name>', "what to call it; by default, its address's last part"],
} as const;

/** The order of these flags counts: each describes the `--repo` before it. */
export interface RepoFlags {
  /** As typed. Undefined if no repo was named. */
  repo?: string;
  isAdded?: boolean;
  fields: Partial<Record<keyof typeof FIELDS, string>>;
}

/** The list fills as the command line is parsed. Flags before the first repo are that one's. */
function addRepoOptions(command: Command, repoHelp: string): RepoFlags[] {
  const groups: RepoFlags[] = [];
  const begin = (isAdded: boolean) => (repo: string) => {
    const early = groups[0]?.repo === undefined && !isAdded ? groups.pop() : undefined;
    groups.push({ repo, isAdded, fields: early?.fields ?? {} });
  };
  command.option('--repo <path-or-url>', repoHelp);
  command.on('option:repo', begin(false)).on('option:add-repo', begin(true));
  for (const [field, [flag, help]] of Object.entries(FIELDS)) {
    command.option(flag, help).on(`option:${flag.split(' ')[0]?.slice(2)}`, (value: string) => {
      if (groups.length === 0) groups.push({ fields: {} });
      Object.assign(groups.at(-1)?.fields ?? {}, { [field]: value });
    });
  }
  return groups;
}

/** A path for a server is a path on that server. */
function sourceOf(typed: string, { server }: { server?: string }): string {
  return server || typed.trim() === '' || /^[^/]+:/.test(typed) ? typed : resolve(typed);
}

function newRepos(groups: RepoFlags[], place: { server?: string }): RepoInput[] {
  if (groups[0]?.repo === undefined) {
    throw new UsageError('An environment needs a repo.', 'Add --repo with a path or a git URL.');
  }
  return groups.map(({ repo = '', fields }) => ({ source: sourceOf(repo, place), ...fields }));
}

function editedRepos(
  before: readonly RepoInput[],
  groups: RepoFlags[],
  flags: { server?: string; removeRepo?: string[] },
): RepoInput[] {
  const repos = before.map((repo) => ({ ...repo }));
  const find = (typed: string): RepoInput | undefined =>
    repos.find(({ name }) => name === typed) ??
    repos.find(({ source }) => source === sourceOf(typed, flags));
  const refuse = (message: string): never => {
    const names = listSome(before.map(({ name = '' }) => name));
    throw new UsageError(message, `Name one of ${names} with --repo. --add-repo adds another.`);
  };
  const lacks = (typed: string): never => refuse(`It has no repo ${listSome([typed])}.`);
  for (const typed of flags.removeRepo ?? []) {
    repos.splice(repos.indexOf(find(typed) ?? lacks(typed)), 1);
  }

  const changes = groups.filter(({ isAdded }) => !isAdded);
  const only = repos.length === 1 && changes.length === 1 ? repos[0] : undefined;
  const choose = (typed: string | undefined): RepoInput => {
    if (typed === undefined) return only ?? refuse('It has several repos.');
    return find(typed) ?? Object.assign(only ?? lacks(typed), { source: sourceOf(typed, flags) });
  };
  for (const { repo, fields } of changes) {
    Object.assign(choose(repo), fields, fields.branch === '' && { branch: undefined });
  }
  const added = groups.filter(({ isAdded }) => isAdded);
  return added.length > 0 ? [...repos, ...newRepos(added, flags)] : repos;
}
