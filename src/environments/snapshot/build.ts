/** Builds a snapshot in a folder. Its commands run in the jail, and write to that folder itself. */

import fs from 'node:fs';
import { join } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import { statOf } from '../../draft/disk.ts';
import { Draft } from '../../draft/draft.ts';
import { Project } from '../../draft/project.ts';
import { replaceFile } from '../../platform/durable-file.ts';
import { HamsterError } from '../../platform/errors.ts';
import { askGit, splitRecords } from '../../platform/git.ts';
import { removeTree } from '../../platform/remove-tree.ts';
import {
  type ChosenIsolation,
  chooseIsolation,
  type Exit,
  type JailLaunch,
  passedVariables,
  type Runner,
  runnerContextOf,
  type SandboxOptions,
  withVariables,
} from '../../sandbox/index.ts';
import type { Setup } from '../../workspace/setup.ts';
import type { Repo } from '../api.ts';
import type { BackendContext, BuildRequest, RepoAt } from '../backend.ts';
import { FETCH, git, initRepository } from '../repos/mirror.ts';
import {
  CACHES,
  cacheVariables,
  composeCommit,
  folderOf,
  manifestFile,
  rootOf,
  scriptOf,
} from './layout.ts';

export interface SnapshotFolders extends BackendContext {
  /** A real path. Commands see the same one in the build and in every delivery. */
  snapshotFolder: string;
  /** For one build or delivery. The caller removes it afterwards. */
  scratch: string;
}

export interface BuildStep {
  /** `install command of api`. */
  name: string;
  command: string;
  /** Relative to the project's root. */
  folder: string;
}

/** All installs come first, since one repo's build may need another's dependencies. */
function buildSteps(repos: readonly Repo[]): BuildStep[] {
  return (['install', 'build'] as const).flatMap((kind) =>
    repos.flatMap((repo) => {
      const command = repo[kind];
      const name = `${kind} command of ${repo.name}`;
      return command ? [{ name, command, folder: folderOf(repo, repos) }] : [];
    }),
  );
}

export async function buildSnapshot(site: SnapshotFolders, request: BuildRequest): Promise<void> {
  const { repos, signal, log } = request;
  const root = rootOf(site.snapshotFolder, repos);
  await checkOutSnapshot(site.snapshotFolder, repos, signal);

  const given = { secret: request.variables, plain: cacheVariables(root) };
  const settings = withVariables(site.settings, given);
  const place = { project: Project.open(root, site.scratch), settings, folders: site.folders };
  const { kind, options } = await chooseJail(place, (text) => log(`${text}\n`));
  if (!kind.isJail) log('Commands run with no jail.\n');
  else if (kind.name !== 'host') log(`Commands run under ${kind.name}.\n`);
  const runner = kind.create(runnerContextOf(options));
  const shared = {
    viewFolder: root,
    cacheFolder: join(site.scratch, 'caches'),
    variables: passedVariables(settings),
    network: true,
    publish: [],
  };
  try {
    for (const { name, command, folder } of buildSteps(repos)) {
      log(`\n${folder}$ ${command}\n`);
      const launch = { ...shared, command: scriptOf(command), startFolder: folder };
      checkExit(name, await runLogged(runner, launch, request));
    }
  } finally {
    await runner.close();
  }
  await sealSnapshot(site.snapshotFolder, repos, signal);
}

async function runLogged(
  runner: Runner,
  launch: Omit<JailLaunch, 'onOutput'>,
  { signal, log }: BuildRequest,
): Promise<Exit> {
  const decoders = { stdout: new StringDecoder(), stderr: new StringDecoder() };
  const running = await runner.start({
    ...launch,
    onOutput: (chunk, stream) => log(decoders[stream].write(chunk), stream),
  });
  const stop = (): void => running.stop();
  signal.addEventListener('abort', stop);
  if (signal.aborted) stop();
  const exit = await running.exited.finally(() => signal.removeEventListener('abort', stop));
  signal.throwIfAborted();
  return exit;
}

function checkExit(name: string, { code, limit }: Exit): void {
  if (limit) throw new HamsterError(`The ${name} ran into the jail's limit on ${limit}.`);
  if (code !== 0) throw new HamsterError(`The ${name} exited with ${code}.`);
}

// A snapshot's files before its build, and its repository after.

