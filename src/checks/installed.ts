/** Reads which packages a draft has installed, above all those that the project lacks. */

import { posix } from 'node:path';
import * as z from 'zod';
import { inspectEntry, unlessUnreadable } from '../draft/disk.ts';
import { ABSENT, sameContent } from '../draft/entry.ts';
import { reach, readIn, statIn } from '../draft/files/confined.ts';
import { listFolder } from '../draft/files/walk.ts';
import { isWithin } from '../draft/paths.ts';
import type { Project } from '../draft/project.ts';
import { dependencyFolderOf, findPoetryVenv, type IgnoredOutput } from '../sandbox/index.ts';

export interface InstalledPackage {
  name: string;
  version: string;
  /** Installed from the project's own source, as by `pip install -e .`. */
  isEditable?: boolean;
  /** The extras of other packages that would bring it, such as `httpx[cli]`. */
  extraOf?: string[];
}

/** One folder of dependencies in which the draft has something of its own. */
export interface DependencyFolder {
  language: 'node' | 'python' | 'other';
  /** A `node_modules` or a virtual environment. Undefined for what `pip install --user` wrote. */
  place: string | undefined;
  /**
   * The packages that the project lacks or has in another version, except those that others need.
   */
  wanted: InstalledPackage[];
  /** Whether any package is new, if only one that another needs. */
  hasNewPackages: boolean;
  /** Files that were changed by hand, which no install would bring. */
  edited: string[];
}

const names = z.record(z.string(), z.unknown()).catch({});
const packageSchema = z.object({
  version: z.string().catch(''),
  dependencies: names,
  optionalDependencies: names,
  peerDependencies: names,
  peerDependenciesMeta: names,
});
type NodePackage = z.infer<typeof packageSchema>;
/** npm's record of an install, which also has the packages that lie inside others. */
const installRecordSchema = z.object({ packages: z.record(z.string(), packageSchema) });

const PACKAGE_FOLDER = /^((?:.*\/)?node_modules\/(?:@[^/]+\/)?[^/.][^/]*)/;
const HOLDS_PACKAGES = /(^|\/)node_modules(\/@[^/]+)?$/;
/** Every virtual environment is made with these. */
const SEEDS = ['pip', 'setuptools', 'wheel'];

export function findInstalled(project: Project, output: IgnoredOutput): DependencyFolder[] {
  const { layer, root } = output;
  const exists = (path: string): boolean => !!(statIn(root, path) ?? project.stat(path));
  const places = new Map<string, string[]>();
  for (const path of layer.output.keys()) {
    const { kind, activities } = layer.originOf(path);
    const place =
      kind === 'dependency' && activities.length > 0 && dependencyFolderOf(path, exists);
    if (place) places.set(place, [...(places.get(place) ?? []), path]);
  }
  const inProject = [...places].map(([place, paths]): DependencyFolder => {
    if (posix.basename(place) === 'node_modules') return readNode(project, root, place, paths);
    if (exists(`${place}/pyvenv.cfg`)) return readVenv(project, root, place, paths);
    return { language: 'other', place, wanted: [], hasNewPackages: true, edited: [] };
  });
  return inProject.filter(({ hasNewPackages, edited }) => hasNewPackages || edited.length > 0);
}

/** With no virtual environment, pip installs into the jail's own home folder. */
export function findInstalledInHome(project: Project): DependencyFolder[] {
  const found = readDistributions(`${project.folder}/home`, '.local', () => false);
  return found.hasNewPackages ? [{ ...found, place: undefined, edited: [] }] : [];
}

/** The packages that checks see: the draft's own, or else the project's. */
export class VisiblePackages {
  private readonly project: Project;
  private readonly output: IgnoredOutput;
  private readonly needed = new Map<string, Set<string>>();

  constructor(project: Project, output: IgnoredOutput) {
    this.project = project;
    this.output = output;
  }

  /** `folder` is a package's own, in a `node_modules`. */
  nodeVersion(folder: string): string | undefined {
    return this.readNode(folder)?.version;
  }

