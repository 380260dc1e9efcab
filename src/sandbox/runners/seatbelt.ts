/** The macOS jail. It cannot move a folder, so commands see the view at its own path. */

import fs from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { foldersDownTo } from '../../draft/paths.ts';
import { locate, portOf } from '../doors/doors.ts';
import { findGiven, type Given } from '../given/given.ts';
import { listIfAllowed, realPathOf } from '../given/host-paths.ts';
import {
  findUsual,
  furnishHome,
  type HomeEntries,
  lendDownloads,
  moveIn,
} from '../given/private-home.ts';
import { listed, pathOf } from '../given/toolchains.ts';
import { findPackageRoots } from '../package-roots.ts';
import { statIn } from '../views/confined.ts';
import { borrowedCaches } from './borrowed-caches.ts';
import { findMachine } from './find-jail-paths.ts';
import { contains } from './jail-paths.ts';
import { spawnTree, type TreeOptions } from './process-tree.ts';
import type { Launch, Probe, RunnerContext, RunnerKind, RunningCommand } from './runner.ts';
import { type SeatbeltAccess, seatbeltProfile } from './seatbelt-profile.ts';
import { invocationOf } from './shell.ts';
import { LEAK, tryJail } from './try-jail.ts';
import {
  jailVariables,
  proxiesIn,
  redirectIntoView,
  type Variables,
  withoutHomePlaces,
  withoutProxies,
} from './variables.ts';

/** Version managers look in the home folder unless told otherwise, and the jail's is a new one. */
const MANAGERS = [
  'RUSTUP_HOME',
  'PYENV_ROOT',
  'RBENV_ROOT',
  'VOLTA_HOME',
  'ASDF_DATA_DIR',
  'MISE_DATA_DIR',
  'NVM_DIR',
  'UV_PYTHON_INSTALL_DIR',
];

/** Cargo's home while it reads the user's downloads. Its own stays free for a command with the network. */
const LENT_CARGO = '.hamster/cargo';
const OWN_PROGRAMS = '.hamster/bin';

/** With no template, the `mktemp` of macOS uses a folder that all of the user's programs share. */
const MKTEMP = `#!/bin/sh
flags= prefix=tmp
for word; do
  case $word in -p* | --tmpdir*) exec /usr/bin/mktemp "$@" ;; esac
done
while getopts :dqut: flag; do
  case $flag in
    t) prefix=$OPTARG ;;
    [dqu]) flags="$flags -$flag" ;;
    *) exec /usr/bin/mktemp "$@" ;;
  esac
done
[ "$OPTIND" -gt $# ] || exec /usr/bin/mktemp "$@"
exec /usr/bin/mktemp $flags "\${TMPDIR%/}/$prefix.XXXXXXXXXX"
`;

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
  const packageRoots = await findPackageRoots(context.projectRoot, launch.startFolder);
  return spawnTree(seatbeltCommand(context, launch, packageRoots));
}

/** Also puts the user's settings into the private home folder. */
export function seatbeltCommand(
  context: RunnerContext,
  launch: Launch,
  packageRoots = foldersDownTo(launch.startFolder),
): TreeOptions {
  const given = findGiven(context, { packageRoots });
  const { text, parameters } = seatbeltProfile(accessFor(context, launch, given));
  const { program, args } = invocationOf(launch.command);
  // Through a shell, a missing program is exit 127, as under the other runners.
  const command = ['/bin/sh', '-c', 'exec "$@"', 'sh', program, ...args];
  return {
    program: '/usr/bin/sandbox-exec',
    args: [...parameters.flatMap((pair) => ['-D', pair]), '-p', text, ...command],
    cwd: join(launch.viewFolder, launch.startFolder),
    env: variablesFor(context, launch, given, settleIn(context, launch, given)),
    input: launch.input,
    onOutput: launch.onOutput,
  };
}

function accessFor(
  context: RunnerContext,
  { viewFolder, network }: Launch,
  given: Given,
): SeatbeltAccess {
  const { projectRoot, settings, tempFolder, homeFolder } = context;
  const { readable, caches, hidden, copies } = given;
  const originals = (isChanged: boolean): string[] =>
    copies.filter((copy) => copy.isChanged === isChanged).map(({ path }) => path);
  const sockets = settings.services.filter((service) => portOf(service) === undefined);
  const real = (paths: string[]): string[] =>
    paths
      .map((path) => locate(projectRoot, path))
      .map((path) => (fs.existsSync(path) ? fs.realpathSync.native(path) : path));
  return {
    closed: real([
      '/Users',
      '/Volumes',
      '/private/tmp',
      '/private/var/tmp',
      '/private/var/folders',
      homedir(),
    ]),
    readable: real([...readable, ...caches.map(({ path }) => path), ...originals(false)]),
    // With the real project closed, a path that was not redirected fails and never runs its code.
    hidden: real([...hidden, ...originals(true), projectRoot, ...findMachine(context).ownFolders]),
    revealed: real([
      ...given.revealed,
      ...settings.reveal.filter((path) => contains(projectRoot, locate(projectRoot, path))),
    ]),
    // An earlier command may have put a link in such a folder's place, and it must not be followed.
    writable: [viewFolder, tempFolder, homeFolder].map((folder) =>
      join(fs.realpathSync.native(dirname(folder)), basename(folder)),
    ),
    sockets: real(sockets.map(String)),
    network,
    proxyPorts: proxiesIn(process.env)
      .flatMap((proxy) => /:(\d+)$/.exec(proxy)?.[1] ?? [])
      .filter((port) => !settings.services.map(String).includes(port)),
  };
}

