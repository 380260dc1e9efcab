/** Which files and tests a set of changed files can reach. */

import { TEST_PATH } from '../../checks/weakened-tests.ts';
import type { ImportGraph } from './dependents.ts';
import { isProductCode, isTestFile, languageOf } from './dependents.ts';

export interface Scope {
  /** The files that the changes reach through imports. */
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
): Scope | undefined {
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
