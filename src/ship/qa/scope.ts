/** What each mode makes of a set of changed files. */

import { TEST_PATH } from '../../checks/weakened-tests.ts';
import { type ImportGraph, isProductCode, isTestFile, languageOf } from './dependents.ts';

export interface Scope {
  /** The files that the changes reach through imports. Only `regression` follows them all. */
  dependents: string[];
  /** The tests that speak for the changes. Undefined if only whole suites can. */
  tests: string[] | undefined;
  /** Changed code that no test imports, however indirectly. */
  untested: string[];
}

/** Past this many changed files, tracing each costs more than the suites do. */
const MOST_TRACED = 200;
const PROSE = /\.(md|rst|adoc)$/i;
/** Languages whose tests import what they test. Rust's sit inside it, and a shell script's run it. */
const TRACEABLE = ['.js', '.py', '.go'];

export function findScope(
  changed: readonly string[],
  present: ReadonlySet<string>,
  graph: ImportGraph,
  isDeep: boolean,
): Scope | undefined {
  const code = changed.filter((path) => !PROSE.test(path));
  if (code.length > MOST_TRACED) return undefined;

  const dependents = isDeep ? [...graph.dependentsOf(code)] : [];
  const nearest = new Map(code.map((path) => [path, nearestTests(path, graph)]));
  const lacking = code.filter((path) => nearest.get(path)?.length === 0);
  const tests = [...[...nearest.values()].flat(), ...dependents.filter(isTestFile)];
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

/** The file itself, or the tests that import it, or else all that reach it. */
function nearestTests(path: string, graph: ImportGraph): string[] {
  if (isTestFile(path)) return [path];
  const direct = graph.importersOf(path).filter(isTestFile);
  return direct.length > 0 ? direct : [...graph.dependentsOf([path])].filter(isTestFile);
}

/** A test may also be known only by its folder, as in `test/parser.js`. */
function isReachedByTests(path: string, graph: ImportGraph): boolean {
  return [...graph.dependentsOf([path])].some((dependent) => TEST_PATH.test(dependent));
}
