/** Other ways to run a project's tests: only some of them, or with coverage. */

import { posix } from 'node:path';
import * as z from 'zod';
import type { Check, Tree } from '../../checks/check.ts';
import { childPath, isWithin } from '../../draft/paths.ts';
import { parseJson } from '../../platform/parse-json.ts';
import { quoteWord } from '../../platform/shell-words.ts';
import { languageOf } from './dependents.ts';

interface TestRunner {
  /** Matches only a script that names no files itself, so that arguments can be added to it. */
  script: RegExp;
  language: string;
  /** What comes before a list of test files. Undefined if it takes none. */
  beforeFiles: string[] | undefined;
  /** Makes it print its coverage, since what a check writes to files is dropped. */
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
  // Go's cache already passes over the packages that a change cannot reach.
  { script: /^go test \.\/\.\.\.$/, language: '.go', beforeFiles: undefined, coverage: ['-cover'] },
];

/** A longer command may be more than a shell takes. */
const MOST_NAMED = 60;
const SMOKE_SCRIPTS = ['test:smoke', 'smoke'];
const manifestSchema = z.object({ scripts: z.record(z.string(), z.unknown()) });

/** Those of `tests` that this check can be narrowed to. With none, it must run whole. */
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

export function withCoverage(check: Check): Check | undefined {
  const runner = runnerOf(check);
  return runner && withArguments(check, runner.coverage);
}

/** The package's own smoke tests, if it has a script for them. */
export function smokeScriptOf(check: Check, tree: Tree): Check | undefined {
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
