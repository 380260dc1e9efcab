/**
 * Decides what one QA run will do: its mode, its checks, and whether a test command is narrowed to
 * some files or extended to print coverage.
 */

import { posix } from 'node:path';
import * as z from 'zod';
import { candidateOf } from '../../checks/candidate.ts';
import type { Check, ProjectTree } from '../../checks/check.ts';
import { discoverChecks } from '../../checks/discover.ts';
import type { CheckRun } from '../../checks/run-check.ts';
import { treeOf } from '../../checks/tree.ts';
import { childPath, isWithin, parentsOf } from '../../draft/paths.ts';
import { UsageError } from '../../platform/errors.ts';
import { parseJson } from '../../platform/parse-json.ts';
import { quoteWord } from '../../platform/shell-words.ts';
import { findPackageRoots } from '../../sandbox/index.ts';
import { listFiles } from '../../tools/files/search.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { findDefaultBranch } from '../repository.ts';
import { type ChangeSubject, findSubject, type SubjectChoice } from '../subject.ts';
import type { QaMode } from './modes.ts';
import { type ChangeScope, findScope, ImportGraph, isTestFile, languageOf } from './scope.ts';

/**
 * `diff` and `regression` are about a change. The others take the project as the draft shows it.
 */
export type QaTarget =
  | { mode: 'diff' | 'regression'; subject: ChangeSubject }
  | { mode: 'full' | 'quick'; subject?: undefined };

/**
 * The default mode is `diff` for a draft with pending changes or on a feature branch, and otherwise
 * `full`.
 */
export async function findTarget(
  workspace: Workspace,
  given: QaMode | undefined,
  choice: SubjectChoice,
): Promise<QaTarget> {
  const namesBranch = choice.branch || choice.base !== undefined;
  const mode = given ?? (namesBranch || (await hasChange(workspace)) ? 'diff' : 'full');
  if (mode === 'diff' || mode === 'regression') {
    const subject = await findSubject(workspace, choice);
    return given || namesBranch || subject.diffs.length > 0 ? { mode, subject } : { mode: 'full' };
  }
  if (choice.base === undefined) return { mode };
  const hint = 'Leave it out, or use diff or regression.';
  throw new UsageError(`${mode} compares with nothing, so it takes no --base.`, hint);
}

async function hasChange({ draft }: Workspace): Promise<boolean> {
  const { project, changes } = draft;
  if (changes.size > 0) return true;
  const main = await findDefaultBranch(project.root);
  return main !== undefined && main.name !== project.branch();
}

export interface QaStep {
  /** The project's own command. */
  plain: Check;
  /** The command to run: the same one, or a variant of it. */
  check: Check;
  /** The test files that it was narrowed to. */
  tests?: string[];
}

export interface StepRun {
  step: QaStep;
  run: CheckRun;
}

export interface QaPlan {
  steps: QaStep[];
  scope: ChangeScope | undefined;
  /** All files that the draft shows, except ignored ones. */
  files: ReadonlySet<string>;
}

export async function planQa(
  workspace: Workspace,
  mode: QaMode,
  changed: readonly string[],
  signal: AbortSignal,
): Promise<QaPlan> {
  const { draft, sandbox, setup } = workspace;
  const paths = await listFiles(workspace, { signal });
  const files = new Set(paths);
  const after = treeOf(draft.project, candidateOf(draft).changes, await sandbox.ignoredOutput());
  const scope =
    mode === 'full' || mode === 'quick'
      ? undefined
      : findScope(changed, files, new ImportGraph(paths, after));

  const coversAll = mode === 'full' || (mode !== 'quick' && !scope);
  const reached = coversAll ? await filesOfPackages(workspace, paths) : (scope?.dependents ?? []);
  const checks = discoverChecks({
    before: treeOf(draft.project, new Map()),
    after,
    changed: [...changed, ...reached],
    startFolder: setup.startFolder,
    commands: setup.settings.checks.commands,
  });

  const stepOf = (plain: Check): QaStep => {
    if (plain.kind !== 'test') return { plain, check: plain };
    if (mode === 'full') return { plain, check: withCoverage(plain) ?? plain };
    return mode === 'quick' ? smokeStep(plain, paths, after) : narrowed(plain, scope?.tests ?? []);
  };
  return { steps: checks.map(stepOf), scope, files };
}

function narrowed(plain: Check, candidates: readonly string[]): QaStep {
  const tests = testsFor(plain, candidates);
  return tests.length > 0
    ? { plain, check: withTests(plain, tests), tests }
    : { plain, check: plain };
}

function smokeStep(plain: Check, paths: readonly string[], tree: ProjectTree): QaStep {
  const check = smokeScriptOf(plain, tree);
  if (check) return { plain, check };
  return narrowed(
    plain,
    paths.filter((path) => /smoke/i.test(path) && isTestFile(path)),
  );
}

