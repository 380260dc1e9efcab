/** The macOS jail. It cannot move a folder, so commands see the view at its own path. */

import fs from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { locate, portOf } from '../doors/doors.ts';
import { borrowedCaches } from './borrowed-caches.ts';
import { findJailPaths } from './find-jail-paths.ts';
import { spawnTree, type TreeOptions } from './process-tree.ts';
import type { Launch, Probe, RunnerContext, RunnerKind, RunningCommand } from './runner.ts';
import { type SeatbeltAccess, seatbeltProfile } from './seatbelt-profile.ts';
import { invocationOf } from './shell.ts';
import { LEAK, tryJail } from './try-jail.ts';
import { jailVariables, redirectIntoView, type Variables } from './variables.ts';

/** Version managers look in the home folder unless told otherwise, and the jail's is a new one. */
const MANAGER_FOLDERS = {
  RUSTUP_HOME: '.rustup',
  PYENV_ROOT: '.pyenv',
  RBENV_ROOT: '.rbenv',
  VOLTA_HOME: '.volta',
  ASDF_DATA_DIR: '.asdf',
  MISE_DATA_DIR: '.local/share/mise',
};

const NESTED_FIX =
  'Seatbelt cannot start inside another sandbox. Run Hamster from a plain terminal, or use Docker.';

export const seatbeltRunner: RunnerKind = {
  name: 'seatbelt',
  isJail: true,
  showsProjectPath: false,
  probe,
  create: (context) => ({ start: (launch) => start(context, launch), close: async () => {} }),
};

async function start(context: RunnerContext, launch: Launch): Promise<RunningCommand> {
  fs.mkdirSync(context.tempFolder, { recursive: true });
  fs.mkdirSync(context.homeFolder, { recursive: true });
  return spawnTree(seatbeltCommand(context, launch));
}

export function seatbeltCommand(context: RunnerContext, launch: Launch): TreeOptions {
  const { text, parameters } = seatbeltProfile(accessFor(context, launch));
  const { program, args } = invocationOf(launch.command);
  // Through a shell, a missing program is exit 127, as under the other runners.
  const command = ['/bin/sh', '-c', 'exec "$@"', 'sh', program, ...args];
  return {
    program: '/usr/bin/sandbox-exec',
    args: [...parameters.flatMap((pair) => ['-D', pair]), '-p', text, ...command],
    cwd: join(launch.viewFolder, launch.startFolder),
    env: variablesFor(context, launch),
    input: launch.input,
    onOutput: launch.onOutput,
  };
}

function accessFor(context: RunnerContext, { viewFolder, network }: Launch): SeatbeltAccess {
  const { projectRoot, folders, settings, tempFolder, homeFolder } = context;
  const { readable, caches, hidden } = findJailPaths(context);
  const sockets = settings.services.filter((service) => portOf(service) === undefined);
  const real = (paths: string[]): string[] =>
    paths
      .map((path) => locate(projectRoot, path))
      .map((path) => (fs.existsSync(path) ? fs.realpathSync.native(path) : path));
  return {
    closed: real(['/Users', '/Volumes', '/private/tmp', homedir()]),
    readable: real([...readable, ...caches.map(({ path }) => path)]),
    // With the real project closed, a path that was not redirected fails and never runs its code.
    hidden: real([...hidden, projectRoot, folders.state, folders.config]),
    revealed: real(settings.reveal),
    // An earlier command may have put a link in such a folder's place, and it must not be followed.
    writable: [viewFolder, tempFolder, homeFolder].map((folder) =>
      join(fs.realpathSync.native(dirname(folder)), basename(folder)),
    ),
    sockets: real(sockets.map(String)),
    network,
  };
}

function variablesFor(context: RunnerContext, launch: Launch): Variables {
  const { projectRoot, homeFolder, tempFolder } = context;
  const { viewFolder, network, variables: passed } = launch;
  const managers = Object.entries(MANAGER_FOLDERS)
    .map(([name, folder]) => [name, join(homedir(), folder)] as const)
    .filter(([, folder]) => fs.existsSync(folder));
  const inherited = {
    ...Object.fromEntries(managers),
    ...process.env,
    CARGO_HOME: join(homeFolder, '.cargo'),
    GOPATH: join(homeFolder, 'go'),
    GOMODCACHE: undefined,
    ...Object.fromEntries(
      borrowedCaches(homeFolder, network).map((each) => [each.variable, each.root]),
    ),
  };
  const variables = jailVariables({ inherited, passed, homeFolder, tempFolder });
  return {
    ...redirectIntoView(variables, { projectRoot, viewFolder }),
    GIT_CEILING_DIRECTORIES: dirname(viewFolder),
  };
}

async function probe(context: RunnerContext): Promise<Probe> {
  if (process.platform !== 'darwin') return { works: false, reason: 'it runs only on macOS' };
  const reason = await tryJail(context, (launch) => start(context, launch));
  if (!reason) return { works: true };
  return reason === LEAK ? { works: false, reason } : { works: false, reason, fix: NESTED_FIX };
}
