/**
 * Works out the installs that the project needs after an apply. Installed packages are never copied
 * into it, since nobody has reviewed them. So a verdict that depends on some names the install.
 */

import { posix } from 'node:path';
import satisfies from 'semver/functions/satisfies.js';
import validRange from 'semver/ranges/valid.js';
import { childPath, folderOf } from '../draft/paths.ts';
import { quoteWord } from '../platform/shell-words.ts';
import { listSome } from '../platform/wording.ts';
import type { ProjectTree } from './check.ts';
import {
  type DependencyFolder,
  type InstalledPackage,
  namesAskedBy,
  pythonName,
} from './installed.ts';
import { managerOf, NODE_LOCKFILES, readManifest } from './toolchains/node.ts';
import { findVenv, pythonOf } from './toolchains/python.ts';
import { upFrom } from './tree.ts';

export interface Install {
  command: string;
  /** Relative to the project's root. */
  folder: string;
  /** Why it is needed: `package.json has changed`. */
  reason: string;
  /** Whether the draft has had such an install, so that its checks ran with the result. */
  isPresumed: boolean;
  /** The packages in it that no manifest names. */
  unnamed: string[];
}

export interface InstallInput {
  /** The project with the changes. */
  tree: ProjectTree;
  /** The paths that the changes write. */
  changed: readonly string[];
  installed: readonly DependencyFolder[];
  /** Every `package.json` of the project, since a workspace installs for all of its members. */
  manifests: readonly string[];
}

const OTHER_INSTALLS: [name: RegExp, command: string][] = [
  [/^Gemfile(\.lock)?$/, 'bundle install'],
  [/^composer\.(json|lock)$/, 'composer install'],
  [/^Cargo\.(toml|lock)$/, 'cargo fetch'],
  [/^go\.(mod|sum)$/, 'go mod download'],
];
const REQUIREMENTS = /(^|\/)([\w.-]*requirements[\w.-]*|requirements\/[\w.-]+)\.txt$/;
const PYTHON_MANIFESTS = ['pyproject.toml', 'setup.py', 'setup.cfg', 'Pipfile'];
const PYTHON_LOCKFILES = {
  // Otherwise it removes whatever the user has installed besides.
  'uv.lock': 'uv sync --inexact',
  'poetry.lock': 'poetry install',
  'Pipfile.lock': 'pipenv sync',
  Pipfile: 'pipenv install',
};
/** A draft's commands chose these names, which must not pass for an option or an address. */
const PLAIN_PACKAGE = /^(@\w[\w.-]*\/)?\w[\w.-]*$/;
const PLAIN_VERSION = /^\d[\w.+!-]*$/;

/** Whether a change to this file may change what has to be installed. */
export function isManifest(path: string): boolean {
  const name = posix.basename(path);
  return (
    isNodeManifest(path) || isPythonManifest(path) || OTHER_INSTALLS.some(([it]) => it.test(name))
  );
}

export function findInstalls(input: InstallInput): Install[] {
  const { tree } = input;
  const changed = input.changed.filter((path) => isManifest(path) && tree.read(path) !== undefined);
  const present = { ...input, changed };
  const all = [...nodeInstalls(present), ...pythonInstalls(present), ...otherInstalls(present)];
  return [
    ...new Map(all.map((install) => [`${install.folder}\0${install.command}`, install])).values(),
  ];
}

function isNodeManifest(path: string): boolean {
  const name = posix.basename(path);
  return name === 'package.json' || name in NODE_LOCKFILES;
}

export function isPythonManifest(path: string): boolean {
  const name = posix.basename(path);
  return PYTHON_MANIFESTS.includes(name) || name in PYTHON_LOCKFILES || REQUIREMENTS.test(path);
}

/** The reasons for an install in one folder. */
interface InstallCause {
  changed: string[];
  installed: DependencyFolder[];
}

function groupCauses(
  { changed, installed }: InstallCause,
  folderFor: (start: string) => string,
): Map<string, InstallCause> {
  const needs = new Map<string, InstallCause>();
  const needIn = (start: string): InstallCause => {
    const folder = folderFor(start);
    const need = needs.get(folder) ?? { changed: [], installed: [] };
    needs.set(folder, need);
    return need;
  };
  for (const path of changed) needIn(folderOf(path)).changed.push(path);
  for (const it of installed) needIn(folderOf(it.place ?? '')).installed.push(it);
  return needs;
}

function installOf(
  folder: string,
  steps: string[],
  need: InstallCause,
  unnamed: InstalledPackage[],
): Install {
  const places = need.installed.map(({ place }) => place ?? 'its home folder');
  const reason =
    need.changed.length > 0
      ? `${listSome(need.changed, 3)} ${need.changed.length > 1 ? 'have' : 'has'} changed`
      : `The draft installed packages in ${listSome(places, 3)}`;
  const isPresumed = need.installed.length > 0;
  return {
    command: steps.join(' && '),
    folder,
    reason,
    isPresumed,
    unnamed: unnamed.map(({ name }) => name),
  };
}