/**
 * The files directly in the root, in its folders and in a workspace's members. A manifest that lies
 * deeper is usually a test's fixture.
 */
async function filesOfPackages({ setup }: Workspace, paths: readonly string[]): Promise<string[]> {
  const roots = new Set(await findPackageRoots(setup.project.root, setup.startFolder));
  return paths.filter((path) => {
    const parents = parentsOf(path);
    return parents.length <= 1 || roots.has(parents.at(-1) ?? '');
  });
}

/** How to make one test runner run only some tests, or print coverage. */
interface TestRunner {
  /** Matches only a script that names no files itself, so that arguments can be added to it. */
  script: RegExp;
  language: string;
  /** What comes before a list of test files. Undefined if it takes none. */
  beforeFiles: string[] | undefined;
  /** Arguments that make it print its coverage, since what a check writes to files is dropped. */
  coverage: string[];
}

const withOnlyFlags = (program: string): RegExp => new RegExp(`^${program}( --[\\w.-]+(=\\S+)?)*$`);
const toOutput = (reporter: string): string[] => [
  `--test-reporter=${reporter}`,
  '--test-reporter-destination=stdout',
];

const RUNNERS: TestRunner[] = [
  {
    script: withOnlyFlags('vitest( run)?'),
    language: '.js',
    beforeFiles: [],
    coverage: ['--coverage.enabled', '--coverage.reporter=text-lcov', '--coverage.reportOnFailure'],
  },
  {
    script: withOnlyFlags('jest'),
    language: '.js',
    beforeFiles: ['--runTestsByPath'],
    coverage: ['--coverage', '--coverageReporters=text-lcov'],
  },
  {
    script: withOnlyFlags('node( --[\\w-]+(=\\S+)?)* --test'),
    language: '.js',
    beforeFiles: [],
    coverage: ['--experimental-test-coverage', ...toOutput('tap'), ...toOutput('lcov')],
  },
  {
    script: / -m pytest -q -rfE$/,
    language: '.py',
    beforeFiles: [],
    coverage: ['--cov=.', '--cov-report=term'],
  },
  // Go needs no list of files, since its cache skips the packages that a change cannot reach.
  { script: /^go test \.\/\.\.\.$/, language: '.go', beforeFiles: undefined, coverage: ['-cover'] },
];

/** A command that names more files may be too long for a shell. */
const MOST_NAMED = 60;
const SMOKE_SCRIPTS = ['test:smoke', 'smoke'];
const manifestSchema = z.object({ scripts: z.record(z.string(), z.unknown()) });

/**
 * The tests among `tests` that this check can be narrowed to. If there are none, it must run in
 * full.
 */
export function testsFor(check: Check, tests: readonly string[]): string[] {
  const runner = runnerOf(check);
  if (!runner?.beforeFiles) return [];
  const own = tests.filter(
    (path) => isWithin(path, check.folder) && languageOf(path) === runner.language,
  );
  // Shells quote in different ways, and a runner would take `-x.test.js` for an option.
  const isPlain = (path: string): boolean => quoteWord(path) === path && !/(^|\/)-/.test(path);
  return own.length <= MOST_NAMED && own.every(isPlain) ? own : [];
}

export function withTests(check: Check, tests: readonly string[]): Check {
  const names = tests.map((path) => posix.relative(`/${check.folder}`, `/${path}`));
  return withArguments(check, [...(runnerOf(check)?.beforeFiles ?? []), ...names]);
}

function withCoverage(check: Check): Check | undefined {
  const runner = runnerOf(check);
  return runner && withArguments(check, runner.coverage);
}

/** The package's own smoke tests, if it has a script for them. */
export function smokeScriptOf(check: Check, tree: ProjectTree): Check | undefined {
  const manager = managerOf(check);
  const manifest = parseJson(tree.read(childPath(check.folder, 'package.json')) ?? '');
  const scripts = manifestSchema.safeParse(manifest).data?.scripts ?? {};
  const name = SMOKE_SCRIPTS.find((candidate) => scripts[candidate]);
  return manager && name ? { ...check, command: `${manager} run ${name}` } : undefined;
}

function runnerOf(check: Check): TestRunner | undefined {
  const script = managerOf(check) ? check.definition.trim() : check.command;
  return check.kind === 'test' ? RUNNERS.find((runner) => runner.script.test(script)) : undefined;
}

function managerOf({ command }: Check): string | undefined {
  return /^(npm|pnpm|yarn|bun) /.exec(command)?.[1];
}

function withArguments(check: Check, args: string[]): Check {
  const separator = managerOf(check) === 'npm' ? ['--'] : [];
  return { ...check, command: [check.command, ...separator, ...args].join(' ') };
}
