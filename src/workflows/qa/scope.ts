/** Which files and tests a set of changed files can reach. */

import { posix } from 'node:path';
import type { ProjectTree } from '../../checks/check.ts';
import { SOURCE_FILE, TEST_PATH } from '../../checks/weakened-tests.ts';
import { type Codebase, findImporters, outlineOf } from '../../lsp/importers.ts';

export interface ChangeScope {
  /** The files that the changes reach through imports. */
  dependents: string[];
  /** The tests that cover the changes. Undefined if whole suites must run. */
  tests: string[] | undefined;
  /** Changed code that no test imports, however indirectly. */
  untested: string[];
}

/** With more changed files than this, tracing each takes longer than running the suites. */
const MOST_TRACED = 200;
const PROSE = /\.(md|rst|adoc)$/i;
/**
 * Languages whose tests import what they test. Rust's tests are inside the code, and a shell
 * script's tests run it.
 */
const TRACEABLE = ['.js', '.py', '.go'];

export function findScope(
  changed: readonly string[],
  present: ReadonlySet<string>,
  graph: ImportGraph,
): ChangeScope | undefined {
  const code = changed.filter((path) => !PROSE.test(path));
  if (code.length > MOST_TRACED) return undefined;

  const dependents = [...graph.dependentsOf(code)];
  const lacking = code.filter((path) => ![path, ...graph.dependentsOf([path])].some(isTestFile));
  const starters = graph.filesThatStartPrograms();
  const tests = [...code, ...dependents, ...starters, ...graph.dependentsOf(starters)].filter(
    isTestFile,
  );
  // A manifest, a fixture or a file that no test imports may matter to any test.
  const isTraced = lacking.length === 0 && !code.some((path) => path.endsWith('conftest.py'));
  return {
    dependents,
    tests: isTraced ? [...new Set(tests)].filter((path) => present.has(path)).sort() : undefined,
    untested: lacking.filter(
      (path) => present.has(path) && canBeTraced(path) && !isReachedByTests(path, graph),
    ),
  };
}

function canBeTraced(path: string): boolean {
  return isProductCode(path) && TRACEABLE.includes(languageOf(path));
}

/** A test may also be known only by its folder, as in `test/parser.js`. */
function isReachedByTests(path: string, graph: ImportGraph): boolean {
  return [...graph.dependentsOf([path])].some((dependent) => TEST_PATH.test(dependent));
}

/**
 * Matches the names that test runners look for, and not the fixtures and support files beside them.
 */
const TEST_FILE = /[._-](test|spec)\.\w+$|(^|\/)test[_-][^/]*\.(py|[cm]?js)$|Tests?\.\w+$/;
const NOT_PRODUCT = /\.d\.[cm]?ts$|[.-]config\.\w+$|(^|\/)(\.|(setup|__init__)\.py$)/;

const STARTS_PROGRAMS =
  /\b(child_process|execa|subprocess|pexpect|pytester|os\.system|Bun\.spawn)\b/;

export function isTestFile(path: string): boolean {
  return SOURCE_FILE.test(path) && TEST_FILE.test(path);
}

/** Code that one would expect a test to run. */
export function isProductCode(path: string): boolean {
  return SOURCE_FILE.test(path) && !TEST_PATH.test(path) && !NOT_PRODUCT.test(path);
}

/** The language of a file, as an extension. A file can only import files of its own language. */
export function languageOf(path: string): string {
  return posix.extname(path).replace(/^\.([cm]?[jt]sx?|vue|svelte)$/, '.js');
}

/** Finds the files that import a file. It matches text, and errs towards finding too many. */
export class ImportGraph {
  private readonly files: readonly string[];
  private readonly tree: ProjectTree;
  private readonly codebases = new Map<string, Codebase>();
  private readonly importers = new Map<string, string[]>();

  constructor(files: readonly string[], tree: ProjectTree) {
    this.files = files;
    this.tree = tree;
  }

  importersOf(path: string): string[] {
    if (!SOURCE_FILE.test(path) && languageOf(path) !== '.js') return [];
    let found = this.importers.get(path);
    if (!found) {
      const codebase = this.codebaseOf(languageOf(path));
      found = findImporters([{ path, before: '', after: codebase.read(path) }], codebase);
      this.importers.set(path, found);
    }
    return found;
  }

  /** The importers of `paths`, and theirs in turn, the nearest first. */
  *dependentsOf(paths: readonly string[]): Generator<string> {
    const reached = new Set(paths);
    for (const path of reached) {
      for (const importer of this.importersOf(path)) {
        if (!reached.has(importer)) yield importer;
        reached.add(importer);
      }
    }
  }

  /** Tests and their helpers that can reach any code with no import, by running it as a program. */
  filesThatStartPrograms(): string[] {
    return this.files
      .filter((path) => isTestFile(path) || (SOURCE_FILE.test(path) && TEST_PATH.test(path)))
      .filter((path) => STARTS_PROGRAMS.test(this.tree.read(path) ?? ''));
  }

  private codebaseOf(language: string): Codebase {
    let codebase = this.codebases.get(language);
    if (!codebase) {
      const read = (path: string): string => this.tree.read(path) ?? '';
      const paths = this.files.filter((path) => languageOf(path) === language);
      const outlines = new Map(paths.map((path) => [path, outlineOf(read(path))]));
      codebase = { outlines, read, hasFolderModules: language === '.go' };
      this.codebases.set(language, codebase);
    }
    return codebase;
  }
}
