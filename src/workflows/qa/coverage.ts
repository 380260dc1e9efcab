/** Reads the coverage that a test runner printed, and finds the code that no test runs. */

import { stripVTControlCharacters } from 'node:util';
import { lineOf } from '../../checks/check.ts';
import { findWeakenedTests, TEST_PATH } from '../../checks/weakened-tests.ts';
import type { FileDiff } from '../../draft/diff/file-diff.ts';
import { isWithin } from '../../draft/paths.ts';
import { FLAG_TEXT } from '../../workspace/flags.ts';
import { coverageGap, type QaIssue, toProjectFile } from './issues.ts';
import type { StepRun } from './plan.ts';
import { isProductCode, languageOf } from './scope.ts';

export interface FileCoverage {
  /** The path as the runner printed it. For Go, it is a package. */
  path: string;
  /** The share of its lines or statements that ran. */
  percent: number;
}

const LCOV_LINE = /^(?:(?:TN|SF|FN|FNF|FNH|FNDA|DA|LF|LH|BRDA|BRF|BRH):.*|end_of_record)\r?\n?/gm;
const PYTEST_ROW = /^(\S.*?\.py)(?: +\d+){2,4} +([\d.]+)%/;
const GO_PACKAGE = /^(?:ok +)?\t(\S+)\t.*coverage: ([\d.]+)% of statements/;
/** A package whose tests fail has its figure on the line before its name. */
const GO_FAILED = /^(coverage: .+)\r?\nFAIL(\t\S+\t).*/gm;

export function readCoverage(output: string): FileCoverage[] {
  const found: FileCoverage[] = [];
  let record = new Map<string, string>();
  const text = stripVTControlCharacters(output).replace(GO_FAILED, '$2$1');
  for (const line of text.split(/\r?\n/)) {
    const [, path, percent] = PYTEST_ROW.exec(line) ?? GO_PACKAGE.exec(line) ?? [];
    if (path) found.push({ path, percent: Math.floor(Number(percent)) });

    const [, key, value = ''] = /^(SF|LF|LH):(.+)/.exec(line) ?? [];
    if (key) record.set(key, value);
    if (line !== 'end_of_record') continue;
    const [file, lines, hit] = [
      record.get('SF'),
      Number(record.get('LF')),
      Number(record.get('LH')),
    ];
    if (file)
      found.push({ path: file, percent: lines > 0 ? Math.floor((100 * hit) / lines) : 100 });
    record = new Map();
  }
  return found;
}

/** Removes LCOV records from a runner's output. */
export function withoutLcov(output: string): string {
  return output.replace(LCOV_LINE, '');
}

export interface Coverage {
  /** By project path, the least covered first. */
  files: FileCoverage[];
  /** The test commands that gave no figures. */
  unmeasured: string[];
}

export function gatherCoverage(ran: readonly StepRun[], files: ReadonlySet<string>): Coverage {
  const tests = ran.filter(({ step }) => step.check.kind === 'test');
  const best = new Map<string, number>();
  const unmeasured: string[] = [];
  for (const { step, run } of tests) {
    const { folder } = step.check;
    const printed = run.status === 'unverified' ? [] : readCoverage(run.text ?? '');
    if (printed.length === 0) unmeasured.push(lineOf(step.plain));
    const isGo = step.check.command.startsWith('go ');
    const measured = printed.flatMap(({ path, percent }) => {
      const file = isGo ? path : toProjectFile(path, folder, files);
      return file === undefined ? [] : [{ path: file, percent }];
    });

    // Runners list only the files that the tests loaded, so the others are added at 0%.
    const languages = new Set(isGo ? [] : measured.map(({ path }) => languageOf(path)));
    const inner = tests
      .map(({ step }) => step.check.folder)
      .filter((other) => other !== folder && isWithin(other, folder));
    const unloaded = [...files]
      .filter((path) => languages.has(languageOf(path)) && isWithin(path, folder))
      .filter((path) => isProductCode(path) && !inner.some((other) => isWithin(path, other)))
      .map((path) => ({ path, percent: 0 }));
    for (const { path, percent } of [...unloaded, ...measured]) {
      if (!TEST_PATH.test(path)) best.set(path, Math.max(percent, best.get(path) ?? 0));
    }
  }
  const covered = [...best].map(([path, percent]) => ({ path, percent }));
  return { files: covered.sort((a, b) => a.percent - b.percent), unmeasured };
}

export function gapsInCoverage({ files }: Coverage, least: number): QaIssue[] {
  return files
    .filter(({ percent }) => percent < least)
    .map(({ path, percent }) => coverageGap(path, `The tests run ${percent}% of it.`));
}

export function gapsInChanges(diffs: readonly FileDiff[], untested: readonly string[]): QaIssue[] {
  const weakened = [...findWeakenedTests(diffs)].flatMap(([path, ways]) =>
    ways.map((way) => coverageGap(path, `The change ${FLAG_TEXT[way]}.`)),
  );
  return [...weakened, ...untested.map((path) => coverageGap(path, 'No test imports it.'))];
}
