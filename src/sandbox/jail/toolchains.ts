/**
 * What a jail is given of each tool, so that it acts there as it does in the user's terminal.
 *
 * A place starts with `~`, with `/`, with a variable, or with `^` for each folder above the project.
 * The variables that places start with are passed too. In `settings`, `*` and `?` are wildcards.
 * `Application_Support` stands for the folder of macOS that has a space there.
 */

export interface ToolchainAccess {
  /** As the tool calls itself in its messages. */
  name: string;
  /** Variables that hold settings. `*` stands for any ending. */
  variables?: string;
  /** Those of them that list folders to load code from, which are shown read-only. */
  searched?: string;
  /** Files that commands get a copy of, without credentials. */
  settings?: string;
  /** Shown read-only. */
  programs?: string;
  /** Files that hold no credentials and are shown as they are, in a container too. */
  data?: string;
  /** Caches that the tool cannot use unless it can write there. */
  caches?: string;
  /** Caches that are of use even when read-only. */
  stores?: string;
  /** Read-only caches that have a folder for each version of a browser or another program. */
  downloads?: string;
  /** Folders that the tool writes to, and that start empty. */
  scratch?: string;
  /** Never shown, unless the user reveals them. */
  credentials?: string;
}

/** The default for each variable that a place can start with. */
export const USUAL_PLACES: Record<string, string> = {
  XDG_CONFIG_HOME: '~/.config',
  XDG_CACHE_HOME: '~/.cache',
  XDG_DATA_HOME: '~/.local/share',
  XDG_STATE_HOME: '~/.local/state',
  NPM_CONFIG_USERCONFIG: '~/.npmrc',
  NPM_CONFIG_CACHE: '~/.npm',
  COREPACK_HOME: '$XDG_CACHE_HOME/node/corepack',
  PNPM_HOME: '$XDG_DATA_HOME/pnpm',
  YARN_CACHE_FOLDER: '$XDG_CACHE_HOME/yarn',
  YARN_GLOBAL_FOLDER: '~/.yarn/berry',
  BUN_INSTALL: '~/.bun',
  BUN_INSTALL_CACHE_DIR: '$BUN_INSTALL/install/cache',
  DENO_DIR: '$XDG_CACHE_HOME/deno',
  PIP_CACHE_DIR: '$XDG_CACHE_HOME/pip',
  UV_CACHE_DIR: '$XDG_CACHE_HOME/uv',
  UV_PYTHON_INSTALL_DIR: '$XDG_DATA_HOME/uv/python',
  UV_TOOL_DIR: '$XDG_DATA_HOME/uv/tools',
  POETRY_CONFIG_DIR: '$XDG_CONFIG_HOME/pypoetry',
  POETRY_CACHE_DIR: '$XDG_CACHE_HOME/pypoetry',
  POETRY_HOME: '$XDG_DATA_HOME/pypoetry',
  CARGO_HOME: '~/.cargo',
  RUSTUP_HOME: '~/.rustup',
  GOENV: '$XDG_CONFIG_HOME/go/env',
  GOPATH: '~/go',
  GOMODCACHE: '$GOPATH/pkg/mod',
  GOCACHE: '$XDG_CACHE_HOME/go-build',
  GRADLE_USER_HOME: '~/.gradle',
  NUGET_PACKAGES: '~/.nuget/packages',
  BUNDLE_USER_CONFIG: '~/.bundle/config',
  NVM_DIR: '~/.nvm',
  FNM_DIR: '$XDG_DATA_HOME/fnm',
  VOLTA_HOME: '~/.volta',
  ASDF_DATA_DIR: '~/.asdf',
  ASDF_CONFIG_FILE: '~/.asdfrc',
  MISE_CONFIG_DIR: '$XDG_CONFIG_HOME/mise',
  MISE_DATA_DIR: '$XDG_DATA_HOME/mise',
  MISE_STATE_DIR: '$XDG_STATE_HOME/mise',
  PYENV_ROOT: '~/.pyenv',
  RBENV_ROOT: '~/.rbenv',
  SDKMAN_DIR: '~/.sdkman',
  PLAYWRIGHT_BROWSERS_PATH: '$XDG_CACHE_HOME/ms-playwright',
  PUPPETEER_CACHE_DIR: '~/.cache/puppeteer',
  CYPRESS_CACHE_FOLDER: '$XDG_CACHE_HOME/Cypress',
  PRE_COMMIT_HOME: '$XDG_CACHE_HOME/pre-commit',
};

