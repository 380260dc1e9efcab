/** Finds code that the tests leave alone. */

import { lineOf } from '../../checks/check.ts';
import { findWeakenedTests, TEST_PATH } from '../../checks/weakened-tests.ts';
import type { FileDiff } from '../../draft/diff/file-diff.ts';
import { isWithin } from '../../draft/paths.ts';
import { FLAG_TEXT } from '../../workspace/flags.ts';
import type { Covered } from './coverage.ts';
import { readCoverage } from './coverage.ts';
import { isProductCode, languageOf } from './dependents.ts';
import type { Issue } from './issues.ts';
import { coverageGap, toProjectFile } from './issues.ts';
import type { Ran } from './run-steps.ts';

export interface Coverage {
  /** By project path, the least covered first. */
  files: Covered[];
  /** The test commands that gave no figures. */
  unmeasured: string[];
}

export function gatherCoverage(ran: readonly Ran[], files: ReadonlySet<string>): Coverage {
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

    // Runners list only what the tests loaded, which hides the widest gaps.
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

export function gapsInCoverage({ files }: Coverage, least: number): Issue[] {
  return files
    .filter(({ percent }) => percent < least)
    .map(({ path, percent }) => coverageGap(path, `The tests run ${percent}% of it.`));
}

export function gapsInChanges(diffs: readonly FileDiff[], untested: readonly string[]): Issue[] {
  const weakened = [...findWeakenedTests(diffs)].flatMap(([path, ways]) =>
    ways.map((way) => coverageGap(path, `The change ${FLAG_TEXT[way]}.`)),
  );
  return [...weakened, ...untested.map((path) => coverageGap(path, 'No test imports it.'))];
}
