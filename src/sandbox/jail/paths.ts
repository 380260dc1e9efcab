/**
 * Decides which of the machine's folders a jailed command may see besides its draft. Everything
 * else is absent.
 */

import { homedir } from 'node:os';
import { posix, sep } from 'node:path';
import type { Folders } from '../../config/folders.ts';
import { findWorkRoots } from '../../platform/work-folders.ts';
import { linksOnTheWay, realPathOf } from './host-paths.ts';
import { entriesOf, pathOf } from './toolchains.ts';

export interface HostMachine {
  platform: NodeJS.Platform;
  env: NodeJS.ProcessEnv;
  home: string;
  projectRoot: string;
  /** Hamster's state and settings. */
  ownFolders: readonly string[];
  /** The Node that runs Hamster. */
  node: string;
  /** Where a path really leads, or undefined if it does not exist. */
  realPath(path: string): string | undefined;
  /** The path of each link that is followed while `path` is resolved. */
  linksOnTheWay?(path: string): string[];
}

export interface JailPaths {
  /** The system and the user's toolchains, to be shown read-only. */
  readable: string[];
  /** Package caches. Tools expect to write to these, but the user's own must not change. */
  caches: { path: string; worksReadOnly: boolean }[];
  /** Credentials and Hamster's own folders that lie inside the above. */
  hidden: string[];
}

const words = (text: string): string[] => text.trim().split(/\s+/);

const SYSTEM: Partial<Record<NodeJS.Platform, string[]>> = {
  linux: words(`/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /sys /nix/store /gnu/store
    /snap /home/linuxbrew/.linuxbrew /var/cache/fontconfig`),
  darwin: words(`/usr /bin /sbin /opt /System /Library /Applications /nix/store /private/etc
    /private/var/db/timezone /private/var/select`),
};

/** What a program in `<prefix>/bin` loads from beside it. */
export const BESIDE_PROGRAMS = words('lib lib64 libexec include pyvenv.cfg');
/**
 * These files mark a prefix as an installation of Go or a JDK, which needs the whole prefix and
 * shares it with no other program.
 */
export const TOOLCHAIN_MARKS = words('pkg/tool lib/jrt-fs.jar');

const HOME_CREDENTIALS = words(`.ssh .gnupg .aws .azure .kube .docker .local/share/keyrings
  .password-store .config/gcloud .config/gh .config/op .config/sops .config/rclone Library/Keychains`);
const SYSTEM_CREDENTIALS = words(`/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh
  /etc/ssl/private /etc/NetworkManager /etc/wireguard /etc/kubernetes /opt/containerd
  /Library/Keychains`);

/** Full of sockets or of other people's files: never shown whole, whatever PATH says. */
const SHARED_FOLDERS = words('/tmp /var/tmp /run /var/run /run/user /dev /proc /mnt /media /srv');
/** Under WSL, these drives hold Windows programs, which would run outside the jail. */
const WINDOWS_DRIVE = /^\/mnt\/[a-z]\//;

export function jailPaths(machine: HostMachine): JailPaths {
  const { platform, env, home, realPath } = machine;
  const isShowable = showableOn(machine);
  const tidy = (path: string): string => posix.join(path, '.').replace(/\/$/, '');
  const find = (places: string[], variables = env): string[] =>
    places
      .flatMap((place) => pathOf(place, home, variables) ?? [])
      .filter((path) => realPath(path))
      .map(tidy);

  // A variable that points elsewhere does not stop the scripts in the usual place from being run.
  const programs = [...find(entriesOf('programs')), ...find(entriesOf('programs'), {})];
  const toolchains = [...new Set([...programs, ...programFolders(machine).map(tidy)])];
  const system = (SYSTEM[platform] ?? []).filter((path) => realPath(path));
  const readable = outermost([...system, ...toolchains.filter(isShowable)]);

  const readOnce = find([...entriesOf('stores'), ...entriesOf('downloads')]);
  const caches = outermost([...find(entriesOf('caches')), ...readOnce].filter(isShowable)).map(
    (path) => ({ path, worksReadOnly: readOnce.includes(path) }),
  );
  const shown = [...readable, ...caches.map(({ path }) => path)];
  return { readable, caches, hidden: shownPlacesOf(findCredentials(machine), shown, machine) };
}

/** The paths that stay hidden even inside a folder that is shown. */
export function findCredentials({ home, env, ownFolders }: HostMachine): string[] {
  const tools = entriesOf('credentials').flatMap((place) => pathOf(place, home, env) ?? []);
  return [...findKeyFolders(home), ...tools, ...ownFolders, home];
}

