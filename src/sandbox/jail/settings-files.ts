/** Finds the user's settings files, and makes the copies that commands get. */

import fs from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import escapeStringRegexp from 'escape-string-regexp';
import { cleanSettings, isSecretVariable, type SettingsFormat } from './clean-settings.ts';
import {
  foldersAbove,
  linksOnTheWay,
  listIfAllowed,
  readIfAllowed,
  statIfAllowed,
} from './host-paths.ts';
import { contains } from './paths.ts';
import { entriesOf, pathOf, TOOLCHAINS, usualPathOf, variableOf } from './toolchains.ts';

export interface SettingsCopy {
  /** Where the user's tool finds the file. */
  path: string;
  /** Where the tool looks for the file by default, relative to a home folder. */
  usual: string | undefined;
  /** The variable that can point the tool at it. */
  variable: string | undefined;
  /** Whether the tool finds it by going up from the project. */
  isAbove: boolean;
  /** Undefined if the file is withheld. */
  text: string | undefined;
  isChanged: boolean;
}

/** A credential that commands do not get, and the door that gives it to them. */
export interface WithheldCredential {
  tool: string;
  setting: 'reveal' | 'passEnv';
  value: string;
  /** The hosts that it may be for. */
  hosts: string[];
}

export interface UserSettings {
  copies: SettingsCopy[];
  withheldCredentials: WithheldCredential[];
  /**
   * The paths that the settings name, by use: files to read (such as a certificate), caches, and
   * other folders to write.
   */
  read: string[];
  cache: string[];
  scratch: string[];
}

export interface UserContext {
  home: string;
  env: NodeJS.ProcessEnv;
  projectRoot: string;
  /** The names of the variables that commands get unchanged. */
  passed: readonly string[];
  /** The files that commands get unchanged. */
  revealed: readonly string[];
}

const MAX_BYTES = 1024 * 1024;
const REFERENCE = /\$\{(?:env\.)?(\w+)(?::?-[^}]*|\?)?\}/g;
const READS_VARIABLES = ['npm', 'pnpm', 'yarn', 'bun', 'maven', 'conda'];
/**
 * Variables that point a tool at the copy of a system-wide file. Only bubblewrap can mount the copy
 * over the original.
 */
const SYSTEM_VARIABLES: Record<string, string> = {
  npmrc: 'NPM_CONFIG_GLOBALCONFIG',
  'pip.conf': 'PIP_CONFIG_FILE',
  'uv.toml': 'UV_CONFIG_FILE',
};

