/** What must hold for each maker's client. `providers/` runs whole turns against every provider. */

import { afterEach, describe, expect, test, vi } from 'vitest';
import { useProxy } from '../support/proxy.ts';
import { answered, connect, connectTo, drive, failure, makeAccess, READ, TASK } from './harness.ts';

vi.mock('../../package.json', () => ({ default: { homepage: 'https://hamster.example' } }));

afterEach(() => vi.unstubAllEnvs());

const event = (data: { type: string; [field: string]: unknown }) =>
  `event: ${data.type}\ndata: ${JSON.stringify(data)}\n\n`;

describe.each(['deepseek', 'openai', 'anthropic'] as const)('the client for %s', (name) => {
  test('reads none of its own variables, and leaves them set', async () => {
    const names = 'API_KEY AUTH_TOKEN ADMIN_KEY ORG_ID PROJECT_ID PROFILE WORKSPACE_ID'.split(' ');
    const { ask, mock } = await connectTo(name, ['Hi']);
    for (const maker of ['OPENAI', 'ANTHROPIC']) {
      for (const each of names) vi.stubEnv(`${maker}_${each}`, 'planted');
      vi.stubEnv(`${maker}_CUSTOM_HEADERS`, 'X-Secret: planted\nnot a name: planted');
      vi.stubEnv(`${maker}_BASE_URL`, `${mock.url}/planted`);
      vi.stubEnv(`${maker}_LOG`, 'debug');
    }
    const logs = (['debug', 'info', 'warn', 'error'] as const).map((level) =>
      vi.spyOn(console, level),
    );
    expect((await ask()).message.text).toBe('Hi');
    expect(JSON.stringify(mock.visits)).not.toMatch(/planted|unused|stainless/);
    expect(logs.flatMap((log) => log.mock.calls)).toEqual([]);
    expect(process.env.ANTHROPIC_API_KEY).toBe('planted');
  });

  test('makes no retries of its own', async () => {
    const otherwise = { status: 500, headers: { 'x-should-retry': 'true' } };
    const { ask, mock } = await connectTo(name, [], { request: { attempts: 2 } }, { otherwise });
    expect((await failure(ask())).kind).toBe('server');
    expect(mock.requests).toHaveLength(2);
  });

  test('follows no redirect', async () => {
    const elsewhere = await connectTo(name, ['Hi']);
    const { ask } = await connectTo(name, [
      { status: 307, headers: { location: elsewhere.mock.url } },
    ]);
    expect((await failure(ask())).kind).toBe('wrong-endpoint');
    expect(elsewhere.mock.visits).toEqual([]);
  });

  test('does not retry a bad certificate, and says what is wrong with it', async () => {
    const { mock } = await connectTo(name, ['Hi']);
    await useProxy({ hosts: { 'models.example.test': mock.port }, flaw: 'expired' });
    const baseUrl = mock.url.replace(mock.origin, 'https://models.example.test');
    const { ask, seen } = drive(makeAccess({ provider: name, baseUrl }, mock.key));
    expect((await failure(ask())).message).toMatch(/certificate.*expired/);
    expect([seen('retry'), mock.visits]).toEqual([[], []]);
  });

  test.each([
    ['timeout', { hang: true }, { firstByteTimeout: 0.1 }],
    ['timeout', { frames: [': wait\n\n'], end: 'hang' }, { idleTimeout: 0.1 }],
    ['too-large', { frames: ['data: ', 'x'.repeat(5_000_000)], end: 'hang' }, {}],
    ['dropped', { frames: ['event: message_start\ndata: {"ty\n\n'] }, {}],
  ] as const)('ends a reply with %s (%#)', async (kind, step, limits) => {
    const { ask } = await connectTo(name, [step as any], { request: { attempts: 1, ...limits } });
    expect((await failure(ask())).kind).toBe(kind);
  });

  test('never lets a call run that was cut off', async () => {
    const { ask } = await connectTo(name, [{ calls: [READ], finish: 'length' }]);
    expect(await ask()).toMatchObject({
      cutOff: true,
      message: { toolCalls: [{ defect: 'cut-off' }] },
    });
  });
});

test("the package's home page goes to OpenRouter, and nowhere else", async () => {
  for (const [name, referer] of [
    ['openrouter', 'https://hamster.example'],
    ['groq', undefined],
  ] as const) {
    const { ask, mock } = await connectTo(name, ['Hi']);
    await ask();
    expect(mock.visits[0].headers['http-referer']).toBe(referer);
  }
});

test("a request's effort wins over the setting, and an unknown endpoint gets reasoning_effort", async () => {
  const { ask, server } = await connect(['Hi', 'Hi'], { settings: { effort: 'low' } });
  await ask();
  await ask([TASK], { effort: 'max' });
  expect(server.requests.map((request) => request.reasoning_effort)).toEqual(['low', 'max']);
});

test('an effort that is refused becomes the nearest that is taken, with one notice', async () => {
  const options = { model: { efforts: ['low', 'medium', 'high'] } };
  const { ask, mock, seen } = await connectTo('openai', ['Hi', 'Hi'], { effort: 'max' }, options);
  await ask();
  await ask();
  expect(mock.requests.map(({ reasoning }) => reasoning.effort)).toEqual(['max', 'high', 'high']);
  expect(seen('notice')).toMatchObject([{ text: expect.stringContaining('high in place of max') }]);
});

test('an Azure deployment that takes tools only in the Responses API is asked there', async () => {
  const { mock } = await connectTo('azure', ['Hi']);
  const baseUrl = `${mock.origin}/openai/deployments/team-coder/chat/completions?api-version=2024-10-21`;
  const { ask, model } = drive(makeAccess({ provider: 'azure', baseUrl }, mock.key));
  expect((await ask()).message.text).toBe('Hi');
  expect([model.id, mock.visits.at(-1)?.path]).toEqual(['team-coder', '/openai/v1/responses']);
});

test("Claude's signed and redacted thinking goes back in its place among the text and calls", async () => {
  const blocks = [
    { type: 'thinking', thinking: 'Hmm.', signature: 's1' },
    { type: 'text', text: 'First.' },
    { type: 'redacted_thinking', data: 'sealed' },
    { type: 'text', text: ' Second.' },
    { type: 'tool_use', id: 'toolu_1', name: 'read_file', input: { filepath: 'a' } },
  ];
  const frames = [
    ...blocks.map((block, index) =>
      event({ type: 'content_block_start', index, content_block: block }),
    ),
    event({ type: 'message_stop' }),
  ];
  const { ask, mock } = await connectTo(
    'anthropic',
    [{ frames, end: 'close' }],
    {},
    { otherwise: 'Hi' },
  );
  const { message } = await ask();
  expect(message.text).toBe('First. Second.');
  await ask(JSON.parse(JSON.stringify(answered([TASK], message))));
  expect(mock.requests[1].messages[1].content).toEqual(blocks);
});

test.each([
  [
    'anthropic',
    { type: 'message', content: [{ type: 'text', text: 'Hi' }], stop_reason: 'end_turn' },
  ],
  [
    'openai',
    {
      object: 'response',
      status: 'completed',
      output: [{ type: 'message', content: [{ text: 'Hi' }] }],
    },
  ],
] as const)('a reply from %s that is not streamed is read too', async (name, body) => {
  const { ask, said } = await connectTo(name, [{ status: 200, body }]);
  expect([(await ask()).message.text, said('text')]).toEqual(['Hi', 'Hi']);
});