/** Until the snapshot is sealed each repo has a `.git` of its own, as its build may expect. */
async function checkOutSnapshot(
  snapshot: string,
  repos: readonly RepoAt[],
  signal: AbortSignal,
): Promise<void> {
  const root = rootOf(snapshot, repos);
  for (const repo of repos) {
    const folder = join(root, folderOf(repo, repos));
    await initRepository(folder);
    await copyHistory(folder, repo, signal);
    await git(folder, ['reset', '--quiet', '--hard', repo.commit], { signal });
    if (statOf(join(folder, '.gitmodules'))) await checkOutSubmodules(folder, repo, signal);
  }
  fs.mkdirSync(join(root, '.git', CACHES), { recursive: true });
}

/**
 * Hamster runs git in a snapshot, outside the jail, so no setting or hook that the build wrote may
 * stay. The repository is made afresh.
 */
async function sealSnapshot(
  snapshot: string,
  repos: readonly RepoAt[],
  signal: AbortSignal,
): Promise<void> {
  const root = rootOf(snapshot, repos);
  dropRepositories(root, repos);
  await initRepository(root);
  for (const repo of repos) await copyHistory(root, repo, signal);
  const head = await composeCommit(root, repos);
  await git(root, ['reset', '--quiet', head], { signal });
  await git(root, ['update-index', '-q', '--refresh', '--ignore-submodules'], { signal });

  const flags = ['--porcelain', '-z', '--no-renames', '-unormal', '--ignore-submodules=all'];
  const records = splitRecords(await askGit(root, ['status', ...flags]));
  const pathsOf = (isUntracked: boolean): string[] =>
    records.filter((each) => each.startsWith('??') === isUntracked).map((each) => each.slice(3));
  // What the build made is output, whether or not the repo says so, and must never be committed.
  const patterns = pathsOf(true).map((path) => `/${path.replace(/[\\*?[ ]/g, '\\$&')}\n`);
  // Nor can what lies beside the repos, since no branch could hold it.
  const beside = repos.length > 1 ? ['/*\n', ...repos.map(({ name }) => `!/${name}/\n`)] : [];
  replaceFile(join(root, '.git/info/exclude'), [...beside, ...patterns].join(''));
  replaceFile(manifestFile(snapshot), JSON.stringify({ format: 1, head, edited: pathsOf(false) }));
}

/** A fetch, not a local clone: through a hard link, a command could change the mirror's objects. */
function copyHistory(folder: string, repo: RepoAt, signal: AbortSignal): Promise<string> {
  const args = [...FETCH, '--quiet', '--keep', '--tags', '--force', repo.mirror, repo.commit];
  return git(folder, args, { signal });
}

/** They become plain files, which a delivery can read and run, but cannot commit to. */
async function checkOutSubmodules(
  folder: string,
  repo: RepoAt,
  signal: AbortSignal,
): Promise<void> {
  await git(folder, ['remote', 'add', '--', 'origin', repo.source]);
  await git(folder, ['submodule', '--quiet', 'update', '--init', '--recursive'], { signal });
  const listing = ['submodule', '--quiet', 'foreach', '--recursive', 'printf "%s\\0" "$PWD"'];
  for (const path of splitRecords(await askGit(folder, listing))) fs.rmSync(join(path, '.git'));
}

function dropRepositories(root: string, repos: readonly RepoAt[]): void {
  const dotGit = join(root, '.git');
  const folders = repos.map((repo) => join(root, folderOf(repo, repos)));
  // Through a link in their place, the removal would reach beyond the snapshot.
  const replaced = [...folders, dotGit].find((folder) => !statOf(folder)?.isDirectory());
  if (replaced) {
    throw new HamsterError(`The build removed or replaced ${replaced}.`, {
      hint: 'Change its commands so that they leave that folder in place.',
    });
  }
  for (const folder of folders.filter((each) => each !== root)) removeTree(join(folder, '.git'));
  for (const name of fs.readdirSync(dotGit)) if (name !== CACHES) removeTree(join(dotGit, name));
}

type JailRequest = Pick<Setup, 'project' | 'settings' | 'folders'>;

/** Nobody is there to approve commands, so they run with no jail only if the settings say so. */
export async function chooseJail(
  { project, settings, folders }: JailRequest,
  notify: (text: string) => void,
): Promise<ChosenIsolation & { options: SandboxOptions }> {
  const unattended = { notify, confirm: async () => false, progress: () => {} };
  const draft = Draft.create(project);
  const options = { draft, settings, folders, startFolder: '', ...unattended };
  const pair = await chooseIsolation(options);
  const { isJail, notes } = pair.isolation;
  if (!isJail && settings.runner === 'auto') {
    throw new HamsterError(`This machine has no jail for commands.\n${notes[0]}`, {
      hint: '`hamster doctor` says how to get one. HAMSTER_RUNNER=host runs them with your rights.',
    });
  }
  return { ...pair, options };
}