function ofLanguage(
  { installed }: InstallInput,
  wanted: DependencyFolder['language'],
): DependencyFolder[] {
  return installed.filter(({ language, hasNewPackages }) => language === wanted && hasNewPackages);
}

function pinned(packages: readonly InstalledPackage[], sign: '@' | '=='): string[] {
  return packages
    .filter(({ name, version }) => PLAIN_PACKAGE.test(name) && PLAIN_VERSION.test(version))
    .map(({ name, version }) => quoteWord(name + sign + version));
}

/** A link, a tag or an address has no version to go by, and fits. */
export function fitsRange(version: string, range: string): boolean {
  const isComparable = validRange(range) && PLAIN_VERSION.test(version);
  return !isComparable || satisfies(version, range, { includePrerelease: true });
}

function nodeInstalls(input: InstallInput): Install[] {
  const { tree, manifests } = input;
  const lockfilesIn = (folder: string): string[] =>
    tree.list(folder).filter((name) => name in NODE_LOCKFILES);
  const isWorkspace = (folder: string): boolean =>
    tree.list(folder).includes('pnpm-workspace.yaml') || !!readManifest(tree, folder)?.workspaces;
  const rootOf = (start: string): string =>
    lockfilesIn(start).length > 0 ? start : (upFrom(start).find(isWorkspace) ?? start);
  const changed = input.changed.filter(isNodeManifest);
  const needs = groupCauses({ changed, installed: ofLanguage(input, 'node') }, rootOf);

  return [...needs].flatMap(([folder, need]) => {
    const members = [folder, ...manifests.map(folderOf).filter((it) => rootOf(it) === folder)];
    const declared = members.flatMap((member) => readManifest(tree, member) ?? []);
    const locked = lockfilesIn(folder).map((name) => tree.read(childPath(folder, name)) ?? '');
    const isNamed = ({ name, version }: InstalledPackage): boolean => {
      const ranges = declared.flatMap(({ needs }) => needs[name] ?? []);
      if (ranges.length > 0) return ranges.some((range) => fitsRange(version, range));
      const isLocked = locked.some(
        (text) => text.includes(`/${name}"`) || text.includes(`${name}@`),
      );
      return isLocked || declared.some((manifest) => manifest.name === name);
    };
    const unnamed = need.installed.flatMap(({ wanted }) => wanted).filter((it) => !isNamed(it));
    const hasNeeds = declared.some(({ needs }) => Object.keys(needs).length > 0);
    if (!hasNeeds && locked.length + need.installed.length === 0) return [];

    const manager = managerOf(tree, folder);
    // A project that keeps no lockfile does not want one made.
    const install =
      manager === 'npm' && locked.length === 0
        ? 'npm install --no-package-lock'
        : `${manager} install`;
    const pins = pinned(unnamed, '@').join(' ');
    const add = manager === 'npm' ? `${install} --no-save ${pins}` : `${manager} add ${pins}`;
    return installOf(folder, [pins ? add : install], need, unnamed);
  });
}

