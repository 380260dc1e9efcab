/**
 * Decides which of the paths that commands write are ignored output, and what kind of output each
 * is.
 */

import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, posix } from 'node:path';
import { contentOf } from '../draft/diff/file-diff.ts';
import type { Changes } from '../draft/entry.ts';
import { childPath, isGitPath, parentsOf } from '../draft/paths.ts';
import type { Project } from '../draft/project.ts';
import { askGit } from '../platform/git.ts';
import { removeTree } from '../platform/remove-tree.ts';
import { matchesPatterns } from '../platform/secrets/names.ts';
import { groupByRepository, listTracked } from './repository.ts';

/**
 * Folders that are always ignored unless git tracks them. A virtual environment is treated in the
 * same way.
 */
const CACHES = [
  'node_modules/',
  '.pnpm-store/',
  '__pycache__/',
  '.pytest_cache/',
  '.mypy_cache/',
  '.ruff_cache/',
];

/** The rules that replace `.gitignore` in a project outside git, in the same syntax. */
export const BUILT_IN_IGNORES: readonly string[] = [
  ...CACHES,
  '.venv/',
  'venv/',
  '.tox/',
  '*.egg-info/',
  '*.pyc',
  '.coverage',
  'coverage/',
  'dist/',
  'build/',
  'target/',
  '.gradle/',
  '.next/',
  '.nuxt/',
  '.svelte-kit/',
  '.turbo/',
  '.cache/',
  '.DS_Store',
];

/** The built-in rules as pathspecs, which make `git grep` skip those paths. */
export function builtInExcludes(): string[] {
  return BUILT_IN_IGNORES.map((name) => `:(exclude,glob)**/${name.replace(/\/$/, '/**')}`);
}

const DEPENDENCY_FOLDER = /^(node_modules|bower_components|\.venv|venv|site-packages|\.pnp\..*)$/;
const CACHE_NAME =
  /^(__pycache__|coverage|htmlcov|\.(pytest|mypy|ruff)_cache|\.(pnpm-store|cache|parcel-cache|turbo|gradle|next|nuxt|svelte-kit|angular|tox|nox|hypothesis|nyc_output|coverage|eslintcache|DS_Store)|.*\.(pyc|tsbuildinfo|egg-info))$/;
/** In `node_modules`, any other name that begins with a dot is some tool's cache. */
const PART_OF_INSTALL = /^([^.]|\.(pnpm|bun|bin|prisma|package-lock\.json|modules\.yaml|yarn-.*)$)/;

export const OUTPUT_KINDS = [
  /** Under a `.git`. */
  'git',
  /** Installed packages. They are never applied: the project gets an install of its own. */
  'dependency',
  /** What a tool keeps to save itself time, and makes again when it is gone. */
  'cache',
  /** What a command put in the place of a hidden secret file. */
  'secret',
  /** Any other ignored file. It may be somebody's work, so it is named, and can be picked. */
  'file',
] as const;

export type OutputKind = (typeof OUTPUT_KINDS)[number];

/** Whether the project, or the view of it, has a file at this path. */
export type Exists = (path: string) => boolean;

export function isDependency(path: string): boolean {
  return /(^|\/)(node_modules|site-packages)\//.test(path);
}

/** The kind of the ignored file or folder at `path`. */
export function kindOfOutput(path: string, exists: Exists): OutputKind {
  if (isGitPath(path)) return 'git';
  const names = path.split('/');
  const isToolCache = (name: string, index: number): boolean =>
    names[index - 1] === 'node_modules' && !PART_OF_INSTALL.test(name);
  if (names.includes('__pycache__') || names.some(isToolCache)) return 'cache';
  const folder = dependencyFolderOf(path, exists);
  const outside = folder === undefined ? names : folder.split('/');
  if (outside.some((name) => CACHE_NAME.test(name))) return 'cache';
  if (folder !== undefined) return 'dependency';
  const isBuildCache = (level: string): boolean =>
    posix.basename(level) === 'target' &&
    ['Cargo.toml', 'pom.xml'].some((name) => exists(posix.join(level, '..', name)));
  return [...parentsOf(path), path].some(isBuildCache) ? 'cache' : 'file';
}

/** The outermost folder of installed packages that `path` is, or lies in. */
export function dependencyFolderOf(path: string, exists: Exists): string | undefined {
  return [...parentsOf(path), path].find(
    (level) =>
      DEPENDENCY_FOLDER.test(posix.basename(level)) ||
      /(^|\/)\.yarn\/(cache|unplugged|install-state\.gz)$|(^|\/)vendor\/bundle$/.test(level) ||
      (posix.basename(level) === 'vendor' && exists(posix.join(level, '../composer.json'))) ||
      exists(`${level}/pyvenv.cfg`),
  );
}

export interface IgnoreOptions {
  /** By default, only the project is looked at. */
  exists?: Exists;
  /** The draft's changes. With them, a path is ignored only if its `.gitignore` files agree. */
  changes?: Changes;
}

/**
 * Maps each ignored path to the top of what is ignored around it: itself, or a folder such as
 * `node_modules/`. Whatever is under a `.git` counts too. A tracked file never does, and outside
 * git neither does a file that the project has, unless it is a dependency's or a cache's.
 */
