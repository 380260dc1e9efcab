/** Reads the coverage that a test runner printed. */

import { stripVTControlCharacters } from 'node:util';

export interface Covered {
  /** As the runner wrote it. For Go, a package. */
  path: string;
  /** Of its lines, or statements. */
  percent: number;
}

const LCOV_LINE = /^(?:(?:TN|SF|FN|FNF|FNH|FNDA|DA|LF|LH|BRDA|BRF|BRH):.*|end_of_record)\r?\n?/gm;
const PYTEST_ROW = /^(\S.*?\.py)(?: +\d+){2,4} +([\d.]+)%/;
const GO_PACKAGE = /^(?:ok +)?\t(\S+)\t.*coverage: ([\d.]+)% of statements/;
/** A package whose tests fail has its figure on the line before its name. */
const GO_FAILED = /^(coverage: .+)\r?\nFAIL(\t\S+\t).*/gm;

export function readCoverage(output: string): Covered[] {
  const found: Covered[] = [];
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

/** What the runner would have printed had it not been asked for LCOV. */
export function withoutLcov(output: string): string {
  return output.replace(LCOV_LINE, '');
}