export const TOOLCHAINS: readonly ToolchainAccess[] = [
  {
    name: 'system',
    variables: `PATH USER LOGNAME LANG LANGUAGE LC_* TZ CI SOURCE_DATE_EPOCH CC CXX CFLAGS CXXFLAGS
      CPPFLAGS LDFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH CMAKE_* DEVELOPER_DIR
      SDKROOT MACOSX_DEPLOYMENT_TARGET`,
    searched: 'CPATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH',
    programs: '~/.local/bin ~/.local/lib ~/.nix-profile ~/.ghcup ~/.opam',
    scratch: '$XDG_CONFIG_HOME $XDG_CACHE_HOME $XDG_DATA_HOME $XDG_STATE_HOME',
  },
  {
    name: 'proxy',
    variables: 'HTTP_PROXY HTTPS_PROXY ALL_PROXY FTP_PROXY NO_PROXY NODE_USE_ENV_PROXY',
    settings: `/etc/environment /etc/profile.d/*prox* /etc/apt/apt.conf /etc/apt/apt.conf.d/*prox*
      /etc/dnf/dnf.conf /etc/yum.conf /etc/wgetrc`,
    data: `$SSL_CERT_FILE $SSL_CERT_DIR $NODE_EXTRA_CA_CERTS $REQUESTS_CA_BUNDLE $CURL_CA_BUNDLE
      $NIX_SSL_CERT_FILE $AWS_CA_BUNDLE $GIT_SSL_CAINFO $GIT_SSL_CAPATH $NPM_CONFIG_CAFILE $PIP_CERT
      $CARGO_HTTP_CAINFO $DENO_CERT $CONDA_SSL_VERIFY`,
    credentials: '~/.netrc /etc/apt/auth.conf /etc/apt/auth.conf.d',
  },
  {
    // Git itself is asked for its settings: see `git-settings.ts`.
    name: 'git',
    variables: `GIT_AUTHOR_* GIT_COMMITTER_* EMAIL GIT_LFS_* GIT_SSL_NO_VERIFY GIT_CONFIG_NOSYSTEM
      HUSKY`,
    settings: '$XDG_CONFIG_HOME/husky/init.sh',
    data: '$XDG_CONFIG_HOME/git/ignore $XDG_CONFIG_HOME/git/attributes $GIT_TEMPLATE_DIR',
    caches: '$PRE_COMMIT_HOME',
    credentials: '~/.git-credentials $XDG_CONFIG_HOME/git/credentials',
  },
  {
    name: 'version managers',
    variables: `MISE_* ASDF_* NVM_* FNM_* VOLTA_* NODENV_VERSION PYENV_VERSION RBENV_VERSION`,
    settings: `$MISE_CONFIG_DIR/*.toml $MISE_CONFIG_DIR/conf.d/*.toml $MISE_GLOBAL_CONFIG_FILE
      /etc/mise/config.toml ^/mise.toml ^/.mise.toml ^/.tool-versions $ASDF_CONFIG_FILE ^/.nvmrc
      ^/.node-version ^/.python-version ^/.ruby-version`,
    programs: `$NVM_DIR $FNM_DIR ~/.fnm $VOLTA_HOME $ASDF_DIR $ASDF_DATA_DIR $MISE_DATA_DIR
      $MISE_STATE_DIR/trusted-configs ~/.nodenv $PYENV_ROOT $RBENV_ROOT ~/.rvm $SDKMAN_DIR`,
    scratch: '$MISE_STATE_DIR $MISE_CACHE_DIR',
  },
  {
    name: 'npm',
    variables: 'NPM_CONFIG_* COREPACK_* NODE_PATH NODE_OPTIONS',
    searched: 'NODE_PATH',
    settings: `$NPM_CONFIG_USERCONFIG $NPM_CONFIG_GLOBALCONFIG /etc/npmrc /usr/etc/npmrc
      /usr/local/etc/npmrc /opt/homebrew/etc/npmrc $NVM_DIR/versions/node/*/etc/npmrc`,
    caches: '$NPM_CONFIG_CACHE/_cacache',
    downloads: '$COREPACK_HOME $XDG_CACHE_HOME/node-gyp ~/Library/Caches/node-gyp',
    scratch: '$NPM_CONFIG_CACHE',
  },
  {
    name: 'pnpm',
    variables: 'PNPM_*',
    settings: `$XDG_CONFIG_HOME/pnpm/rc $XDG_CONFIG_HOME/pnpm/config.yaml
      ~/Library/Preferences/pnpm/rc ~/Library/Preferences/pnpm/config.yaml`,
    programs: '$PNPM_HOME ~/Library/pnpm',
    caches: '$PNPM_HOME/store $NPM_CONFIG_STORE_DIR',
  },
  {
    name: 'yarn',
    variables: 'YARN_*',
    settings: '~/.yarnrc ~/.yarnrc.yml ^/.yarnrc ^/.yarnrc.yml',
    caches: '$YARN_CACHE_FOLDER $YARN_GLOBAL_FOLDER/cache',
    scratch: '$YARN_GLOBAL_FOLDER',
  },
  {
    name: 'bun',
    variables: 'BUN_*',
    settings: '~/.bunfig.toml $XDG_CONFIG_HOME/.bunfig.toml',
    programs: '$BUN_INSTALL/bin',
    caches: '$BUN_INSTALL_CACHE_DIR',
  },
  {
    name: 'deno',
    variables: 'DENO_* JSR_URL',
    programs: '~/.deno/bin',
    // Beside these, Deno keeps what programs have stored.
    stores: '$DENO_DIR/remote $DENO_DIR/npm ~/Library/Caches/deno/remote ~/Library/Caches/deno/npm',
    scratch: '$DENO_DIR',
  },
  {
    name: 'pip',
    variables: 'PIP_* PYTHONPATH PYTHONDONTWRITEBYTECODE PYTHONUTF8 PYTHONHASHSEED PYTHONWARNINGS',
    searched: 'PYTHONPATH',
    settings: `$PIP_CONFIG_FILE $XDG_CONFIG_HOME/pip/pip.conf ~/.pip/pip.conf /etc/pip.conf
      ~/Library/Application_Support/pip/pip.conf /Library/Application_Support/pip/pip.conf
      /etc/xdg/pip/pip.conf`,
    programs: `$VIRTUAL_ENV ~/.virtualenvs $XDG_DATA_HOME/virtualenvs ~/.local/pipx
      $XDG_DATA_HOME/pipx ~/Library/Python`,
    data: '$PIP_FIND_LINKS $PIP_CONSTRAINT',
    caches: '$PIP_CACHE_DIR ~/Library/Caches/pip',
    credentials: '~/.pypirc',
  },
  {
    name: 'uv',
    variables: 'UV_*',
    settings: `$UV_CONFIG_FILE $XDG_CONFIG_HOME/uv/uv.toml $XDG_CONFIG_HOME/uv/.python-version
      /etc/uv/uv.toml ^/uv.toml`,
    programs: '$UV_PYTHON_INSTALL_DIR $UV_TOOL_DIR',
    data: '$UV_FIND_LINKS $UV_CONSTRAINT',
    caches: '$UV_CACHE_DIR',
    credentials: '$XDG_DATA_HOME/uv/credentials',
  },
  {
    name: 'poetry',
    variables: 'POETRY_*',
    settings: '$POETRY_CONFIG_DIR/config.toml ~/Library/Application_Support/pypoetry/config.toml',
    programs: `$POETRY_HOME/venv $POETRY_VIRTUALENVS_PATH $POETRY_CACHE_DIR/virtualenvs
      ~/Library/Caches/pypoetry/virtualenvs`,
    caches: '$POETRY_CACHE_DIR/artifacts',
    scratch: '$POETRY_CACHE_DIR',
    credentials: '$POETRY_CONFIG_DIR/auth.toml ~/Library/Application_Support/pypoetry/auth.toml',
  },
  {
    name: 'conda',
    variables: 'CONDA_* MAMBA_*',
    settings: `$CONDARC ~/.condarc ~/.conda/.condarc $XDG_CONFIG_HOME/conda/.condarc ~/.mambarc
      /etc/conda/.condarc $CONDA_PREFIX/.condarc ~/*conda3/.condarc ~/miniforge3/.condarc
      /opt/conda/.condarc`,
    programs: `$CONDA_PREFIX $MAMBA_ROOT_PREFIX ~/miniconda3 ~/miniforge3 ~/anaconda3 ~/.conda/envs`,
  },
  {
    name: 'cargo',
    variables: 'CARGO_* RUSTUP_* RUSTFLAGS RUSTDOCFLAGS RUST_BACKTRACE',
    settings: '$CARGO_HOME/config.toml $CARGO_HOME/config ^/.cargo/config.toml',
    programs: '$RUSTUP_HOME $CARGO_HOME/bin',
    stores: '$CARGO_HOME/registry $CARGO_HOME/git',
    scratch: '$CARGO_HOME',
    credentials: '$CARGO_HOME/credentials $CARGO_HOME/credentials.toml',
  },
  {
    name: 'go',
    variables: `GOFLAGS GOTOOLCHAIN GOPROXY GOPRIVATE GONOPROXY GOSUMDB GONOSUMDB GOINSECURE GOVCS
      GOOS GOARCH GOAMD64 GOARM GOEXPERIMENT GODEBUG GOWORK GO111MODULE CGO_*`,
    settings: '$GOENV ~/Library/Application_Support/go/env',
    programs: '$GOROOT $GOPATH/bin ~/sdk',
    caches: '$GOCACHE ~/Library/Caches/go-build',
    stores: '$GOMODCACHE',
    scratch: '$GOPATH',
  },
  {
    name: 'maven',
    variables: 'MAVEN_* MVNW_* JAVA_OPTS JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS',
    settings: `~/.m2/settings.xml ~/.m2/toolchains.xml ~/.mavenrc $MAVEN_HOME/conf/settings.xml
      /etc/maven/settings.xml $SDKMAN_DIR/candidates/maven/*/conf/settings.xml`,
    programs: '$JAVA_HOME $MAVEN_HOME $ANDROID_HOME ~/.jdks',
    stores: '~/.m2/repository',
    downloads: '~/.m2/wrapper',
    credentials: '~/.m2/settings-security.xml',
  },
  {
    name: 'gradle',
    variables: 'GRADLE_OPTS',
    settings: `$GRADLE_USER_HOME/gradle.properties $GRADLE_USER_HOME/init.gradle*
      $GRADLE_USER_HOME/init.d/*.gradle*`,
    caches: '$GRADLE_USER_HOME/caches $GRADLE_USER_HOME/wrapper $GRADLE_USER_HOME/jdks',
    scratch: '$GRADLE_USER_HOME',
  },
  {
    name: 'nuget',
    variables: 'DOTNET_* NUGET_*',
    settings: `~/.nuget/NuGet/*.?onfig $XDG_CONFIG_HOME/NuGet/*.?onfig ^/nuget.config ^/NuGet.Config
      ^/global.json`,
    programs: '$DOTNET_ROOT ~/.dotnet',
    stores: '$NUGET_PACKAGES',
    credentials: '~/.dotnet/corefx/cryptography',
  },
  {
    name: 'bundle',
    variables: 'BUNDLE_* GEM_PATH RUBYOPT RUBYLIB',
    searched: 'RUBYLIB',
    settings: '$BUNDLE_USER_CONFIG ~/.gemrc $XDG_CONFIG_HOME/gem/gemrc /etc/gemrc',
    programs: '$GEM_HOME ~/.gem $XDG_DATA_HOME/gem',
    credentials: '~/.gem/credentials $XDG_DATA_HOME/gem/credentials',
  },
  {
    name: 'browsers',
    variables: 'PLAYWRIGHT_* PUPPETEER_* CYPRESS_INSTALL_BINARY CYPRESS_DOWNLOAD_MIRROR CHROME_BIN',
    settings: '^/.puppeteerrc.json',
    downloads: `$PLAYWRIGHT_BROWSERS_PATH $PUPPETEER_CACHE_DIR $CYPRESS_CACHE_FOLDER
      ~/.cache/selenium $XDG_CACHE_HOME/electron ~/.cache/prisma ~/Library/Caches/ms-playwright
      ~/Library/Caches/Cypress ~/Library/Caches/electron`,
  },
  {
    name: 'formatters',
    settings: `^/.editorconfig ^/.prettierrc ^/.prettierrc.json ^/.prettierrc.yaml ^/.prettierrc.yml
      ^/.prettierrc.toml ^/.prettierrc.js ^/.prettierrc.cjs ^/prettier.config.js ^/.eslintrc
      ^/.eslintrc.json ^/.stylelintrc.json ^/biome.json ^/.clang-format ^/.clang-tidy ^/rustfmt.toml
      ^/.rustfmt.toml ~/.rustfmt.toml $XDG_CONFIG_HOME/rustfmt/*.toml ^/clippy.toml ^/ruff.toml
      ^/.ruff.toml $XDG_CONFIG_HOME/ruff/*.toml $XDG_CONFIG_HOME/black ^/.isort.cfg ~/.pylintrc
      $XDG_CONFIG_HOME/pycodestyle $XDG_CONFIG_HOME/yapf/style ~/.mypy.ini $XDG_CONFIG_HOME/mypy/config
      ~/.golangci.yml ~/.golangci.yaml ~/.rubocop.yml $XDG_CONFIG_HOME/rubocop/config.yml
      ~/.shellcheckrc $XDG_CONFIG_HOME/yamllint/config ~/Library/Application_Support/rustfmt/*.toml`,
  },
];