export async function findIgnored(
  project: Project,
  paths: readonly string[],
  { changes, ...options }: IgnoreOptions = {},
): Promise<Map<string, string>> {
  const exists = remembered(options.exists ?? ((path) => project.stat(path) !== undefined));
  const ignored = new Map<string, string>();
  for (const path of paths.filter(isGitPath)) {
    ignored.set(path, levelsOf(path).find(isGitPath) ?? path);
  }

  const others = paths.filter((path) => !ignored.has(path));
  for (const [repository, group] of groupByRepository(project, others)) {
    const isIgnored = remembered(
      repository === undefined
        ? rulesOutsideGit(project, exists)
        : await rulesOfRepository({ project, repository, exists, changes }, group),
    );
    for (const path of group) {
      const top = levelsOf(path).find(isIgnored);
      if (top) ignored.set(childPath(repository ?? '', path), childPath(repository ?? '', top));
    }
  }
  return ignored;
}

export function isIgnoreFile(path: string): boolean {
  return posix.basename(path) === '.gitignore';
}

/** Whether a file, or a folder given with its slash, is ignored with all that is in it. */
type IgnoreRules = (level: string) => boolean;

function rulesOutsideGit(project: Project, exists: Exists): IgnoreRules {
  return (level) => {
    if (isCache(level, exists)) return true;
    if (!matchesPatterns(level, BUILT_IN_IGNORES)) return false;
    const path = level.replace(/\/$/, '');
    return !project.stat(path) || kindOfOutput(path, exists) !== 'file';
  };
}

interface IgnoreQuery {
  project: Project;
  repository: string;
  exists: Exists;
  changes: Changes | undefined;
}

async function rulesOfRepository(question: IgnoreQuery, paths: string[]): Promise<IgnoreRules> {
  const { project, repository, exists, changes } = question;
  const folder = project.fileOf(repository);
  const isInCache = remembered((level) => isCache(childPath(repository, level), exists));
  // `git check-ignore` fails as a whole if one of its paths leads through a link.
  const isAskable = (level: string): boolean =>
    !levelsOf(level).some(isInCache) && !project.blockingParent(childPath(repository, level));
  const levels = [...new Set(paths.flatMap(levelsOf))].filter(isAskable);
  const answers = [await matchRules(folder, levels)];
  if (changes) answers.push(await matchDraftRules({ ...question, changes }, levels));

  const isMatched = remembered(
    (level) =>
      levelsOf(level).some(isInCache) ||
      answers.every((matched) => levelsOf(level).some((above) => matched.has(above))),
  );
  const tops = new Set(paths.flatMap((path) => levelsOf(path).find(isMatched) ?? []));
  const holdsTracked = new Set((await listTracked(folder, [...tops])).flatMap(levelsOf));
  return (level) => isMatched(level) && !holdsTracked.has(level);
}

function isCache(level: string, exists: Exists): boolean {
  return matchesPatterns(level, CACHES) || (level.endsWith('/') && exists(`${level}pyvenv.cfg`));
}

/** Asks the real repository, with a working tree that holds only the draft's `.gitignore` files. */
async function matchDraftRules(
  { project, repository, changes }: IgnoreQuery & { changes: Changes },
  levels: string[],
): Promise<Set<string>> {
  const tree = fs.mkdtempSync(join(tmpdir(), 'hamster-rules-'));
  try {
    for (const folder of new Set(['', ...levels.filter((level) => level.endsWith('/'))])) {
      const path = childPath(repository, `${folder}.gitignore`);
      const entry = changes.get(path)?.current ?? project.capture(path);
      if (entry.kind !== 'file') continue;
      const file = join(tree, folder, '.gitignore');
      fs.mkdirSync(dirname(file), { recursive: true });
      fs.writeFileSync(file, contentOf(project.blobs, entry));
    }
    const found = await askGit(project.fileOf(repository), ['rev-parse', '--absolute-git-dir']);
    const env = { GIT_DIR: found.toString().replace(/\n$/, ''), GIT_WORK_TREE: tree };
    return await matchRules(tree, levels, env);
  } finally {
    removeTree(tree);
  }
}

async function matchRules(
  folder: string,
  levels: string[],
  env: NodeJS.ProcessEnv = {},
): Promise<Set<string>> {
  const matched = new Set<string>();
  if (levels.length === 0) return matched;
  // The `./` keeps a name that starts with a colon from being read as a pathspec's magic.
  const input = levels.map((level) => `./${level}\0`).join('');
  const args = ['check-ignore', '--no-index', '--verbose', '-z', '--stdin'];
  const fields = (await askGit(folder, args, { input, env, answers: [1] })).toString().split('\0');
  for (let index = 0; index + 3 < fields.length; index += 4) {
    const pattern = fields[index + 2] ?? '';
    const level = (fields[index + 3] ?? '').slice('./'.length);
    // Git matches `logs/*` against `logs/` itself, though a later rule may keep files in it.
    const isAboutContents = level.endsWith('/') && /(^|\/)\*+$/.test(pattern);
    if (!pattern.startsWith('!') && !isAboutContents) matched.add(level);
  }
  return matched;
}

/** `a/b/c` gives `a/`, `a/b/` and `a/b/c`. */
function levelsOf(path: string): string[] {
  return [...parentsOf(path).map((parent) => `${parent}/`), path];
}

function remembered(test: (path: string) => boolean): (path: string) => boolean {
  const answers = new Map<string, boolean>();
  return (path) => {
    const answer = answers.get(path) ?? test(path);
    answers.set(path, answer);
    return answer;
  };
}
