/** Reads a failed check's output, to tell the draft's failures from those that the project had. */

import { stripVTControlCharacters } from 'node:util';
import { headline } from '../platform/wording.ts';

/** One line for each failure, with its name in the groups. Line numbers are no part of a name. */
const FAILURE_LINES = [
  // pytest
  /^(?:FAILED|ERROR) (\S+\.py(?:::[^[\s]+(?:\[.*?\](?= - |$))?)?)/,
  // unittest
  /^(?:FAIL|ERROR): (\S+ \(.*)/,
  // TAP, and Node's own reporter
  /^\s*not ok \d+ (?:- )?(?!.*# TODO)(.+)/,
  /^\s*✖ (.+) \([\d.]+ms\)$/,
  // Vitest and Jest
  /^ ?FAIL +(\S.*?)(?: \([\d.]+ ?m?s\))?$/,
  /^ {2}● (?!Console$)(.+)/,
  // Go
  /^\s*--- FAIL: (\S+)/,
  /^FAIL\t(\S+(?: \[\w+ failed\])?)/,
  // Cargo
  /^test (.+) \.\.\. FAILED$/,
  /^(error\[E\d+\]: .+|error: could not compile .+)/,
  // tsc, then the `file:line:column: message` of most compilers and linters
  /^(\S+)\(\d+,\d+\): (error .+)/,
  /^(?:vet: )?([^\s:]+\.\w+):\d+(?::\d+:? (?:- )?|: (?=error))(?!warning|note)(.+)/,
];

/** A crash, which may have kept other tests from running at all. */
const CRASH_LINES = [
  /^(Segmentation fault|Fatal Python error.*)/,
  /^\s+process didn't exit successfully: .*\((signal: \d+)/,
];

/** Node starts the report of an uncaught error with a place, and ends it with its own version. */
const NODE_REPORT = { start: /^\S.*:\d+$/, end: /^Node\.js v\d/, mostLines: 200 };
/** Vitest gives the error on the next line. */
const UNHANDLED = /^⎯+ (Unhandled (?:Error|Rejection)|Uncaught Exception) ⎯/;
const NO_TEST_RAN = /^!+ Interrupted: \d+ errors? during collection !+\r?$/m;

const LONGEST_CRASH_NAME = 300;
const LONGEST_LINE = 1000;

/** What differs between two runs of the same code. */
const NOISE: [RegExp, string][] = [
  [/\b\d+(\.\d+)?\s?(ms|s|seconds?)\b|duration_ms:? [\d.]+/g, '<time>'],
  [/\d{4}-\d\d-\d\dT[\d:_.]+Z?|\b\d\d:\d\d:\d\d\b/g, '<clock>'],
  [/\b0x[0-9a-f]{6,}\b|\(node:\d+\)/g, '<id>'],
  [/(?<=\.\w{1,4}):\d+(:\d+)?|(?<=", line )\d+/g, '<line>'],
];

/** The folders of a clone and of a draft, which differ between the two runs. */
const OWN_FOLDER = /([\\/](?:clones|drafts)[\\/])[\w-]+(?=[\\/](?:tree|view)\b)/g;

export interface FailedRun {
  code: number;
  /** All of the output. Undefined if there was too much to keep. */
  text: string | undefined;
}

export interface NamedFailure {
  name: string;
  isNew: boolean;
}

export interface FailureComparison {
  /** False only where the project is known to fail in the same way. */
  isNew: boolean;
  failures: NamedFailure[];
}

/** `before` is the same check's run without the draft, if that failed too. */
export function compareFailures(now: FailedRun, before: FailedRun | undefined): FailureComparison {
  const unmatched = new Map<string, number>();
  for (const name of namesIn(before?.text)) unmatched.set(name, (unmatched.get(name) ?? 0) + 1);

  // Names are counted, since two tests or two errors may share one.
  const labels = new Map<string, boolean>();
  for (const name of namesIn(now.text)) {
    const left = unmatched.get(name) ?? 0;
    unmatched.set(name, left - 1);
    labels.set(name, left <= 0);
  }
  const failures = [...labels].map(([name, isNew]) => ({ name, isNew }));
  if (!before) return { isNew: true, failures };

  const wasKilled = now.code > 128 && now.code !== before.code;
  const isNew =
    failures.length > 0 ? wasKilled || failures.some(({ isNew }) => isNew) : !isSame(now, before);
  return { isNew, failures };
}

/** pytest runs nothing at all if it cannot import one of the test files. */
export function ranNoTest({ text = '' }: FailedRun): boolean {
  return NO_TEST_RAN.test(stripVTControlCharacters(text));
}

/** The names of the failures that are a crash of the whole program, not of one test. */
export function crashesIn(text: string | undefined): Set<string> {
  const lines = shortLinesOf(text);
  return new Set(lines.flatMap((_, index) => crashNameAt(lines, index) ?? []));
}

function namesIn(text: string | undefined): string[] {
  const lines = shortLinesOf(text);
  return lines.flatMap(
    (line, index) => crashNameAt(lines, index) ?? nameBy(FAILURE_LINES, line) ?? [],
  );
}

function shortLinesOf(text = ''): string[] {
  return linesOf(text).map((line) => line.slice(0, LONGEST_LINE));
}

function nameBy(patterns: readonly RegExp[], line: string): string | undefined {
  for (const pattern of patterns) {
    const match = pattern.exec(line);
    if (match) return match.slice(1).join(': ').trim();
  }
  return undefined;
}

function crashNameAt(lines: readonly string[], index: number): string | undefined {
  const crash = crashAt(lines, index);
  if (!crash) return nameBy(CRASH_LINES, lines[index] ?? '');
  return headline(withoutNoise(crash).replace(/\s+/g, ' '), LONGEST_CRASH_NAME);
}

/** A crash is named after its error, so that an old crash cannot hide a different one. */
function crashAt(lines: readonly string[], index: number): string | undefined {
  const line = lines[index] ?? '';
  const unhandled = UNHANDLED.exec(line)?.[1];
  if (unhandled) return `${unhandled}: ${lines[index + 1] ?? ''}`;
  if (line.startsWith('panic: ')) return line;
  if (!NODE_REPORT.end.test(line)) return undefined;

  const above = lines.slice(Math.max(index - NODE_REPORT.mostLines, 0), index);
  const start = above.findLastIndex((other) => NODE_REPORT.start.test(other));
  // The place is followed by its line of source, and by a caret under that.
  const report = start === -1 ? [] : above.slice(start + 3);
  const [error = ''] = report.join('\n').split(/^(?:\s+at |\(Use `node)/m);
  return error.trim() || 'an uncaught error';
}

function isSame(a: FailedRun, b: FailedRun): boolean {
  if (a.text === undefined || b.text === undefined) return false;
  return a.code === b.code && withoutNoise(a.text) === withoutNoise(b.text);
}

function withoutNoise(text: string): string {
  const plain = linesOf(text).join('\n');
  return NOISE.reduce((rest, [pattern, mark]) => rest.replace(pattern, mark), plain);
}

function linesOf(text: string): string[] {
  return stripVTControlCharacters(text).replace(OWN_FOLDER, '$1*').split(/\r?\n/);
}