type ToolchainColumn = Exclude<keyof ToolchainAccess, 'name'>;

/** The entries of one column, for one tool or for all. */
export function entriesOf(
  column: ToolchainColumn,
  toolchains: readonly ToolchainAccess[] = TOOLCHAINS,
): string[] {
  const text = toolchains.map((toolchain) => toolchain[column] ?? '').join(' ');
  return (text.match(/\S+/g) ?? []).map((it) => it.replace('Application_S', 'Application S'));
}

/** The variable that a place starts with. */
export function variableOf(place: string): string | undefined {
  return /^\$(\w+)/.exec(place)?.[1];
}

/** The path of a place. Undefined if it starts with a variable that names none. */
export function pathOf(place: string, home: string, env: NodeJS.ProcessEnv): string | undefined {
  const variable = variableOf(place);
  if (!variable) return place.replace(/^~/, () => home);
  // npm reads its variables in either case, and Go's may list several folders.
  const set = env[variable] || (variable.startsWith('NPM_') ? env[variable.toLowerCase()] : '');
  const value = variable === 'GOPATH' ? set?.split(':')[0] : set;
  const start = value && /^(~?\/|[A-Za-z]:[\\/])/.test(value) ? value : USUAL_PLACES[variable];
  const path = start && pathOf(start.replace(/(?<=.)\/+$/, ''), home, env);
  return path && path + place.slice(variable.length + 1);
}

/** Where a tool with none of the variables set looks for a place, from its home folder. */
export function usualPathOf(place: string): string | undefined {
  const path = pathOf(place, '~', {});
  return path?.startsWith('~/') ? path.slice(2) : undefined;
}
