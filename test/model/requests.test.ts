import { setImmediate as nextTurn } from 'node:timers/promises';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { findEndpoint, speaksOpenRouter } from '../../src/model/endpoint.ts';
import type { Message } from '../../src/model/model.ts';
import { delta } from '../support/scripted-model.ts';
import {
  answered,
  connect,
  drive,
  failure,
  KEY,
  makeAccess,
  READ,
  refusal,
  TASK,
} from './harness.ts';

const CLAUDE = { settings: { model: 'anthropic/claude-sonnet-5' } };

afterEach(() => vi.unstubAllEnvs());

test.each(['anthropic/claude-sonnet-5', '~anthropic/claude-sonnet-latest'])(
  '%s is asked to cache a prefix that only grows, with one provider',
  async (model) => {
    const { ask, server } = await connect(Array(3).fill({ calls: [READ] }), {
      settings: { model },
    });
    let history = [TASK];
    for (let step = 0; step < 3; step++) history = answered(history, (await ask(history)).message);

    const last = server.requests[2];
    for (const { messages, ...rest } of server.requests) {
      expect({ ...rest, messages: last.messages }).toEqual(last);
      expect(last.messages.slice(0, messages.length)).toEqual(messages);
    }
    expect(last).toMatchObject({
      cache_control: { type: 'ephemeral' },
      session_id: 'conversation-1',
      provider: { data_collection: 'deny' },
    });
    expect(server.visits.map((visit) => visit.path)).toEqual(Array(3).fill('/v1/chat/completions'));
    expect(server.visits[0].headers).toMatchObject({
      authorization: `Bearer ${KEY}`,
      'x-openrouter-title': 'Hamster',
    });
  },
);

test('later requests use the connection of the first', async () => {
  const { ask, server } = await connect(['One.', 'Two.']);
  await ask();
  await nextTurn();
  await ask();
  expect(server.visits[1].clientPort).toBe(server.visits[0].clientPort);
});

test('Qwen gets cache marks on the prompt and the last message', async () => {
  const settings = { model: 'qwen/qwen3-coder', dialect: 'openrouter' };
  const { ask, server } = await connect(['Hi'], { settings });
  await ask([TASK, { role: 'assistant', text: 'Done.', toolCalls: [] }, TASK]);
  const marks = server.requests[0].messages.map(({ content }) => content[0].cache_control?.type);
  expect(marks).toEqual(['ephemeral', undefined, undefined, 'ephemeral']);
});

test('a local server gets only standard fields, and no key from OPENAI_ variables', async () => {
  for (const name of ['API_KEY', 'ADMIN_KEY', 'ORG_ID', 'PROJECT_ID']) {
    vi.stubEnv(`OPENAI_${name}`, 'planted');
  }
  vi.stubEnv('OPENAI_CUSTOM_HEADERS', 'X-Secret: planted');
  const options = { settings: { model: 'qwen/qwen3-8b' }, apiKey: undefined };
  const { ask, server } = await connect(['Hi'], options);
  vi.stubEnv('OPENAI_BASE_URL', `${server.url}/planted`);
  await ask();

  const { model, messages, tools, ...rest } = server.requests[0];
  expect(rest).toEqual({
    stream: true,
    stream_options: { include_usage: true },
  });
  expect(JSON.stringify(server.visits)).not.toMatch(/planted|authorization|x-openrouter/);
});

test.each([
  ['https://openrouter.ai/api/v1/', 'google/gemini', 'auto', true],
  ['https://EU.OpenRouter.ai/api/v1', 'google/gemini', 'auto', true],
  ['https://openrouter.ai.example/v1', 'google/gemini', 'auto', false],
  ['https://proxy.example/v1', 'anthropic/claude', 'auto', true],
  ['https://proxy.example/v1', 'anthropic/claude', 'plain', false],
] as const)('%s with %s and dialect %s is OpenRouter: %s', (baseUrl, id, dialect, expected) => {
  expect(speaksOpenRouter(findEndpoint(makeAccess({ baseUrl })), id, dialect)).toBe(expected);
});

test.each(['/', '/chat/completions'])('an address that ends in %s works too', async (ending) => {
  const { server } = await connect(['Hi']);
  const { ask } = drive(makeAccess({ baseUrl: server.url + ending, model: 'm' }));
  expect((await ask()).message.text).toBe('Hi');
});

