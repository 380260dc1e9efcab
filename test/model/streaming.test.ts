import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ThinkTags } from '../../src/model/chat-completions.ts';
import { delta } from '../support/scripted-model.ts';
import { connect, failure } from './harness.ts';

const STOP = delta({}, 'stop');
const words = (content: string) => delta({ content });

test('text is passed on as it arrives, and usage once', async () => {
  const usage = { prompt_tokens: 90, completion_tokens: 7, cost: 0.25 };
  const text = 'An answer that comes in several pieces.';
  const { ask, seen, said } = await connect([
    { text, usage: { ...usage, prompt_tokens_details: { cached_tokens: 60 } } },
  ]);
  expect(await ask()).toEqual({
    message: { role: 'assistant', text, toolCalls: [] },
    cutOff: false,
  });
  expect(seen('text').length).toBeGreaterThan(1);
  expect(said('text')).toBe(text);
  expect(seen('usage').map((event) => event.usage)).toEqual([
    { promptTokens: 90, completionTokens: 7, cachedTokens: 60, cost: 0.25 },
  ]);
});

test('an error inside a 200 is shown, billed and retried, and a split character survives', async () => {
  const frame = Buffer.from(`data: ${JSON.stringify(words('café'))}\r\n\r\n`);
  const cut = frame.indexOf('é') + 1;
  const error = { error: { code: 502, message: 'gone' }, choices: [], usage: { cost: 0.5 } };
  const { ask, events, seen } = await connect([
    { frames: [': wait\n\n', frame.subarray(0, cut), frame.subarray(cut), error], end: 'close' },
    'Done.',
  ]);
  expect((await ask()).message.text).toBe('Done.');
  expect(events[0]).toEqual({ type: 'text', text: 'café' });
  expect(seen('retry')).toMatchObject([
    { reason: expect.stringContaining('gone'), attempt: 1, maxAttempts: 5 },
  ]);
  expect(seen('usage').map(({ usage }) => usage.cost)).toEqual([0.5, 0.001]);
});

const halfCall = delta({
  tool_calls: [{ index: 0, id: 'a', function: { name: 'read_file', arguments: '{"file' } }],
});

test.each([
  ['a clean close with no finish', { frames: [words('a'), words('b')], end: 'close' }],
  ['a reset in the text', { frames: [words('a')], end: 'drop' }],
  ['a reset in a tool call', { frames: [halfCall], end: 'drop' }],
  ['a reset before the headers', { drop: true }],
  ['a garbled event', { frames: [words('a'), 'data: {"choi\n\n'] }],
  ['an error with a named code', { frames: [{ error: { code: 'server_error', message: 'x' } }] }],
  ['an error after the finish', { frames: [words('a'), STOP, { error: { code: 504 } }] }],
  ['a finish reason of error', { frames: [words('a'), delta({}, 'error')] }],
  ['an unstreamed error', { status: 200, body: { error: { code: 503, message: 'x' } } }],
  [
    'an unstreamed error in a choice',
    { status: 200, body: { choices: [{ error: { code: 502 } }] } },
  ],
  ['an empty reply', { frames: [STOP] }],
] as const)('%s is retried, and nothing of it is kept', async (_name, step) => {
  const { ask, seen } = await connect([step as any, 'Whole.']);
  expect((await ask()).message).toEqual({ role: 'assistant', text: 'Whole.', toolCalls: [] });
  expect(seen('retry')).toHaveLength(1);
});

test.each([
  [
    'text in the finish chunk',
    { frames: [delta({ content: 'H' }, ''), delta({ content: 'i' }, 'stop')] },
  ],
  ['usage with no choices', { frames: [words('Hi'), STOP, { choices: [], usage: {} }] }],
  ['an end mark but no finish reason', { frames: [words('Hi')] }],
  ['a reset after the finish', { frames: [words('Hi'), STOP], end: 'drop' }],
  ['a connection left open', { frames: [words('Hi'), STOP, 'data: [DONE]\n\n'], end: 'hang' }],
  ['no stream at all', { status: 200, body: { choices: [{ message: { content: 'Hi' } }] } }],
] as const)('a reply with %s is whole', async (_name, step) => {
  const { ask, seen } = await connect([step as any]);
  expect((await ask()).message.text).toBe('Hi');
  expect(seen('retry')).toEqual([]);
});

test('a reply that used up its tokens on reasoning is cut off, not empty', async () => {
  const { ask } = await connect([{ reasoning: 'Hmm.', finish: 'length' }]);
  expect(await ask()).toMatchObject({ message: { text: '' }, cutOff: true });
});

test.each([
  ['text', Array(3).fill(words('x'.repeat(900_000)))],
  ['event', ['data: ', 'x'.repeat(5_000_000)]],
  [
    'list of calls',
    [delta({ tool_calls: Array.from({ length: 501 }, (_, index) => ({ index })) })],
  ],
])('an endless %s is refused and its connection closed', async (_name, frames) => {
  const { ask, server } = await connect([{ frames, end: 'hang' }]);
  expect((await failure(ask())).kind).toBe('too-large');
  await server.visits[0].closed;
  expect(server.requests).toHaveLength(1);
});

describe('reasoning from local servers', () => {
  test.each([
    ['reasoning', [delta({ reasoning: 'Hmm.' }), words('Hi')]],
    ['reasoning_content', [delta({ reasoning_content: 'Hmm.' }), words('Hi')]],
    ['think tags', ['<th', 'ink>Hmm.</', 'think>\n\n', 'Hi'].map(words)],
  ])('in %s is kept apart from the answer', async (_name, frames) => {
    const { ask, said } = await connect([{ frames }]);
    expect((await ask()).message.text).toBe('Hi');
    expect([said('reasoning'), said('text')]).toEqual(['Hmm.', 'Hi']);
  });

  test.each([
    ['\n<think>a < b</thin</think>\n Use <think>.', 'a < b</thin', 'Use <think>.'],
    ['Write <think>x</think>', '', 'Write <think>x</think>'],
    ['<think>never closed <', 'never closed <', ''],
    [' <thi', '', ' <thi'],
  ])('%j reads the same wherever it is split', (whole, reasoning, text) => {
    const splitsAlike = fc.property(fc.array(fc.nat(whole.length)), (cuts) => {
      const ends = [...cuts.sort((a, b) => a - b), whole.length];
      const tags = new ThinkTags();
      const parts = ends.map((end, index) => tags.add(whole.slice(ends[index - 1] ?? 0, end)));
      parts.push(tags.finish());
      expect(parts.map((part) => part.reasoning).join('')).toBe(reasoning);
      expect(parts.map((part) => part.text).join('')).toBe(text);
    });
    fc.assert(splitsAlike, { seed: 1 });
  });
});