  /** Whether another package in this `node_modules` needs that one. */
  isNeededIn(place: string, name: string): boolean {
    if (!this.needed.has(place)) {
      const names = [this.project.root, this.output.root].flatMap((root) => namesIn(root, place));
      const all = names.flatMap((it) => this.readNode(`${place}/${it}`) ?? []);
      const record = readRecord(this.rootOf(`${place}/.package-lock.json`), place);
      this.needed.set(place, needsOf([...all, ...record]));
    }
    return this.needed.get(place)?.has(name) === true;
  }

  /** Those in `venv`, or else in Poetry's environment for `folder`. */
  inPython(folder: string, venv: string | undefined): InstalledPackage[] {
    const read = (root: string, prefix: string): InstalledPackage[] =>
      listRecords(root, prefix).map((path) => readDistribution(root, path));
    if (venv === undefined) {
      const outside = findPoetryVenv(this.project.original.fileOf(folder));
      return outside ? read(outside, '') : [];
    }
    const all = [this.project.root, this.output.root].flatMap((root) => read(root, venv));
    return [...new Map(all.map((it) => [it.name, it])).values()];
  }

  private readNode(folder: string): NodePackage | undefined {
    return readPackage(this.rootOf(`${folder}/package.json`), folder);
  }

  private rootOf(path: string): string {
    return this.output.layer.isOutput(path) ? this.output.root : this.project.root;
  }
}

function namesIn(root: string, place: string): string[] {
  return foldersIn(root, place)
    .filter((name) => !name.startsWith('.'))
    .flatMap((name) =>
      name.startsWith('@')
        ? foldersIn(root, `${place}/${name}`).map((it) => `${name}/${it}`)
        : name,
    );
}

function readRecord(root: string, place: string): NodePackage[] {
  const record = parse(installRecordSchema, readIn(root, `${place}/.package-lock.json`));
  return Object.values(record?.packages ?? {});
}

/** No install brings a peer that is optional. */
function needsOf(packages: readonly NodePackage[]): Set<string> {
  return new Set(
    packages.flatMap((it) => [
      ...Object.keys({ ...it.dependencies, ...it.optionalDependencies }),
      ...Object.keys(it.peerDependencies).filter((name) => !(name in it.peerDependenciesMeta)),
    ]),
  );
}

function readNode(
  project: Project,
  root: string,
  place: string,
  paths: string[],
): DependencyFolder {
  const packages = namesIn(root, place).flatMap((name) => {
    const own = readPackage(root, `${place}/${name}`);
    const isNew = own && own.version !== readPackage(project.root, `${place}/${name}`)?.version;
    return isNew ? { ...own, name } : [];
  });
  const needed = needsOf([...packages, ...readRecord(root, place)]);
  // An install writes a package whole, its manifest included.
  const isInstalled = (path: string): boolean => {
    const folder = HOLDS_PACKAGES.test(path) ? undefined : PACKAGE_FOLDER.exec(path)?.[1];
    if (!folder || statIn(root, folder)?.isSymbolicLink()) return true;
    const manifest = `${folder}/package.json`;
    return paths.some((owned) => isWithin(manifest, owned)) && !!statIn(root, manifest)?.isFile();
  };
  return {
    language: 'node',
    place,
    wanted: packages.filter(({ name }) => !needed.has(name)),
    hasNewPackages: packages.length > 0,
    edited: paths.filter((path) => !isInstalled(path) && differs(project, root, path)),
  };
}

/** pnpm and workspaces link to a package, and the link's target then stands for its version. */
function readPackage(root: string, folder: string): NodePackage | undefined {
  if (!statIn(root, folder)?.isSymbolicLink()) {
    return parse(packageSchema, readIn(root, `${folder}/package.json`));
  }
  const entry = reach(root, folder, inspectEntry);
  const target = entry?.kind === 'symlink' ? entry.target : '';
  return packageSchema.parse({ version: /@(\d[^/_]*)/.exec(target)?.[1] ?? 'linked' });
}