/** Fills the private home folder, and returns the variables that point tools at what is there. */
function settleIn({ homeFolder }: RunnerContext, { network }: Launch, given: Given): Variables {
  const home = { folder: homeFolder, seenAt: homeFolder, toJail: (path: string) => path };
  const moved = moveIn(given, home);
  const entries: HomeEntries = new Map([...moved.entries, ...lendDownloads(given, home).entries]);
  entries.set(`${OWN_PROGRAMS}/mktemp`, { text: MKTEMP, isProgram: true });
  const variables: Variables = {
    ...moved.variables,
    CARGO_HOME: join(homeFolder, '.cargo'),
    GOPATH: join(homeFolder, 'go'),
  };

  const borrowed = borrowedCaches(homeFolder, network);
  for (const { variable, root, parts } of borrowed) {
    variables[variable] = variable === 'CARGO_HOME' ? join(homeFolder, LENT_CARGO) : root;
    if (variable !== 'CARGO_HOME') continue;
    for (const part of parts) entries.set(`${LENT_CARGO}/${part}`, { target: join(root, part) });
    const config = entries.get('.cargo/config.toml');
    if (config) entries.set(`${LENT_CARGO}/config.toml`, config);
  }
  const stores = listed('stores').filter((place) => !/CARGO_HOME|GOMODCACHE/.test(place));
  for (const { usual, path } of network ? [] : findUsual(stores, given.home)) {
    if (!statIn(homeFolder, usual)?.isDirectory()) entries.set(usual, { target: path });
  }
  fs.mkdirSync(homeFolder, { recursive: true });
  furnishHome(homeFolder, entries);
  return variables;
}

function variablesFor(
  context: RunnerContext,
  launch: Launch,
  given: Given,
  own: Variables,
): Variables {
  const { projectRoot, homeFolder, tempFolder } = context;
  const { viewFolder, network } = launch;
  const managers = MANAGERS.map(
    (name) => [name, pathOf(`$${name}`, given.home, process.env) ?? ''] as const,
  ).filter(([, folder]) => fs.existsSync(folder));
  const users = withoutHomePlaces(network ? process.env : withoutProxies(process.env));
  const inherited = { ...users, ...Object.fromEntries(managers) };
  const basics = jailVariables({ inherited, passed: {}, homeFolder, tempFolder });
  const variables = {
    ...basics,
    ...own,
    ...temporaryPlaces(context, basics),
    PATH: [join(homeFolder, OWN_PROGRAMS), basics.PATH ?? '/usr/bin:/bin'].join(':'),
    ...carryTrust(projectRoot, viewFolder, given),
    ...launch.variables,
  };
  const roots =
    given.entrance?.to === projectRoot ? [projectRoot, given.entrance.at] : [projectRoot];
  return {
    ...roots.reduce(
      (all, root) => redirectIntoView(all, { projectRoot: root, viewFolder }),
      variables as Variables,
    ),
    GIT_CEILING_DIRECTORIES: dirname(viewFolder),
  };
}

/** Mise keeps a link to each folder that the user trusts, and the view is at another path. */
function carryTrust(projectRoot: string, viewFolder: string, { home }: Given): Variables {
  const folder = pathOf('$MISE_STATE_DIR/trusted-configs', home, process.env) ?? '';
  const trusted = [
    ...listIfAllowed(folder).flatMap(({ name }) => realPathOf(join(folder, name)) ?? []),
    ...(process.env.MISE_TRUSTED_CONFIG_PATHS?.split(':').filter(Boolean) ?? []),
  ];
  if (trusted.length === 0) return {};
  const view = trusted.some((path) => contains(path, projectRoot)) ? [viewFolder] : [];
  return { MISE_TRUSTED_CONFIG_PATHS: [...trusted, ...view].join(':') };
}

/** For the programs that ask macOS for these folders, whatever `TMPDIR` and `HOME` say. */
function temporaryPlaces({ tempFolder, homeFolder }: RunnerContext, basics: Variables): Variables {
  const java = [
    `-Djava.io.tmpdir="${tempFolder}"`,
    `-Duser.home="${homeFolder}"`,
    // Java reaches 127.0.0.1 as an IPv6 address that Seatbelt does not take for the loopback.
    '-Djava.net.preferIPv4Stack=true',
  ];
  return {
    JAVA_TOOL_OPTIONS: [basics.JAVA_TOOL_OPTIONS ?? [], java].flat().join(' '),
    xcrun_db: join(tempFolder, 'xcrun_db'),
    CLANG_MODULE_CACHE_PATH: join(homeFolder, 'Library/Caches/clang'),
    TMPPREFIX: join(tempFolder, 'zsh'),
  };
}

async function probe(context: RunnerContext): Promise<Probe> {
  if (process.platform !== 'darwin') return { works: false, reason: 'it runs only on macOS' };
  const reason = await tryJail(context, (launch) => start(context, launch));
  if (!reason) return { works: true };
  return reason === LEAK ? { works: false, reason } : { works: false, reason, fix: NESTED_FIX };
}