const PATH_SETTING =
  /^[ \t]*<?["']?([\w.-]+)["']?[ \t]*[=:> ][ \t]*["']?((?:~|\$\{(?:HOME|user\.home)\})?\/[^\r\n"'<]*).*$/gm;
const PATH_KEYS = {
  read: /^(cafile|cert|ca-?bundle|cainfo|(https)?caFilePath|ssl_verify|find-links|constraint|jdkHome|org\.gradle\.java\.home|.*trustStore|yarnPath)$/i,
  cache: /^(cache|(cache|store|global)[-_]?(dir|folder)|localRepository|GO(MOD)?CACHE)$/i,
  scratch: /^((state|logs)-dir|GOPATH|GOTMPDIR)$/i,
};

const USES = ['read', 'cache', 'scratch'] as const;
/**
 * Cargo compares only file times, so with a build folder outside the view, one draft's build would
 * be taken for another's.
 */
const SHARED_BUILD = /^[ \t]*(build\.)?(target|build)-dir[ \t]*=[ \t]*["'][/~{].*$/gm;

export function findUserSettings(user: UserContext): UserSettings {
  const found: UserSettings = {
    copies: [],
    withheldCredentials: [],
    read: [],
    cache: [],
    scratch: [],
  };
  const above = foldersAbove(user.projectRoot);
  for (const toolchain of TOOLCHAINS) {
    const places = entriesOf('settings', [toolchain]);
    if (toolchain.name === 'npm') places.push(resolve(process.execPath, '../../etc/npmrc'));
    for (const file of places.flatMap((place) => findFiles(place, above, user))) {
      const known = found.copies.find(({ path }) => path === file.path);
      if (known) known.isAbove ||= file.isAbove;
      else addCopy(found, file, toolchain.name, user);
    }
  }
  return found;
}

/** The paths that the settings in `text` name for one use. */
function pathsIn(text: string, use: keyof typeof PATH_KEYS, home: string): string[] {
  return [...text.matchAll(PATH_SETTING)]
    .filter(([, key = '']) => PATH_KEYS[use].test(key))
    .map(([, , path = '']) => resolve(path.trim().replace(/^(~|\$\{.*?\})/, () => home)));
}

/**
 * Rewrites settings for a jail whose home folder is at another path. Paths to read become absolute,
 * and paths to write are dropped, since the jail cannot write to the user's folders.
 */
export function forAnotherHome(text: string, home: string): string {
  return text.replace(PATH_SETTING, (line, key: string, path: string) => {
    if (PATH_KEYS.cache.test(key) || PATH_KEYS.scratch.test(key)) return '';
    const [whole = path] = pathsIn(line, 'read', home);
    return line.replace(path, () => whole);
  });
}

export function hostsIn(text: string): string[] {
  const hosts = text.matchAll(/(?:\/\/(?:\S*@)?|machine\s+)([\w-]+(?:\.[\w-]+)*(?::\d+)?)/g);
  return [...new Set([...hosts].map(([, host = '']) => host))];
}

type SettingsFile = Omit<SettingsCopy, 'text' | 'isChanged'>;

function findFiles(
  place: string,
  above: readonly string[],
  { home, env, projectRoot }: UserContext,
): SettingsFile[] {
  const inHome = (path: string): string | undefined =>
    contains(home, path) ? relative(home, path).replaceAll(sep, '/') : undefined;
  const isFile = (path: string): boolean =>
    statIfAllowed(path)?.isFile() === true && !contains(projectRoot, path);
  if (place.startsWith('^')) {
    return above
      .map((folder) => `${folder}${place.slice(1)}`)
      .filter((path) => isFile(path) && isOwnedByUser(path))
      .map((path) => resolve(path))
      .map((path) => ({ path, usual: inHome(path), variable: undefined, isAbove: true }));
  }
  const pattern = pathOf(place, home, env);
  if (!pattern) return [];
  return expand(pattern)
    .filter(isFile)
    .map((path) => resolve(path))
    .map((path) => {
      const usualPattern = usualPathOf(place)?.split('/');
      const isWholeVariable = place === `$${variableOf(place)}`;
      const names = path.split(sep);
      const usual = usualPattern?.map((name, at) =>
        /[*?]/.test(name) ? names.at(at - usualPattern.length) : name,
      );
      const system = place.startsWith('/') ? SYSTEM_VARIABLES[basename(path)] : undefined;
      const variable = isWholeVariable ? variableOf(place) : system;
      return { path, usual: usual?.join('/'), variable, isAbove: false };
    });
}

/** Anyone may have put a file in a folder such as `/tmp`. */
function isOwnedByUser(path: string): boolean {
  return fs.lstatSync(path).uid === (process.getuid?.() ?? 0);
}

/**
 * Whether the file belongs to a repository around the project, as it can for a worktree or a
 * submodule. Such a file is trusted no more than the project's own.
 */
function isFromRepository({ path, isAbove }: SettingsFile, home: string): boolean {
  const folders = isAbove ? foldersAbove(path).filter((folder) => !contains(folder, home)) : [];
  return folders.some((folder) => fs.existsSync(join(folder, '.git')));
}

function expand(pattern: string): string[] {
  if (!/[*?]/.test(pattern)) return [pattern];
  const name = basename(pattern);
  const source = escapeStringRegexp(name).replaceAll('\\*', '.*').replaceAll('\\?', '.');
  return expand(dirname(pattern)).flatMap((folder) => {
    if (!/[*?]/.test(name)) return join(folder, name);
    const names = listIfAllowed(folder).map((item) => item.name);
    return names.filter((it) => new RegExp(`^${source}$`).test(it)).map((it) => join(folder, it));
  });
}

function addCopy(found: UserSettings, file: SettingsFile, tool: string, user: UserContext): void {
  const { path } = file;
  const isSmall = (statIfAllowed(path)?.size ?? 0) <= MAX_BYTES;
  const isForeign = isFromRepository(file, user.home);
  const isTrusted = !linksOnTheWay(path).some(
    (link) => isForeign || contains(user.projectRoot, link),
  );
  const original = isSmall && isTrusted ? readIfAllowed(path) : '\0';
  if (original === undefined) return;

  const filled = READS_VARIABLES.includes(tool) && !isForeign ? fillIn(original, user) : original;
  const cleaned = cleanSettings(filled, formatOf(path, tool));
  const text = cleaned?.text.replace(SHARED_BUILD, '');
  found.copies.push({ ...file, text, isChanged: text !== original });
  for (const use of isForeign ? [] : USES) found[use].push(...pathsIn(text ?? '', use, user.home));

  const hosts = hostsIn(original);
  const variables = [...(filled === original ? [] : original.matchAll(REFERENCE))]
    .map(([, name = '']) => name)
    .filter((name) => !user.passed.includes(name) && name !== 'HOME')
    .filter((name) => !text?.includes(user.env[name] ?? ''));
  for (const value of new Set(variables)) {
    found.withheldCredentials.push({ tool, setting: 'passEnv', value, hosts });
  }
  const own = filled === original ? cleaned : cleanSettings(original, formatOf(path, tool));
  if (own?.hadCredentials !== false && !user.revealed.includes(path)) {
    found.withheldCredentials.push({ tool, setting: 'reveal', value: path, hosts });
  }
}

/**
 * Expands references to variables. Yarn fails on a variable that is not set, and most are not set
 * in a jail.
 */
function fillIn(text: string, { env, passed }: UserContext): string {
  return text.replace(REFERENCE, (reference, name: string) => {
    const value = env[name];
    if (value === undefined || name === 'HOME' || name === 'PATH') return reference;
    if (passed.includes(name)) return reference;
    return isSecretVariable(name) || /[\r\n]/.test(value) ? '' : value;
  });
}

function formatOf(path: string, tool: string): SettingsFormat {
  if (tool === 'npm' || (tool === 'pnpm' && basename(path) === 'rc')) return 'npmrc';
  if (path.endsWith('.properties')) return 'properties';
  return /\.(gradle|kts|c?js)$/.test(path) || tool === 'git' ? 'script' : 'other';
}