function pythonInstalls(input: InstallInput): Install[] {
  const { tree } = input;
  const lockedBy = (folder: string): string | undefined => {
    const names = tree.list(folder);
    const isPoetry = /^\[tool\.poetry/m.test(tree.read(childPath(folder, 'pyproject.toml')) ?? '');
    const found = Object.entries(PYTHON_LOCKFILES).find(([name]) => names.includes(name));
    return found?.[1] ?? (isPoetry ? PYTHON_LOCKFILES['poetry.lock'] : undefined);
  };
  const rootOf = (start: string): string => {
    const venv = findVenv(tree, start);
    return upFrom(start).find(lockedBy) ?? (venv === undefined ? start : folderOf(venv));
  };
  const changed = input.changed.filter(isPythonManifest);
  const needs = groupCauses({ changed, installed: ofLanguage(input, 'python') }, rootOf);

  return [...needs].flatMap(([folder, need]) => {
    const inFolder = (name: string): string => childPath(folder, name);
    const nearby = [
      ...tree.list(folder),
      ...tree.list(inFolder('requirements')).map((it) => `requirements/${it}`),
    ];
    const manifests = [
      ...new Set([...nearby.map(inFolder).filter(isPythonManifest), ...need.changed]),
    ];
    const wanted = need.installed.flatMap((it) => it.wanted);
    const named = new Map(
      manifests.map((path) => {
        const text = requirementsIn(tree, path);
        return [path, wanted.filter((it) => namesPackage(text, it))];
      }),
    );
    const namesOf = (path: string): InstalledPackage[] => named.get(path) ?? [];
    const unnamed = wanted.filter(
      (it) => !it.isEditable && !manifests.some((path) => namesOf(path).includes(it)),
    );
    const venv = need.installed.find(({ place }) => place)?.place ?? findVenv(tree, folder);
    const { create, pip } = pipOf(tree, folder, venv);

    const sync = lockedBy(folder);
    if (sync) {
      const pins = pinned(unnamed, '==').join(' ');
      const add = sync.startsWith('uv ')
        ? 'uv pip install'
        : `${sync.split(' ')[0]} run pip install`;
      return installOf(folder, pins ? [sync, `${add} ${pins}`] : [sync], need, unnamed);
    }
    const relative = (path: string): string =>
      quoteWord(posix.relative(`/${folder}`, `/${path}`) || '.');
    const lists = manifests.filter(
      (path) =>
        REQUIREMENTS.test(path) && (need.changed.includes(path) || namesOf(path).length > 0),
    );
    const sources = need.changed.filter((path) => isPackageSource(tree, path)).map(folderOf);
    if (wanted.some(({ isEditable }) => isEditable)) sources.push(folder);
    const others = wanted.filter(
      (it) => !it.isEditable && !lists.some((path) => namesOf(path).includes(it)),
    );
    const args = [
      ...lists.map((path) => `-r ${relative(path)}`),
      ...[...new Set(sources)].map((path) => `-e ${relative(path).replace(/^(?=\w)/, './')}`),
      ...pinned(others, '=='),
    ];
    const steps = [...create, ...(args.length > 0 ? [`${pip} ${args.join(' ')}`] : [])];
    return steps.length > 0 ? installOf(folder, steps, need, unnamed) : [];
  });
}

/**
 * How to install into `venv`, after making it if only the draft has it. One that uv made has no
 * pip.
 */
function pipOf(
  tree: ProjectTree,
  folder: string,
  venv: string | undefined,
): { create: string[]; pip: string } {
  const python = quoteWord(pythonOf(folder, venv));
  if (venv === undefined) return { create: [], pip: `${python} -m pip install` };
  const settings = tree.read(`${venv}/pyvenv.cfg`);
  const path = quoteWord(posix.relative(`/${folder}`, `/${venv}`));
  const create = settings === undefined ? [`${pythonOf(folder, undefined)} -m venv ${path}`] : [];
  const isUvs = /^uv = /m.test(settings ?? '');
  return { create, pip: isUvs ? `uv pip install --python ${python}` : `${python} -m pip install` };
}

/** A `pyproject.toml` may hold nothing but the settings of tools. */
function isPackageSource(tree: ProjectTree, path: string): boolean {
  const text = tree.read(path) ?? '';
  return (
    path.endsWith('setup.py') || (!REQUIREMENTS.test(path) && /^\[(project|options)\]/m.test(text))
  );
}

/** A manifest's text without comments. Of a `pyproject.toml`, only what may be a requirement. */
function requirementsIn(tree: ProjectTree, path: string): string {
  const text = (tree.read(path) ?? '').replace(/(^|\s)#.*/gm, '');
  if (!path.endsWith('.toml')) return text;
  const lists = text.replace(/^(keywords|description) *=.*/gm, '');
  return (
    lists
      .match(/(?<=["'])\w[\w.-]* *([[(<>=!~;@][^"'\n]*)?(?=["'])|^[\w.-]+(?= *=)/gm)
      ?.join('\n') ?? ''
  );
}

/**
 * Whether the text names the package and pins no other version of it, or an extra that brings it.
 */
function namesPackage(text: string, { name, version, extraOf = [] }: InstalledPackage): boolean {
  const mentions = text.matchAll(/(\w[\w.-]*)(?:\[[^\]\n]*\])?(?:\s*==\s*([\w.+!]+)(?![.*\w]))?/g);
  const plain = (it: string): string => it.replace(/(\.0)+$/, '');
  return [...mentions].some(([mention, word = '', pin]) =>
    pythonName(word) === name
      ? !pin || plain(pin) === plain(version)
      : namesAskedBy(mention).some((it) => extraOf.includes(it)),
  );
}

function otherInstalls(input: InstallInput): Install[] {
  const { tree, changed } = input;
  return OTHER_INSTALLS.flatMap(([pattern, command]) => {
    const manifests = changed.filter((path) => pattern.test(posix.basename(path)));
    const rootOf = (start: string): string =>
      upFrom(start).find((folder) => tree.list(folder).some((name) => pattern.test(name))) ?? start;
    const installed = ofLanguage(input, 'other').filter(
      ({ place = '' }) =>
        /vendor/.test(place) &&
        /^(bundle|composer)/.test(command) &&
        place.endsWith('bundle') === command.startsWith('bundle'),
    );
    return [...groupCauses({ changed: manifests, installed }, rootOf)].map(([folder, need]) =>
      installOf(folder, [command], need, []),
    );
  });
}
