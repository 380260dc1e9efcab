import fc from 'fast-check';
import { expect, test } from 'vitest';
import { addFragment, finishCalls } from '../../src/model/tool-calls.ts';
import { delta } from '../support/scripted-model.ts';
import { answered, connect, READ, TASK } from './harness.ts';

const A = '{"filepath":"a"}';
const B = '{"filepath":"b"}';
const _ = undefined;
const R = 'read_file';

type Part = [index?: number, id?: string, name?: string, json?: unknown];
const fragment = ([index, id, name, json]: Part) => ({
  index,
  id,
  function: { name, arguments: json as string },
});

// biome-ignore format: one stream a line
const FORMS: Record<string, Part[]> = {
  'a shared index': [[0, 'p', R, A], [0, 'q', R, B]],
  'a shared index, in pieces': [[0, 'p', R], [0, _, _, A], [0, 'q', R], [0, _, _, B]],
  'a shared index, interleaved by id': [[0, 'p', R], [0, 'q', R], [0, 'p', _, A], [0, 'q', _, B]],
  'no index': [[_, 'p', R, '{"filepath"'], [_, _, _, ':"a"}'], [_, 'q', R, B]],
  'no id': [[0, _, R, A], [1, '', R, B]],
  'no index and no id': [[_, _, R, A], [_, _, R], [_, _, _, B]],
  'a first index of 1': [[1, 'p', R, A], [2, 'q', R, B]],
  'interleaved indexes': [[0, 'p', R], [1, 'q', R], [0, _, _, A], [1, _, _, B]],
  'a repeated id': [[0, 'p', R, A], [1, 'p', R, B]],
  'a repeated id and index': [[0, 'p', R, A], [0, 'p', R, B]],
  'a new id on each fragment': [[0, 'w', R], [0, 'x', _, '{"filepath"'], [0, 'y', R, ':"a"}'], [1, 'z', R, B]],
  'a call sent again whole': [[0, 'p', R, A], [0, 'p', R, A], [1, 'q', R, B]],
  'a placeholder for arguments': [[0, 'p', R, '{}'], [0, _, _, A], [1, 'q', R, B]],
  'arguments as objects': [[0, 'p', R, { filepath: 'a' }], [1, 'q', R, { filepath: 'b' }]],
};

test.each(Object.entries(FORMS))('two calls with %s stay two', async (_name, parts) => {
  const frames = parts.map((part) => delta({ tool_calls: [fragment(part)] }));
  const { ask, server } = await connect([{ frames: [...frames, delta({}, 'stop')] }, 'Done.']);
  const { message } = await ask();
  expect(message.toolCalls).toEqual([
    { id: expect.any(String), name: R, arguments: A },
    { id: expect.any(String), name: R, arguments: B },
  ]);
  await ask(answered([TASK], message));
  expect(server.rejections).toEqual([]);
});

test('any arguments come through intact, wherever they are split', () => {
  const args = fc.dictionary(fc.string(), fc.jsonValue()).map((value) => JSON.stringify(value));
  const intact = fc.property(fc.array(args), fc.integer({ min: 1, max: 9 }), (jsons, size) => {
    const calls = [];
    for (const [position, json] of jsons.entries()) {
      addFragment(calls, { id: `id${position}`, name: R, json: '', fields: {} });
      for (let start = 0; start < json.length; start += size) {
        addFragment(calls, { id: '', name: '', json: json.slice(start, start + size), fields: {} });
      }
    }
    expect(finishCalls(calls, [], false).map((call) => call.arguments)).toEqual(jsons);
  });
  fc.assert(intact, { seed: 1 });
});

const CUT = '{"filepath":"t.ts","content":"export const a = [1,';

test.each([
  [CUT, 'length', 'cut-off'],
  [CUT, 'stop', 'cut-off'],
  ['{"content":"if (a) { \\"b\\" }', 'stop', 'cut-off'],
  ['', 'length', 'cut-off'],
  [A, 'length', 'cut-off'],
  ["{'filepath': 'a'}", 'stop', 'malformed'],
  ['["a"]', 'stop', 'malformed'],
  [`${A}}`, 'stop', 'malformed'],
  ['', 'stop', undefined],
])(
  'arguments %j ending in %s are %s, and the history stays valid',
  async (args, finish, defect) => {
    const { ask, server } = await connect([{ calls: [READ, { name: R, args }], finish }, 'Done.']);
    const { message, cutOff } = await ask();
    expect(message.toolCalls.map((call) => call.defect)).toEqual([undefined, defect]);
    expect(message.toolCalls[1].arguments).toBe('{}');
    expect(cutOff).toBe(defect === 'cut-off');
    await ask(answered([TASK], message));
    expect(server.rejections).toEqual([]);
  },
);

test('an id from an earlier reply is replaced', async () => {
  const step = { calls: [{ ...READ, id: 'call_0' }] };
  const { ask } = await connect([step, step]);
  const first = (await ask()).message;
  const second = (await ask(answered([TASK], first))).message;
  expect(first.toolCalls[0].id).toBe('call_0');
  expect(second.toolCalls[0].id).not.toBe('call_0');
});

test('a name that providers would reject is made safe', async () => {
  const { ask } = await connect([{ calls: [{ name: 'read file<|end|>' }, { name: '', args: A }] }]);
  expect((await ask()).message.toolCalls).toMatchObject([
    { name: 'read_file__end__' },
    { name: 'unnamed', defect: 'malformed' },
  ]);
});
