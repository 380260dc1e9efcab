import { expect, it } from 'vitest';
import { parseProcesses, readListings } from '../../src/cli/terminal/pipe-writers.ts';

/** A parent, a sibling and Hamster, as `ps` and `lsof` list them on macOS. */
const table = (parent: string) =>
  parseProcesses(
    `   10     1    10 Ss   ${parent}\n   11    10    10 S+   sleep\n   12    10    10 R+   node\n`,
  );
const TERMINAL = 'f0\nn/dev/ttys001\n';
const READS = 'f0\nd0xa\nn->0xb\n';
const writesAt = (fd: number) => `f${fd}\nd0xb\nn->0xa\n`;

it.each([
  ['pipeline', '-zsh', `p10\n${TERMINAL}p11\n${writesAt(1)}p12\n${READS}`],
  ['pipeline', '-zsh', `p10\n${TERMINAL}p12\n${READS}`],
  ['pipeline', '/opt/homebrew/bin/fish', `p10\n${writesAt(5)}p11\n${TERMINAL}p12\n${READS}`],
  ['caller', 'Python', `p10\n${writesAt(4)}p11\n${writesAt(4)}p12\n${READS}`],
  ['caller', '/bin/sh', `p10\n${READS}p12\n${READS}`],
  ['unknown', '-zsh', ''],
])('finds a writer that is the %s, under %s: %#', (writer, parent, lsof) => {
  expect(readListings(table(parent), lsof, 12)).toBe(writer);
});
