/** The variables that a command gets. */

import escapeStringRegexp from 'escape-string-regexp';
import { withoutGitLocation } from '../../platform/git.ts';

export type Variables = Record<string, string>;

export interface VariableSources {
  /** Hamster's own environment. */
  inherited: NodeJS.ProcessEnv;
  /** What the user passed by name. These win over everything else. */
  passed: Variables;
  /** The private temporary folder, as the command sees it. */
  tempFolder: string;
}

/** Nobody is there to close a pager or an editor, or to answer a prompt. */
const UNATTENDED: Variables = {
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  GH_PAGER: 'cat',
  MANPAGER: 'cat',
  EDITOR: 'true',
  VISUAL: 'true',
  GIT_EDITOR: 'true',
  GIT_SEQUENCE_EDITOR: 'true',
  GIT_TERMINAL_PROMPT: '0',
  GIT_ASKPASS: '',
  GCM_INTERACTIVE: 'never',
  SSH_ASKPASS_REQUIRE: 'never',
  TERM: 'dumb',
};

/** Who and where the user is, and where their toolchains are. */
const JAIL_NAMES = new Set(
  `PATH USER LOGNAME LANG LANGUAGE TZ
   ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR NVM_DIR NVM_BIN VOLTA_HOME PNPM_HOME BUN_INSTALL NODE_PATH
   VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION PYTHONPATH
   CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN GOROOT GOPATH GOMODCACHE GOFLAGS GOTOOLCHAIN
   JAVA_HOME MAVEN_HOME ANDROID_HOME DOTNET_ROOT GEM_HOME GEM_PATH RBENV_ROOT RBENV_VERSION
   CC CXX LD_LIBRARY_PATH PKG_CONFIG_PATH DEVELOPER_DIR SDKROOT
   SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE`.split(/\s+/),
);

const SECRET_NAME =
  /SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|(TOKEN|KEY|_PWD|_PASS|_PAT|_AUTH|_DSN|COOKIE)S?(_|$)/i;
const ADDRESS_WITH_PASSWORD = /:\/\/[^/\s:@]*:[^/\s@]+@/;
/** `GIT_CONFIG_KEY_0` names a setting, and git fails if one of the counted pairs is missing. */
const GIT_SETTING = /^GIT_CONFIG_(COUNT|KEY_\d+|VALUE_\d+)$/;
/** Hamster's own, those that make a shell run a file first, and where Hamster's parent stood. */
const NOT_FOR_COMMANDS = /^(HAMSTER_.*|BASH_ENV|ENV|BASH_FUNC_.*|CDPATH|PWD|OLDPWD|INIT_CWD)$/i;

/** A minimal set: nothing is inherited but the names listed here and the locale. */
export function jailVariables({
  inherited,
  passed,
  tempFolder,
  homeFolder,
}: VariableSources & {
  /** The private home folder, as the command sees it. */
  homeFolder: string;
}): Variables {
  return {
    ...select(inherited, (name) => JAIL_NAMES.has(name) || name.startsWith('LC_')),
    HOME: homeFolder,
    TMPDIR: tempFolder,
    ...UNATTENDED,
    ...passed,
  };
}

/** The user's variables, less Hamster's own, likely secrets, and those that locate a repository. */
export function hostVariables({ inherited, passed, tempFolder }: VariableSources): Variables {
  const isKept = (name: string, value: string): boolean =>
    !NOT_FOR_COMMANDS.test(name) && !GIT_SETTING.test(name) && !looksSecret(name, value);
  return {
    ...select(withoutGitLocation(inherited), isKept),
    TMPDIR: tempFolder,
    TMP: tempFolder,
    TEMP: tempFolder,
    ...UNATTENDED,
    ...passed,
  };
}

function looksSecret(name: string, value: string): boolean {
  return SECRET_NAME.test(name) || ADDRESS_WITH_PASSWORD.test(value);
}

/**
 * Points paths inside the project at the same place in the view, in lists such as `PATH` too.
 * Otherwise an activated virtual environment would run the project's code, not the draft's.
 */
export function redirectIntoView(
  variables: Variables,
  { projectRoot, viewFolder }: { projectRoot: string; viewFolder: string },
  platform: NodeJS.Platform = process.platform,
): Variables {
  const root = projectRoot.split(/[\\/]/).map(escapeStringRegexp).join('[\\\\/]');
  const flags = platform === 'linux' ? 'g' : 'gi';
  const pattern = new RegExp(`(?<=^|[:;=\\s"'])${root}(?=$|[\\\\/:;"']|\\s+-)`, flags);
  return Object.fromEntries(
    Object.entries(variables).map(([name, value]) => [
      name,
      // A project that is the home folder must not take the user's own settings with it.
      name === 'HOME' ? value : value.replace(pattern, () => viewFolder),
    ]),
  );
}

function select(
  env: NodeJS.ProcessEnv,
  isKept: (name: string, value: string) => boolean,
): Variables {
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) =>
      value !== undefined && isKept(name, value) ? [[name, value]] : [],
    ),
  );
}
