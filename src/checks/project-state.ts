/** Tells whether the project has changed, from one `lstat` of each file that is not ignored. */

import fs from 'node:fs';
import { posix } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { hashOf } from '../draft/blobs.ts';
import { isRecent, signatureOf, waitOutTick } from '../draft/files/signature.ts';
import { listFolder, walk } from '../draft/files/walk.ts';
import { childPath, isGitPath, isWithin } from '../draft/paths.ts';
import type { Project } from '../draft/project.ts';
import { askGit, splitRecords } from '../platform/git.ts';
import { matchesPatterns } from '../platform/secrets/names.ts';
import { BUILT_IN_IGNORES, isRepository } from '../sandbox/index.ts';

export interface ProjectState {
  /** By path. Any write moves a file's ctime, which no program can set back. */
  signatures: ReadonlyMap<string, string>;
  fingerprint: string;
}

/** Ignored files that every install rewrites, and that so stand for the dependencies. */
const INSTALL_RECORDS = [
  '.package-lock.json',
  '.modules.yaml',
  '.yarn-integrity',
  '.yarn-state.yml',
];
const MANIFEST = /(^|\/)(package\.json|pyproject\.toml|setup\.py|requirements\.txt)$/;
/** Between batches of this many files, the event loop runs, so that the terminal responds. */
const BATCH = 2000;

/** `ownPaths` are Hamster's own folders, where the project is broad enough to hold them. */
export async function readProjectState(
  project: Project,
  ownPaths: readonly string[],
): Promise<ProjectState> {
  if (project.isFrozen) return { signatures: new Map(), fingerprint: 'frozen' };
  const isOwnOutput = ownOutputTest();
  const signatures = new Map<string, string>();
  let recent = 0;
  for (const [path, stats] of await statFiles(project)) {
    if (isOwnOutput(stats) || ownPaths.some((own) => isWithin(path, own))) continue;
    signatures.set(path, signatureOf(stats));
    if (isRecent(stats.ctimeMs)) recent = Math.max(recent, stats.ctimeMs);
  }
  // A second write within the clock's tick would leave no trace, so checks start only after it.
  await waitOutTick(recent);

  const lines = [...signatures].map(([path, signature]) => `${path}\0${signature}`);
  return { signatures, fingerprint: hashOf(Buffer.from(lines.sort().join('\0'))) };
}

/** The project's files that are not ignored, those of nested repositories among them. */
export async function listProjectFiles(project: Project, folder = ''): Promise<string[]> {
  const paths = await listFiles(project, folder);
  const isNested = (path: string): boolean => !/\.\w+$/.test(path) && isRepository(project, path);
  const nested = await Promise.all(
    paths.filter(isNested).map((it) => listProjectFiles(project, it)),
  );
  return [...paths, ...nested.flat()];
}

export function pathsThatMoved(before: ProjectState, after: ProjectState): string[] {
  const paths = new Set([...before.signatures.keys(), ...after.signatures.keys()]);
  return [...paths].filter((path) => before.signatures.get(path) !== after.signatures.get(path));
}

async function statFiles(project: Project): Promise<Map<string, fs.Stats>> {
  const paths = await listFiles(project, '');
  const packages = paths.filter((path) => MANIFEST.test(path)).map((path) => posix.dirname(path));
  for (const folder of new Set(['.', ...packages])) paths.push(...installRecords(project, folder));

  const found = new Map<string, fs.Stats>();
  // The list grows as it is read: git names a submodule or a nested repository as one entry.
  for (const [index, path] of paths.entries()) {
    if (index % BATCH === BATCH - 1) await nextTurn();
    const stats = statIfAllowed(project.fileOf(path));
    if (stats?.isDirectory() && !path.endsWith('/site-packages')) {
      for (const inside of await listFiles(project, path)) paths.push(inside);
    } else if (stats) {
      found.set(path, stats);
    }
  }
  return found;
}

async function listFiles(project: Project, folder: string): Promise<string[]> {
  if (isRepository(project, folder)) {
    const args = ['ls-files', '-z', '--cached', '--others', '--exclude-standard'];
    const names = splitRecords(await askGit(project.fileOf(folder), args));
    return names.map((name) => childPath(folder, name.replace(/\/$/, '')));
  }
  const files: string[] = [];
  walk(project.root, folder, (path, item) => {
    const isFolder = item.isDirectory();
    const isSkipped =
      isGitPath(path) || matchesPatterns(isFolder ? `${path}/` : path, BUILT_IN_IGNORES);
    if (!isSkipped && !isFolder) files.push(path);
    return !isSkipped;
  });
  return files;
}

function installRecords({ root }: Project, folder: string): string[] {
  const sitePackages = ['.venv', 'venv'].flatMap((venv) => {
    const versions = listFolder(root, `${folder}/${venv}/lib`).map(({ name }) => `lib/${name}`);
    return ['Lib', ...versions].map((library) => `${venv}/${library}/site-packages`);
  });
  const records = INSTALL_RECORDS.map((name) => `node_modules/${name}`);
  return [...records, ...sitePackages].map((path) => posix.join(folder, path));
}

/** With `hamster run > log.txt`, the project would otherwise count as changed by every line. */
function ownOutputTest(): (stats: fs.Stats) => boolean {
  const outputs = [1, 2].map((descriptor) => fs.fstatSync(descriptor));
  return ({ dev, ino }) =>
    outputs.some((own) => own.isFile() && own.dev === dev && own.ino === ino);
}

/** What this user cannot reach, no check can read. */
function statIfAllowed(file: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(file, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}
