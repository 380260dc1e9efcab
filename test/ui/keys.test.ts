import { expect, it } from 'vitest';
import { KeyDecoder } from '../../src/ui/terminal/terminal.ts';

function decode(...chunks: string[]) {
  const decoder = new KeyDecoder();
  return [...chunks.flatMap((chunk) => decoder.push(chunk)), ...decoder.flush()];
}

it.each([
  ['\r', 'enter'],
  ['\n', 'ctrl+j'],
  ['\x01', 'ctrl+a'],
  ['\x7f', 'backspace'],
  ['\x1b', 'escape'],
  ['\x1b[A', 'up'],
  ['\x1bOA', 'up'],
  ['\x1b[Z', 'shift+tab'],
  ['\x1b[3~', 'delete'],
  ['\x1b[1;5D', 'ctrl+left'],
  ['\x1bb', 'alt+b'],
  ['\x1b\r', 'alt+enter'],
  ['\x1b[13;2u', 'shift+enter'],
  ['\x1b[27;2;13~', 'shift+enter'],
  ['\x1b[24~', 'unknown'],
  ['🚀', 'text'],
])('reads %j as %s', (sequence, name) => {
  expect(decode(sequence)).toEqual([{ name, text: sequence }]);
});

it('reads the same keys wherever the input is split', () => {
  const input = 'a\x1b[200~one\r/apply\r\nthree\r\x1b[201~\x1b[Db';
  for (let at = 1; at < input.length; at++) {
    expect(decode(input.slice(0, at), input.slice(at))).toEqual([
      { name: 'text', text: 'a' },
      { name: 'paste', text: 'one\n/apply\nthree\n' },
      { name: 'left', text: '\x1b[D' },
      { name: 'text', text: 'b' },
    ]);
  }
});

it('takes several lines in one read for a paste, and one line for typing', () => {
  expect(decode('one\r/apply\r')).toEqual([{ name: 'paste', text: 'one\n/apply\n' }]);
  expect(decode('hi\r').map(({ name }) => name)).toEqual(['text', 'text', 'enter']);
});

it('ends a paste whose closing mark never comes', () => {
  expect(decode('\x1b[200~cut\roff')).toEqual([{ name: 'paste', text: 'cut\noff' }]);
});
