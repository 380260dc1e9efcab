/** Turns failures into issues, each with a class and, where the output names one, a file. */

import { posix } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import type { Check } from '../../checks/check.ts';
import { crashesIn, type NamedFailure } from '../../checks/failures.ts';
import type { FailedResult } from '../../checks/verdict.ts';

export const ISSUE_CLASSES = [
  'functional',
  'type-safety',
  'integration',
  'performance',
  'coverage-gap',
] as const;
export type IssueClass = (typeof ISSUE_CLASSES)[number];

export interface QaIssue {
  class: IssueClass;
  description: string;
  path: string | null;
  /** The check that failed. Null for a coverage gap. */
  check: string | null;
  /** Whether the failure is absent on the base. Null if nothing was compared. */
  isNew: boolean | null;
}

/** The first pattern that matches a failure's name, or the lines after it, gives its class. */
const SIGNS: [IssueClass, RegExp][] = [
  ['integration', /\b(Cannot find (module|package)|Failed to (load url|resolve import))\b/],
  ['type-safety', /\berror TS\d+|error\[E0(277|308)\]|\bcannot use .* as .* value\b/],
  ['integration', /\bE(CONNREFUSED|NOTFOUND|ADDRINUSE)\b|Connection ?[Rr]efused/],
  ['integration', /\b(ImportError|ModuleNotFoundError|ERR_MODULE_NOT_FOUND)\b|provide an export/],
  ['performance', /timed out (in|after)|Exceeded timeout|Timeout (of \d|>)|heap out of memory/],
];
const NAMED: [IssueClass, RegExp][] = [
  ['integration', /(?<![a-z])(e2e|integration)(?![a-z])/i],
  ['performance', /(?<![a-z])(perf|performance|bench|benchmarks?)(?![a-z])/i],
];
const HEADING = /^ ?FAIL\s+(\S+)(?:\s+\(?[\d.]+ ?m?s\)?)?$/;
const DETAIL_LINES = 12;
const LONGEST_LINE = 500;
/**
 * Failures beyond this many are classed by name alone, since each search reads the whole output.
 */
const MOST_SEARCHED = 200;
const NEXT_TEST = /^\s*(ok \d|not ok \d|# Subtest|✓|✔|✖|×|●|FAIL|--- |PASS)/;

export interface FailedQaStep {
  check: Check;
  result: FailedResult;
  /** The check's whole output. */
  text: string;
  wasCompared: boolean;
}

export function issuesOf(failed: FailedQaStep, files: ReadonlySet<string>): QaIssue[] {
  const { check, result, wasCompared } = failed;
  const lines = stripVTControlCharacters(failed.text)
    .split(/\r?\n/)
    .map((line) => line.slice(0, LONGEST_LINE));
  const issue = (description: string, detail: string, isNew: boolean): QaIssue => ({
    class: classify(check, description, detail),
    description,
    path: findPath(`${description}\n${detail}`, check.folder, files) ?? null,
    check: result.check,
    isNew: wasCompared ? isNew : null,
  });

  if (result.failures.length === 0) {
    return [issue(`${result.check} exited with ${result.code}`, result.output, result.isNew)];
  }
  const crashes = crashesIn(failed.text);
  return withoutHeadings(result.failures, lines).map(({ name, isNew }, index) =>
    crashes.has(name)
      ? issue(`${result.check} crashed: ${name}`, result.output, isNew)
      : issue(name, index < MOST_SEARCHED ? detailOf(name, lines) : '', isNew),
  );
}

export function coverageGap(path: string, description: string): QaIssue {
  return { class: 'coverage-gap', description, path, check: null, isNew: null };
}

/**
 * Jest and Go also report the file or package that holds failed tests. That is not a second issue.
 */
function withoutHeadings(failures: NamedFailure[], lines: readonly string[]): NamedFailure[] {
  const headings = new Set(lines.map((line) => HEADING.exec(line)?.[1]));
  const tests = failures.filter(({ name }) => !headings.has(name));
  const ages = new Set(tests.map(({ isNew }) => isNew));
  return failures.filter(({ name, isNew }) => !headings.has(name) || !ages.has(isNew));
}

function classify({ kind }: Check, name: string, detail: string): IssueClass {
  if (kind === 'types') return 'type-safety';
  const sign = SIGNS.find(([, pattern]) => pattern.test(name) || pattern.test(detail));
  const named = kind === 'test' ? NAMED.find(([, pattern]) => pattern.test(name)) : undefined;
  return (sign ?? named)?.[0] ?? 'functional';
}

/** What follows each mention of a failure, up to the next test's line. */
function detailOf(name: string, lines: readonly string[]): string {
  const mentions = lines.flatMap((line, index) => (mentionsName(line, name) ? [index] : []));
  return mentions
    .flatMap((index) => {
      const after = lines.slice(index + 1, index + 1 + DETAIL_LINES);
      const end = after.findIndex((line) => NEXT_TEST.test(line));
      return [lines[index], ...(end === -1 ? after : after.slice(0, end))];
    })
    .join('\n');
}

/** Matches the whole name, so that the line of `adds two numbers` does not count for `adds`. */
function mentionsName(line: string, name: string): boolean {
  const at = line.lastIndexOf(name);
  return at !== -1 && /^($| [([-]| \d+m?s$)/.test(line.slice(at + name.length));
}

/** The first of the project's files that `text` names. */
function findPath(text: string, folder: string, files: ReadonlySet<string>): string | undefined {
  for (const [word] of text.matchAll(/[^\s'"`(:]{1,400}\.\w+/g)) {
    const path = toProjectFile(word, folder, files);
    if (path) return path;
  }
  return undefined;
}

/**
 * Maps a printed path to a project file. A runner prints paths relative to its folder, or absolute
 * paths inside a view.
 */
export function toProjectFile(
  printed: string,
  folder: string,
  files: ReadonlySet<string>,
): string | undefined {
  const path = printed.replaceAll('\\', '/');
  if (path.includes('node_modules/')) return undefined;
  if (!path.startsWith('/')) return [posix.join(folder, path), path].find((one) => files.has(one));
  const names = path.split('/');
  return names.map((_, start) => names.slice(start).join('/')).find((tail) => files.has(tail));
}