/** The keys to the user's other machines and accounts. No tool's failure is a reason to offer them. */
function findKeyFolders(home: string): string[] {
  return [...SYSTEM_CREDENTIALS, ...HOME_CREDENTIALS.map((path) => posix.join(home, path))];
}

/** Each place at which one of `paths` could be read through the `shown` folders. */
export function shownPlacesOf(
  paths: readonly string[],
  shown: readonly string[],
  { realPath }: Pick<HostMachine, 'realPath'>,
): string[] {
  const realShown = shown.map((folder) => ({ folder, real: realPath(folder) ?? folder }));
  const places = paths
    .flatMap((path) => realPath(path) ?? [])
    .flatMap((path) =>
      realShown
        .filter(({ real }) => contains(real, path))
        .map(({ folder, real }) => folder + path.slice(real.length)),
    );
  return outermost(places);
}

function programFolders({ env, node, realPath }: HostMachine): string[] {
  const folders = [...(env.PATH ?? '').split(':'), posix.dirname(node)];
  return folders.flatMap((folder) => {
    if (posix.basename(folder) !== 'bin') return folder;
    const beside = (name: string): string => posix.join(folder, '..', name);
    const isToolchain = TOOLCHAIN_MARKS.some((mark) => realPath(beside(mark)));
    return [folder, ...(isToolchain ? ['.'] : BESIDE_PROGRAMS).map(beside)];
  });
}

/**
 * Makes a test for whether a jail may show a path. The path must exist, must not contain a broad
 * folder such as the home folder, and must not lie in the project, Hamster's own folders or a
 * folder of keys.
 */
export function showableOn(machine: HostMachine): (path: string) => boolean {
  const { env, home, projectRoot, ownFolders, realPath } = machine;
  const inHome = ['.local/share', '.config', '.cache'].map((path) => posix.join(home, path));
  const tooMuch = [
    ...SHARED_FOLDERS,
    ...inHome,
    home,
    projectRoot,
    env.XDG_RUNTIME_DIR,
    env.TMPDIR,
    env.XDG_CONFIG_HOME,
    env.XDG_CACHE_HOME,
    env.XDG_DATA_HOME,
  ].flatMap((path) => (path ? [path, realPath(path) ?? path] : []));
  const closed = [...ownFolders, ...findKeyFolders(home)];
  const offLimits = [projectRoot, ...closed.flatMap((folder) => realPath(folder) ?? [])];

  return (path) => {
    const real = posix.isAbsolute(path) && !WINDOWS_DRIVE.test(path) ? realPath(path) : undefined;
    if (real === undefined || tooMuch.some((folder) => contains(real, folder))) return false;
    // Someone else may have put a link in the project, so no path that leads through one is shown.
    const links = real === path ? [] : (machine.linksOnTheWay?.(path) ?? []);
    return !offLimits.some((folder) => [real, path, ...links].some((it) => contains(folder, it)));
  };
}

/** Whether `path` is `folder` or lies inside it. */
export function contains(folder: string, path: string): boolean {
  if (!path.startsWith(folder)) return folder === '/';
  const next = path[folder.length];
  return folder === '/' || next === undefined || next === '/' || next === sep;
}

/** Drops each path that lies inside another. */
export function outermost(paths: readonly string[]): string[] {
  const unique = [...new Set(paths)];
  return unique.filter((path) => !unique.some((other) => other !== path && contains(other, path)));
}

/** Where the project and Hamster's own folders are. */
export interface ProjectFolders {
  projectRoot: string;
  folders: Folders;
}

/** The toolchains and caches that a jail on this machine may see. */
export function findJailPaths(context: ProjectFolders): JailPaths {
  return jailPaths(findMachine(context));
}

export function findMachine({ projectRoot, folders }: ProjectFolders): HostMachine {
  // Many paths are asked about more than once.
  const realPaths = new Map<string, string | undefined>();
  const realPath = (path: string): string | undefined => {
    if (!realPaths.has(path)) realPaths.set(path, realPathOf(path));
    return realPaths.get(path);
  };
  return {
    platform: process.platform,
    // Each read of `process.env` is a native call, and there are hundreds, so it is copied once.
    env: process.platform === 'win32' ? process.env : { ...process.env },
    home: homedir(),
    projectRoot,
    ownFolders: [folders.state, folders.config, ...findWorkRoots(folders.state)],
    node: process.execPath,
    realPath,
    linksOnTheWay,
  };
}
