/** Reads which packages commands have installed in a draft, beyond those that the project has. */

import { posix } from 'node:path';
import * as z from 'zod';
import { inspectEntry, unlessUnreadable } from '../draft/disk.ts';
import { ABSENT, sameContent } from '../draft/entry.ts';
import { isWithin } from '../draft/paths.ts';
import type { Project } from '../draft/project.ts';
import { dependencyFolderOf } from '../sandbox/ignored.ts';
import { reach, readIn, statIn } from '../sandbox/views/confined.ts';
import type { Output } from '../sandbox/views/held-back.ts';
import { listFolder } from '../sandbox/views/walk.ts';

export interface Package {
  name: string;
  version: string;
  /** Installed from the project's own source, as by `pip install -e .`. */
  isEditable?: boolean;
}

/** One folder of dependencies in which the draft has something of its own. */
export interface Installed {
  language: 'node' | 'python' | 'other';
  /** A `node_modules` or a virtual environment. Undefined for what `pip install --user` wrote. */
  place: string | undefined;
  /** The packages that the project lacks or has in another version, less those that others need. */
  wanted: Package[];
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
});
/** npm's record of an install, which also has the packages that lie inside others. */
const installRecordSchema = z.object({ packages: z.record(z.string(), packageSchema) });

const PACKAGE_FOLDER = /^((?:.*\/)?node_modules\/(?:@[^/]+\/)?[^/.][^/]*)/;
const HOLDS_PACKAGES = /(^|\/)node_modules(\/@[^/]+)?$/;
/** Every virtual environment is made with these. */
const SEEDS = ['pip', 'setuptools', 'wheel'];

export function findInstalled(project: Project, output: Output): Installed[] {
  const { layer, root } = output;
  const exists = (path: string): boolean => !!(statIn(root, path) ?? project.stat(path));
  const places = new Map<string, string[]>();
  for (const path of layer.output.keys()) {
    const { kind, activities } = layer.originOf(path);
    const place =
      kind === 'dependency' && activities.length > 0 && dependencyFolderOf(path, exists);
    if (place) places.set(place, [...(places.get(place) ?? []), path]);
  }
  const inProject = [...places].map(([place, paths]): Installed => {
    if (posix.basename(place) === 'node_modules') return readNode(project, root, place, paths);
    if (exists(`${place}/pyvenv.cfg`)) return readVenv(project, root, place, paths);
    return { language: 'other', place, wanted: [], hasNewPackages: true, edited: [] };
  });
  return inProject.filter(({ hasNewPackages, edited }) => hasNewPackages || edited.length > 0);
}

/** With no virtual environment, pip installs into the jail's own home folder. */
export function findInstalledInHome(project: Project): Installed[] {
  const found = readDistributions(`${project.folder}/home`, '.local', () => false);
  return found.hasNewPackages ? [{ ...found, place: undefined, edited: [] }] : [];
}

function readNode(project: Project, root: string, place: string, paths: string[]): Installed {
  const packages = foldersIn(root, place)
    .filter((name) => !name.startsWith('.'))
    .flatMap((name) =>
      name.startsWith('@')
        ? foldersIn(root, `${place}/${name}`).map((it) => `${name}/${it}`)
        : name,
    )
    .flatMap((name) => {
      const own = readPackage(root, `${place}/${name}`);
      const isNew = own && own.version !== readPackage(project.root, `${place}/${name}`)?.version;
      return isNew ? { ...own, name } : [];
    });
  const record = parse(installRecordSchema, readIn(root, `${place}/.package-lock.json`));
  const needed = new Set(
    [...packages, ...Object.values(record?.packages ?? {})].flatMap((it) =>
      Object.keys({ ...it.dependencies, ...it.optionalDependencies, ...it.peerDependencies }),
    ),
  );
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
function readPackage(root: string, folder: string): z.infer<typeof packageSchema> | undefined {
  if (!statIn(root, folder)?.isSymbolicLink()) {
    return parse(packageSchema, readIn(root, `${folder}/package.json`));
  }
  const entry = reach(root, folder, inspectEntry);
  const target = entry?.kind === 'symlink' ? entry.target : '';
  return packageSchema.parse({ version: /@(\d[^/_]*)/.exec(target)?.[1] ?? 'linked' });
}

function readVenv(project: Project, root: string, place: string, paths: string[]): Installed {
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
): Pick<Installed, 'language' | 'wanted' | 'hasNewPackages'> {
  const libraries = ['Lib', ...foldersIn(root, `${prefix}/lib`).map((name) => `lib/${name}`)];
  const records = libraries
    .map((library) => `${prefix}/${library}/site-packages`)
    .flatMap((folder) => foldersIn(root, folder).map((name) => `${folder}/${name}`))
    .filter((path) => path.endsWith('.dist-info') && !isInProject(path));
  const needed = new Set(
    records.flatMap((path) =>
      [...(readIn(root, `${path}/METADATA`) ?? '').matchAll(/^Requires-Dist: ([\w.-]+)/gm)].map(
        ([, name = '']) => pythonName(name),
      ),
    ),
  );
  const packages = records.map((path): Package => {
    const [name = '', version = ''] = posix.basename(path, '.dist-info').split(/-(?=\d[^-]*$)/);
    const isEditable = /"editable": ?true/.test(readIn(root, `${path}/direct_url.json`) ?? '');
    return { name: pythonName(name), version, isEditable };
  });
  const wanted = packages.filter(({ name }) => !needed.has(name) && !SEEDS.includes(name));
  return { language: 'python', wanted, hasNewPackages: packages.length > 0 };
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
