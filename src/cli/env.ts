import { type Command, Option } from 'commander';
import { BACKEND_NAMES, type BackendName } from '../config/sections/environments.ts';
import { follow } from '../environments/follow.ts';
import { describeEnvironment, describeEnvironments } from '../operations/reports/environments.ts';
import { describeError } from '../platform/errors.ts';
import { addPlaceOptions, type PlaceFlags, withEnvironments } from './environments/connect.ts';
import { readPasteFile } from './environments/read-paste.ts';
import {
  addRepoOptions,
  editedRepos,
  newRepos,
  type RepoFlags,
} from './environments/repo-flags.ts';
import { concludeSave, showLog } from './environments/watch-build.ts';
import { positiveInteger } from './options.ts';
import type { Subcommand } from './subcommand.ts';
import { confirm, hasTerminal } from './terminal/dialogue.ts';
import { interruption } from './terminal/interrupt.ts';
import { print, printJson, warn } from './terminal/output.ts';

interface DefinitionFlags extends PlaceFlags {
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
    addPlaceOptions(command.command(name).description(description).argument('<name>'));

  const creating = named('create', 'save an environment, build its snapshot, and show the log');
  const added = addRepoOptions(creating, 'a repo; the flags after it are its own');
  addDefinitionOptions(creating).action((name, flags) => create(name, added, flags));
  addPlaceOptions(command.command('list')).description('list the environments').action(list);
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

function list(flags: PlaceFlags): Promise<void> {
  return withEnvironments(flags, async (api) => {
    const all = await api.listEnvironments();
    if (flags.json) printJson(all);
    else if (all.length > 0) print(describeEnvironments(all));
    else warn(NONE);
  });
}

function show(name: string, flags: PlaceFlags): Promise<void> {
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

function logs(name: string, flags: PlaceFlags & { build?: number }): Promise<void> {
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
  flags: PlaceFlags & { envFile?: string; unset?: string[]; rebuild?: boolean },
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

function reset(name: string, flags: PlaceFlags): Promise<void> {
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

function remove(typed: string, flags: PlaceFlags & { yes?: boolean }): Promise<void> {
  return withEnvironments(flags, async (api) => {
    const { name } = await api.getEnvironment(typed);
    const question = `Delete ${name} with its variables, and end its live deliveries?`;
    if (hasTerminal() && !flags.yes && !(await confirm(question))) return warn('It was kept.');
    await api.deleteEnvironment(name);
    if (flags.json) printJson({ name, status: 'deleted' });
    else print(`Deleted ${name}. The branches of its deliveries stay.`);
  });
}
