import { describe, expect, it } from 'vitest';
import type { Check } from '../../../src/checks/check.ts';
import { compareFailures } from '../../../src/checks/failures.ts';
import { readCoverage } from '../../../src/workflows/qa/coverage.ts';
import { issuesOf } from '../../../src/workflows/qa/issues.ts';
import { smokeScriptOf, testsFor, withTests } from '../../../src/workflows/qa/plan.ts';

const npmTest = (definition: string, more = {}): Check => ({
  kind: 'test',
  folder: 'web',
  command: 'npm test',
  definition,
  ...more,
});

describe('a failure', () => {
  function issuesIn(text: string) {
    const run = { code: 1, text };
    const result = {
      check: 'npm test',
      seconds: 1,
      status: 'failed' as const,
      code: 1,
      output: text,
      ...compareFailures(run, undefined),
    };
    const files = new Set(['web/a.test.js', 'a.test.js']);
    return issuesOf({ check: npmTest(''), result, text, wasCompared: false }, files);
  }

  it.each([
    ['functional', ' FAIL  a.test.js > adds\nAssertionError: expected 1 to be 2'],
    ['functional', ' FAIL  a.test.js > is perfect\nTypeError: x is undefined'],
    ['functional', 'FAIL src/a.test.js (5.1 s)\n  ● adds\n'],
    ['functional', '--- FAIL: TestA (0.00s)\nFAIL\nFAIL\tshop/a\t0.002s'],
    ['performance', ' FAIL  a.test.js > adds\nError: Test timed out in 5000ms.'],
    ['integration', ' FAIL  e2e/login.test.js > works\nAssertionError'],
    ['integration', "FAILED t/test_a.py::test_a - ModuleNotFoundError: No module named 'x'"],
    ['integration', 'Error: connect ECONNREFUSED\nNode.js v20.20.0'],
    ['type-safety', "a.ts(1,2): error TS2322: Type 'string' is not a number."],
    ['type-safety', 'error[E0308]: mismatched types'],
  ])('is %s for %j', (name, text) => {
    expect(issuesIn(text).map((issue) => issue.class)).toEqual([name]);
  });

  it.each([
    'a.test.js:1\nthrow new Error("No");\n^\n\nError: No\n    at a.test.js:1:7\nNode.js v20.20.0',
    'panic: index out of range',
    '⎯⎯⎯ Unhandled Rejection ⎯⎯⎯\nError: No',
    'Segmentation fault',
  ])('is a crash for %j', (text) => {
    expect(issuesIn(text)).toMatchObject([
      { description: expect.stringMatching(/^npm test crashed: ./) },
    ]);
  });

  it("is not classed by its neighbour's error, and names a file of its own package", () => {
    const text =
      "not ok 1 - adds\n  location: 'a.test.js:1'\nnot ok 2 - adds twice\n  error: 'timed out after 5ms'";
    expect(issuesIn(text)).toMatchObject([
      { class: 'functional', path: 'web/a.test.js' },
      { class: 'performance', path: null },
    ]);
  });
});

it('reads the coverage that runners print', () => {
  const output = [
    'TN:\r\nSF:src/a.js\r\nLH:2\r\nLF:3\r\nend_of_record\r\nSF:src/types.ts\nLF:0\nLH:0\nend_of_record',
    'shop/cart.py      10      4    60%\nTOTAL      10      4    60%',
    'ok  \tshop/a\t0.002s\tcoverage: 66.7% of statements\n\tshop/b\t\tcoverage: 0.0% of statements',
    'FAIL\ncoverage: 80.0% of statements\nFAIL\tshop/c\t0.003s',
  ];
  expect(readCoverage(output.join('\n')).map(Object.values)).toEqual([
    ['src/a.js', 66],
    ['src/types.ts', 100],
    ['shop/cart.py', 60],
    ['shop/a', 66],
    ['shop/b', 0],
    ['shop/c', 80],
  ]);
});

describe('a test command', () => {
  const TESTS = ['web/a.test.js', 'web/test_b.py', 'api/c.test.js'];
  const narrowed = (check: Check) => withTests(check, testsFor(check, TESTS)).command;

  it("is narrowed to its own package's tests", () => {
    expect(narrowed(npmTest('jest --ci'))).toBe('npm test -- --runTestsByPath a.test.js');
    expect(narrowed(npmTest('vitest run', { command: 'pnpm test' }))).toBe('pnpm test a.test.js');
  });

  it.each(['mocha', 'vitest run src', 'tsc && jest', 'npm run build\njest'])(
    'runs whole if it is %j',
    (script) => {
      expect(testsFor(npmTest(script), TESTS)).toEqual([]);
    },
  );

  it.each(['web/$(x).test.js', 'web/a b.test.js', 'web/--x.test.js'])(
    'is never handed %j',
    (path) => {
      expect(testsFor(npmTest('jest'), [...TESTS, path])).toEqual([]);
    },
  );

  it('gives way to a smoke script', () => {
    const tree = { read: () => '{"scripts": {"smoke": "node s.js"}}', list: () => [] };
    expect(smokeScriptOf(npmTest('mocha'), tree)?.command).toBe('npm run smoke');
  });
});