test('images follow the text, and a blank interrupted reply is left out', async () => {
  const url = 'data:image/png;base64,AAAA';
  const { ask, server } = await connect(['A cat.']);
  const blank: Message = { role: 'assistant', text: ' ', toolCalls: [] };
  await ask([TASK, blank, { role: 'user', text: 'What?', images: [url] }]);
  expect(server.requests[0].messages.slice(2)).toEqual([
    {
      role: 'user',
      content: [
        { type: 'text', text: 'What?' },
        { type: 'image_url', image_url: { url } },
      ],
    },
  ]);
});

const call: Message = {
  role: 'assistant',
  text: '',
  toolCalls: [{ id: 'c', name: 'read_file', arguments: '{}' }],
};
const result: Message = { role: 'tool', callId: 'c', text: 'ok' };

test.each([
  ['has no result', [TASK, call]],
  ['has no result', [TASK, call, TASK, result]],
  ['has a stray result', [TASK, result]],
  ['has a stray result', [TASK, call, result, result]],
  ['is there twice', [TASK, call, result, call, result]],
])('a history in which a call %s is not sent', async (problem, history) => {
  const { ask, server } = await connect([]);
  expect((await failure(ask(history))).message).toContain(`tool call c ${problem}`);
  expect(server.requests).toEqual([]);
});

describe('reasoning details', () => {
  const sealed = { type: 'reasoning.encrypted', data: 'abc', format: 'google-gemini-v1', extra: 1 };
  const thinking = { calls: [READ], reasoningDetails: [sealed] };
  const piece = (fields: object) =>
    delta({ reasoning_details: [{ type: 'reasoning.text', index: 0, ...fields }] });

  test('go back unedited after a restart, but not to another model', async () => {
    const { ask, server, access } = await connect([thinking, 'Same.', 'Other.']);
    const stored = JSON.stringify(answered([TASK], (await ask()).message));
    await drive(access).ask(JSON.parse(stored));
    await drive(makeAccess({ baseUrl: server.url, model: 'other' })).ask(JSON.parse(stored));
    const sent = server.requests.map(({ messages }) => messages[2]?.reasoning_details);
    expect(sent).toEqual([undefined, [sealed], undefined]);
  });

  test('are joined up to each signature, and unsigned ones stay behind', async () => {
    const frames = [
      ...[{ text: 'Let ' }, { text: 'me see.', signature: '' }, { signature: 's1' }].map(piece),
      piece({ text: 'Again.', signature: 's2' }),
      piece({ text: 'Unsigned.' }),
      piece({ text: 'Needs none.', index: 1, format: 'unknown' }),
      delta({ content: 'Hi' }),
    ];
    const { ask, server } = await connect([{ frames }, 'Bye'], CLAUDE);
    await ask([TASK, (await ask()).message, TASK]);
    expect(server.requests[1].messages[2].reasoning_details).toEqual([
      { type: 'reasoning.text', index: 0, text: 'Let me see.', signature: 's1' },
      { type: 'reasoning.text', index: 0, text: 'Again.', signature: 's2' },
      { type: 'reasoning.text', index: 1, text: 'Needs none.', format: 'unknown' },
    ]);
  });

  const raw = JSON.stringify({ error: { message: 'Invalid `signature` in `thinking` block' } });
  const stale = refusal(400, 'Provider returned error', { raw });
  const thought = { text: 'Hi', reasoningDetails: [sealed] };

  test('that the provider refuses are dropped, for later requests too', async () => {
    const { ask, server } = await connect([thought, stale, 'Fine.', 'Still fine.'], CLAUDE);
    const history = [TASK, (await ask()).message, TASK];
    await ask(history);
    await ask(history);
    const sent = server.requests.slice(1).map(({ messages }) => messages[2].reasoning_details);
    expect(sent).toEqual([[sealed], undefined, undefined]);
  });

  test('are dropped only once', async () => {
    const { ask, server } = await connect([thought], { server: { otherwise: stale } });
    const error = await failure(ask([TASK, (await ask()).message, TASK]));
    expect(error.message).toContain('Invalid `signature`');
    expect(server.requests).toHaveLength(3);
  });
});
