import { describe, expect, test } from 'vitest';
import { checkKey, findEndpoint } from '../../src/model/endpoint.ts';
import type { Step } from '../support/scripted-model.ts';
import { connect, failure, KEY, makeAccess, refusal } from './harness.ts';

const HTML = { 'content-type': 'text/html' };

test.each<[string, Step, RegExp]>([
  ['wrong-key', refusal(401, `Bad key ${KEY}`), /hamster set-key/],
  ['no-credit', refusal(402, 'Insufficient credits.'), /Add credit/],
  ['no-credit', refusal(402, 'You can only afford 12.'), /Add credit/],
  ['no-credit', refusal(403, 'Key limit exceeded'), /key's limit/],
  ['no-credit', { status: 429, body: { error: { code: 'insufficient_quota' } } }, /Add credit/],
  ['no-tools', refusal(404, 'No endpoints found that support tool use.'), /HAMSTER_MODEL/],
  ['no-tools', { status: 400, body: { error: 'gemma does not support tools' } }, /HAMSTER_MODEL/],
  ['no-tools', refusal(500, 'tools param requires --jinja flag'), /HAMSTER_MODEL/],
  ['no-images', refusal(404, 'No endpoints found that support image input'), /HAMSTER_MODEL/],
  ['unknown-model', refusal(404, "model 'x' not found"), /HAMSTER_MODEL/],
  ['refused', refusal(404, 'No endpoints found matching your data policy'), /privacy/],
  ['refused', refusal(403, 'Flagged.'), /Reword/],
  ['refused', { text: 'Well', finish: 'content_filter' }, /Reword/],
  ['invalid-request', refusal(400, 'max_tokens is too large'), /maxOutputTokens/],
  ['invalid-request', refusal(400, `\u001b[2JNo ${KEY}: {"a":1}`), /another model/],
  ['invalid-request', { status: 422, body: [{ error: { message: 'Bad.' } }] }, /another model/],
  ['invalid-request', { frames: [{ error: { code: 400, message: 'Bad.' } }] }, /another model/],
  ['wrong-endpoint', { status: 404, body: '404 page not found' }, /HAMSTER_BASE_URL/],
  ['wrong-endpoint', { status: 200, body: '<html></html>', headers: HTML }, /HAMSTER_BASE_URL/],
  ['wrong-endpoint', { status: 307, headers: { location: '/v2' } }, /HAMSTER_BASE_URL/],
])('%s gets one plain message, a next step and no retry (%#)', async (kind, step, hint) => {
  const { ask, server } = await connect([step]);
  const error = await failure(ask());
  expect(error).toMatchObject({ kind, hint: expect.stringMatching(hint), exitCode: 1 });
  expect(error.message).toMatch(/^[^{<\p{Cc}]+$/u);
  expect(error.message).not.toContain(KEY);
  expect(server.requests).toHaveLength(1);
});

describe('a key', () => {
  test('that OpenRouter lacks is missed with the two ways to give one', () => {
    const hint = expect.stringMatching(/hamster set-key.*OPENROUTER_API_KEY/);
    expect(() => checkKey(findEndpoint(makeAccess({}, ' ')))).toThrow(
      expect.objectContaining({ kind: 'no-key', hint }),
    );
  });

  test('that another server wants is called missing, not wrong', async () => {
    const { ask } = await connect([], { server: { key: KEY }, apiKey: undefined });
    expect((await failure(ask())).kind).toBe('no-key');
  });

  test('pasted with a line ending works', async () => {
    const { ask } = await connect(['Hi'], { server: { key: KEY }, apiKey: `${KEY}\r\n` });
    expect((await ask()).message.text).toBe('Hi');
  });

  test('with a line break inside is never sent', async () => {
    const { ask, server } = await connect([], { apiKey: `${KEY}\nX-More: 1` });
    expect((await failure(ask())).kind).toBe('wrong-key');
    expect(server.visits).toEqual([]);
  });
});

test('a dead endpoint is named, and given up on early', async () => {
  const { ask, server, seen } = await connect([]);
  await server.close();
  expect(await failure(ask())).toMatchObject({
    kind: 'unreachable',
    message: `Could not reach ${server.url} (ECONNREFUSED).`,
    hint: expect.stringContaining('HAMSTER_BASE_URL'),
  });
  expect(seen('retry')).toHaveLength(1);
});

test.each<[Step, number | undefined]>([
  [refusal(400, "This endpoint's maximum context length is 8,192 tokens."), 8192],
  [refusal(400, 'Too big.', { error_type: 'context_length_exceeded' }), undefined],
  [refusal(400, 'Error', { raw: 'prompt is too long: 200321 tokens > 200000 maximum' }), 200_000],
  [refusal(500, 'request (5000 tokens) exceeds the available context size (4096 tokens)'), 4096],
  [{ status: 400, body: { error: { type: 'exceed_context_size_error', n_ctx: 2048 } } }, 2048],
  [{ frames: [{ error: 'The prompt is greater than the context length' }] }, undefined],
])(
  'an overflow is reported with its limit, for the caller to compact (%#)',
  async (step, limit) => {
    const { ask, server } = await connect([step]);
    expect(await failure(ask())).toMatchObject({ kind: 'context-overflow', limit });
    expect(server.requests).toHaveLength(1);
  },
);

describe('the output limit', () => {
  const poor = refusal(402, 'You requested up to 16384 tokens, but can only afford 4000.');

  test('is lowered to what the credit allows, with a notice', async () => {
    const { ask, server, said } = await connect([poor, 'Hi']);
    await ask();
    expect(server.requests.map((request) => request.max_tokens)).toEqual([undefined, 4000]);
    expect(said('notice')).toContain('4,000 tokens');
  });

  test('is lowered only once', async () => {
    const { ask } = await connect([poor, refusal(402, 'You can only afford 3000.')]);
    expect((await failure(ask())).kind).toBe('no-credit');
  });

  test('is lowered when it alone overflows a small context', async () => {
    const message = 'The maximum context length is 8000 tokens. You asked for 16384 in the output.';
    const { ask, server } = await connect([refusal(400, message), 'Hi']);
    await ask();
    expect(server.requests[1].max_tokens).toBe(2000);
  });

  test.each([
    "'max_tokens' or 'max_completion_tokens' is too large: 9000. This model's maximum context length is 8000 tokens and your request has 90 input tokens.",
    "This model's maximum context length is 8000 tokens. However, you requested 9000 output tokens and your prompt contains at least 90 input tokens.",
    "You passed 90 input tokens and requested 9000 output tokens. However, the model's context length is only 8000 tokens.",
    'max_tokens=9000 cannot be greater than max_model_len=max_total_tokens=8000.',
    'max_tokens: 9000 > 2000, which is the maximum allowed number of output tokens for m',
    'max_tokens is too large: 9000. This model supports at most 2000 completion tokens.',
    '`max_tokens` must be less than or equal to `2000`',
    'Invalid max_tokens value, the valid range of max_tokens is [1, 2000]',
  ])('is lowered for good after "%s"', async (message) => {
    const settings = { maxOutputTokens: 9000 };
    const { ask, server } = await connect([refusal(400, message), 'Hi', 'Hi'], { settings });
    await ask();
    await ask();
    // Where the prompt's size is stated, this request gets all the rest of the context.
    const fitting = /(has|passed) 90 input/.test(message) ? 7910 : 2000;
    expect(server.requests.map((request) => request.max_tokens)).toEqual([9000, fitting, 2000]);
  });

  test('leaves most of a known context to the prompt', async () => {
    const { ask, server } = await connect(['Hi'], { settings: { contextSize: 8000 } });
    await ask();
    expect(server.requests[0].max_tokens).toBe(2000);
  });
});