function readVenv(
  project: Project,
  root: string,
  place: string,
  paths: string[],
): DependencyFolder {
  const found = readDistributions(root, place, (path) => project.stat(path) !== undefined);
  const hasNewPackages = found.hasNewPackages || !project.stat(place);
  const changed = hasNewPackages ? [] : paths.filter((path) => path.includes('/site-packages/'));
  return {
    ...found,
    place,
    hasNewPackages,
    edited: changed.filter((it) => differs(project, root, it)),
  };
}

function readDistributions(
  root: string,
  prefix: string,
  isInProject: (path: string) => boolean,
): Pick<DependencyFolder, 'language' | 'wanted' | 'hasNewPackages'> {
  const records = listRecords(root, prefix).filter((path) => !isInProject(path));
  const packages = records.map((path) => readDistribution(root, path));
  // For `idna` or `httpx[cli]`, what asks for it: another extra, or '' for a package itself.
  const askers = new Map<string, string[]>();
  for (const [index, path] of records.entries()) {
    const lines = (readIn(root, `${path}/METADATA`) ?? '').matchAll(/^Requires-Dist: (.*)/gm);
    for (const [, line = ''] of lines) {
      const extra = /\bextra *== *["'](.+?)["']/.exec(line)?.[1];
      const asker = extra ? `${packages[index]?.name}[${pythonName(extra)}]` : '';
      for (const name of namesAskedBy(line)) askers.set(name, [...(askers.get(name) ?? []), asker]);
    }
  }
  const wanted = packages.flatMap((it) => {
    const extraOf = new Set(askers.get(it.name));
    for (const extra of extraOf) for (const next of askers.get(extra) ?? []) extraOf.add(next);
    return extraOf.has('') || SEEDS.includes(it.name) ? [] : { ...it, extraOf: [...extraOf] };
  });
  return { language: 'python', wanted, hasNewPackages: packages.length > 0 };
}

function listRecords(root: string, prefix: string): string[] {
  const versions = foldersIn(root, posix.join(prefix, 'lib'));
  return ['Lib', ...versions.map((name) => `lib/${name}`)]
    .map((library) => posix.join(prefix, library, 'site-packages'))
    .flatMap((folder) => foldersIn(root, folder).map((name) => `${folder}/${name}`))
    .filter((path) => path.endsWith('.dist-info'));
}

function readDistribution(root: string, path: string): InstalledPackage {
  const [name = '', version = ''] = posix.basename(path, '.dist-info').split(/-(?=\d[^-]*$)/);
  const isEditable = /"editable": ?true/.test(readIn(root, `${path}/direct_url.json`) ?? '');
  return { name: pythonName(name), version, isEditable };
}

/** `httpx[cli, http2]>=1` asks for `httpx`, `httpx[cli]` and `httpx[http2]`. */
export function namesAskedBy(requirement: string): string[] {
  const [, name = '', extras] = /^([\w.-]*) ?(?:\[(.*?)\])?/.exec(requirement) ?? [];
  return [name, ...(extras?.split(',').map((it) => `${name}[${it.trim()}]`) ?? [])].map(pythonName);
}

/** The form in which two names of a Python package are equal. */
export function pythonName(name: string): string {
  return name.toLowerCase().replace(/[-_.]+/g, '-');
}

/** What was only removed, or written again as it was, cannot have made a check pass. */
function differs(project: Project, root: string, path: string): boolean {
  const stats = statIn(root, path);
  if (!stats?.isFile()) return stats?.isDirectory() === true && !project.stat(path);
  const own = unlessUnreadable(() => reach(root, path, inspectEntry) ?? ABSENT);
  const real = unlessUnreadable(() => inspectEntry(project.fileOf(path)));
  return !sameContent(own, real);
}

/** Links count, since packages are often linked. None is followed on the way to `folder`. */
function foldersIn(root: string, folder: string): string[] {
  if (!statIn(root, folder)?.isDirectory()) return [];
  return listFolder(root, folder)
    .filter((item) => item.isDirectory() || item.isSymbolicLink())
    .map(({ name }) => name);
}

function parse<T>(schema: z.ZodType<T>, text: string | undefined): T | undefined {
  try {
    return schema.parse(JSON.parse(text ?? ''));
  } catch {
    // A package with no readable manifest counts as files put there by hand.
    return undefined;
  }
}
