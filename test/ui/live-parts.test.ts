import chalk from 'chalk';
import { expect, it } from 'vitest';
import { type SessionStatus, statusLines } from '../../src/ui/status-line.ts';
import { clip, wrap } from '../../src/ui/text.ts';
import { EventView } from '../../src/ui/transcript/event-view.ts';
import { OutputTail } from '../../src/ui/transcript/tool-call.ts';
import type { Transcript } from '../../src/ui/transcript/transcript.ts';

chalk.level = 0;

it('wraps under a marker, keeps indentation, and never breaks an address', () => {
  const address = 'https://example.com/a/long/address';
  const rows = wrap(`one two three four\n  five six seven\n${address}`, 14, '> ');
  expect(rows).toEqual(['> one two', '  three four', '    five six', '    seven', `  ${address}`]);
});

it('wraps the second of two columns under itself', () => {
  expect(wrap('  /new  start a new one', 20)).toEqual(['  /new  start a new', '        one']);
});

it('clips by columns', () => {
  expect([clip('abcd', 4), clip('abcde', 4), clip('猫猫猫', 4)]).toEqual(['abcd', 'abc…', '猫…']);
});

it('keeps only the tail of endless output, and counts all of it', () => {
  const tail = new OutputTail();
  for (let line = 1; line <= 100_000; line++) tail.push(`line ${line}\r\n`);
  tail.push('10%\r100%');
  expect(tail.last(2)).toEqual(['line 100000', '100%']);
  expect(tail.lineCount).toBe(100_001);
  expect(tail.last(Infinity).length).toBeLessThan(20_000);
});

it('leaves nothing out of the status in a narrow window', () => {
  const status: SessionStatus = {
    model: '~anthropic/claude-sonnet-latest',
    mode: 'plan',
    isolation: { runner: 'host', isJail: false },
    pending: 5000,
    context: { tokens: 50_000, size: 200_000 },
    cost: 1.5,
  };
  expect(statusLines(status, 59)).toEqual([
    'claude-sonnet-latest · plan mode · no jail · 5,000 pending',
    '25% ctx · $1.50',
  ]);
  const untold = { ...status, context: { tokens: 50_000, size: undefined }, cost: undefined };
  expect(statusLines(untold, 59)[1]).toBe('50k ctx · $?');
});

it("keeps a command's own board within the rows that are left, until its work is over", () => {
  const events = new EventView({} as Transcript);
  events.board = ({ rows }) => Array.from({ length: rows }, (_, row) => `task ${row}\x1b[2J`);
  expect(events.liveLines(40, 3)).toEqual(['', 'task 0^[[2J', 'task 1^[[2J']);
  events.clearLive();
  expect(events.liveLines(40, 3)).toEqual([]);
});
