/** What a jailed command may see of the machine, beside its draft. Everything else is absent. */

import { posix } from 'node:path';

export interface Machine {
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

const HOME_TOOLCHAINS = words(`.nvm .fnm .volta .bun/bin .deno/bin .asdf .nodenv .pyenv .rbenv .rvm
  .rustup .cargo/bin .cargo/config.toml .sdkman .ghcup .opam .dotnet .gem .nix-profile go/bin sdk
  miniconda3 miniforge3 anaconda3 .conda/envs .virtualenvs .local/bin .local/lib .local/pipx
  .local/share/fnm .local/share/mise .local/share/pipx .local/share/pnpm .local/share/uv/python
  .local/share/uv/tools .local/share/virtualenvs .cache/pypoetry/virtualenvs .cache/ms-playwright
  .cache/node/corepack .config/git/ignore .tool-versions Library/pnpm Library/Python
  Library/Caches/pypoetry/virtualenvs`);

const TOOLCHAIN_VARIABLES = words(`NVM_DIR VOLTA_HOME PNPM_HOME ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR
  PYENV_ROOT VIRTUAL_ENV CONDA_PREFIX RUSTUP_HOME GOROOT JAVA_HOME MAVEN_HOME ANDROID_HOME
  DOTNET_ROOT GEM_HOME RBENV_ROOT SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE`);

/** What a program in `<prefix>/bin` loads from beside it. */
const BESIDE_PROGRAMS = words('lib lib64 libexec include pyvenv.cfg');
/** These mark a prefix as one of Go or of a JDK, which needs all of it and shares it with nothing. */
const TOOLCHAIN_MARKS = words('pkg/tool lib/jrt-fs.jar');

const WRITTEN_CACHES = words(`.npm/_cacache .cache/go-build .cache/pip .cache/uv .cache/yarn
  .yarn/berry/cache .bun/install/cache .local/share/pnpm/store .gradle/caches .gradle/wrapper
  Library/Caches/go-build Library/Caches/pip`);
const READ_CACHES = words('.m2/repository .nuget/packages');

const HOME_CREDENTIALS = words(`.ssh .gnupg .aws .azure .kube .docker .netrc .npmrc .pypirc
  .git-credentials .gem/credentials .local/share/keyrings Library/Keychains`);
const SYSTEM_CREDENTIALS = words(`/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh
  /etc/ssl/private /etc/NetworkManager /etc/wireguard /etc/kubernetes /opt/containerd
  /Library/Keychains`);

/** Full of sockets or of other people's files: never shown whole, whatever PATH says. */
const SHARED_FOLDERS = words('/tmp /var/tmp /run /var/run /run/user /dev /proc /mnt /media /srv');
/** Under WSL, the programs of Windows. They would run outside the jail. */
const WINDOWS_DRIVE = /^\/mnt\/[a-z]\//;

export function jailPaths(machine: Machine): JailPaths {
  const { platform, env, home, realPath } = machine;
  const inHome = (path: string): string => posix.join(home, path);
  const cargo = env.CARGO_HOME ?? inHome('.cargo');
  const goModules = env.GOMODCACHE ?? `${env.GOPATH?.split(':')[0] || inHome('go')}/pkg/mod`;
  const isShowable = showableOn(machine);

  const toolchains = [
    ...HOME_TOOLCHAINS.map(inHome),
    ...TOOLCHAIN_VARIABLES.flatMap((name) => env[name] ?? []),
    ...programFolders(machine),
  ].map((path) => posix.join(path, '.').replace(/\/$/, ''));
  const system = (SYSTEM[platform] ?? []).filter((path) => realPath(path));
  const readable = outermost([...system, ...toolchains.filter(isShowable)]);

  const readOnce = [...READ_CACHES.map(inHome), `${cargo}/registry`, `${cargo}/git`, goModules];
  const caches = [
    ...WRITTEN_CACHES.map((path) => ({ path: inHome(path), worksReadOnly: false })),
    ...readOnce.map((path) => ({ path, worksReadOnly: true })),
  ].filter(({ path }) => isShowable(path));

  const shown = [...readable, ...caches.map(({ path }) => path)];
  const secrets = [
    ...SYSTEM_CREDENTIALS,
    ...HOME_CREDENTIALS.map(inHome),
    ...['credentials', 'credentials.toml'].map((name) => `${cargo}/${name}`),
    ...machine.ownFolders,
    home,
  ].flatMap((path) => realPath(path) ?? []);
  const realShown = shown.map((folder) => ({ folder, real: realPath(folder) ?? folder }));
  const hidden = secrets.flatMap((secret) =>
    realShown
      .filter(({ real }) => contains(real, secret))
      .map(({ folder, real }) => folder + secret.slice(real.length)),
  );
  return { readable, caches, hidden: outermost(hidden) };
}

function programFolders({ env, node, realPath }: Machine): string[] {
  const folders = [...(env.PATH ?? '').split(':'), posix.dirname(node)];
  return folders.flatMap((folder) => {
    if (posix.basename(folder) !== 'bin') return folder;
    const beside = (name: string): string => posix.join(folder, '..', name);
    const isToolchain = TOOLCHAIN_MARKS.some((mark) => realPath(beside(mark)));
    return [folder, ...(isToolchain ? ['.'] : BESIDE_PROGRAMS).map(beside)];
  });
}

/** A path that exists, holds no more than it should, and is not the view's to show. */
function showableOn(machine: Machine): (path: string) => boolean {
  const { env, home, projectRoot, ownFolders, realPath } = machine;
  const inHome = ['.local/share', '.config', '.cache'].map((path) => posix.join(home, path));
  const tooMuch = [
    ...SHARED_FOLDERS,
    ...inHome,
    home,
    projectRoot,
    env.XDG_RUNTIME_DIR,
    env.TMPDIR,
  ].flatMap((path) => (path ? [path, realPath(path) ?? path] : []));
  const offLimits = [projectRoot, ...ownFolders.map((folder) => realPath(folder) ?? folder)];

  return (path) => {
    const real = posix.isAbsolute(path) && !WINDOWS_DRIVE.test(path) ? realPath(path) : undefined;
    if (real === undefined || tooMuch.some((folder) => contains(real, folder))) return false;
    return !offLimits.some((folder) => contains(folder, real) || contains(folder, path));
  };
}

export function contains(folder: string, path: string): boolean {
  return folder === '/' || path === folder || path.startsWith(`${folder}/`);
}

function outermost(paths: string[]): string[] {
  const unique = [...new Set(paths)];
  return unique.filter((path) => !unique.some((other) => other !== path && contains(other, path)));
}
