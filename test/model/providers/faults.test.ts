/** Ways in which providers have cost users money or a turn, through the real agent. */

import { describe, expect, it } from 'vitest';
import { read } from '../../support/agent.ts';
import { MOCK_NAMES, MOCKS, type MockName } from '../../support/providers/index.ts';
import { agentOn, lastSent, lostAttachments, openEndpoint, PNG, SUMMARY } from './harness.ts';

const HOSTED = MOCK_NAMES.filter((name) => !MOCKS[name].isLocal);
const reads = (count: number, more: object) =>
  Array.from({ length: count }, (_, n) => ({ ...read('a.txt', { end_line: n + 1 }), ...more }));

describe('cost', () => {
  it.each([
    ["the user's own key", { cost: 0, is_byok: true }, 3],
    ["the user's own key and a fee", { cost: 0.05, is_byok: true }, 3.15],
    ["OpenRouter's key", { cost: 1, is_byok: false }, 3],
  ])('is counted once at OpenRouter with %s', async (_, charge, total) => {
    const { attempt, mock } = await agentOn('openrouter', { settings: { maxCost: 2.5 } });
    const usage = { ...charge, cost_details: { upstream_inference_cost: 1 } };
    const result = await attempt('Read.', reads(10, { usage }));
    expect([result.reason, mock.requests.length]).toEqual(['cost-limit', 3]);
    expect(result.usage.cost).toBeCloseTo(total);
    expect(result.usage.isEstimate).toBeUndefined();
  });

  it.each(HOSTED.slice(1))('is estimated at %s, which reports none', async (name) => {
    const settings = { maxCost: 0.000_01, ...(name !== 'azure' && { model: undefined }) };
    const { attempt, mock } = await agentOn(name, { isProxied: true, settings });
    const result = await attempt('Read.', reads(10, {}));
    expect(result).toMatchObject({ reason: 'cost-limit', usage: { isEstimate: true } });
    expect(mock.requests).toHaveLength(1);
  });

  it('has nothing asked of a model whose price is unknown, if there is a limit', async () => {
    const { attempt, mock } = await agentOn('azure', {
      settings: { maxCost: 1, model: 'team-coder' },
    });
    const result = await attempt('Read.', ['Done.']);
    expect(result).toMatchObject({ reason: 'error', message: expect.stringContaining('price') });
    expect(mock.requests).toEqual([]);
  });

  it.each(MOCK_NAMES.slice(HOSTED.length))('is nothing with %s on this machine', async (name) => {
    const { turn } = await agentOn(name, { settings: { maxCost: 0.000_01 } });
    expect((await turn('Read.', read('a.txt'))).usage.cost ?? 0).toBe(0);
  });
});

describe('a long thought', () => {
  it.each(HOSTED)('of 20,000 tokens is paid for once at %s', async (name) => {
    const { turn, mock } = await agentOn(name, { settings: { effort: 'high' } });
    await turn('Think.', { ...read('a.txt'), thinks: 20_000 });
    expect(mock.replies.map(({ isCut }) => isCut)).toEqual([false, false]);
  });

  it.each<MockName>(['openrouter', 'anthropic', 'openai', 'gemini'])(
    'that %s cuts off is not tried again at the same limit',
    async (name) => {
      const { attempt, mock } = await agentOn(name, {
        otherwise: { text: 'Never.', thinks: 500_000 },
      });
      const result = await attempt('Think.', []);
      const limits = mock.exchanges.map(({ limit, effort }) => `${limit} ${effort}`);
      expect(limits).toEqual([...new Set(limits)]);
      expect(result).toMatchObject({ message: expect.stringMatching(/limit/) });
      expect(mock.rejections).toEqual([]);
    },
  );
});

it.each(['chat', 'responses', 'messages'] as const)(
  'does not take an answer that llama.cpp cut off by %s for a whole one',
  async (wireFormat) => {
    const { attempt } = await agentOn('llama.cpp', {
      settings: { wireFormat, maxOutputTokens: 300 },
    });
    const cut = { text: 'word '.repeat(240), finish: 'length' };
    expect(await attempt('Tell me.', [cut, 'The end.'])).toMatchObject({
      reason: 'done',
      steps: 2,
    });
  },
);

describe('what a provider attaches', () => {
  it.each<MockName>(['gemini', 'deepseek'])(
    'goes back to %s at an endpoint of unknown kind',
    async (name) => {
      const { turn, mock } = await agentOn(name, { settings: { provider: undefined } });
      await turn('Read.', read('a.txt'), { ...read('b.txt'), reasoning: '' }, read('c.txt'));
      expect(mock.attachments).not.toEqual([]);
      expect(lostAttachments(mock, mock.attachments)).toEqual([]);
    },
  );

  it.each<MockName>(['groq', 'mistral'])(
    'does not upset %s at an endpoint of unknown kind',
    async (name) => {
      const { attempt } = await agentOn(name, { settings: { provider: undefined } });
      expect(await attempt('Read.', [read('a.txt'), 'Done.'])).toMatchObject({ reason: 'done' });
    },
  );
});

describe('a refused image', () => {
  const CUT = PNG.slice(0, 70);

  it.each(MOCK_NAMES.filter((name) => MOCKS[name].models[0]?.seesImages))(
    'is left out at %s, with a notice, and spoils nothing later',
    async (name) => {
      const { attempt, turn, mock, notices } = await agentOn(name);
      const result = await attempt({ text: 'Look.', images: [CUT] }, [read('a.txt'), 'Done.']);
      expect(result).toMatchObject({ reason: 'done' });
      expect(mock.rejections.length).toBeLessThanOrEqual(1);
      expect(notices()).toMatch(/image/i);

      await turn({ text: 'And this one.', images: [PNG] });
      expect(lastSent(mock, 'image')).toEqual([PNG]);
    },
  );

  it('is shown again to a model that can see, after a turn with one that cannot', async () => {
    const { attempt, turn, mock, switchTo } = await agentOn('anthropic');
    await turn({ text: 'Look.', images: [PNG] }, read('a.txt'));
    await switchTo(await openEndpoint('deepseek'));
    expect(await attempt('Go on.', [read('b.txt'), 'Done.'])).toMatchObject({ reason: 'done' });
    await switchTo(mock);
    await turn('Look again.');
    expect(lastSent(mock, 'image')).toEqual([PNG]);
  });

  it('does not take a sound one with it', async () => {
    const { attempt, turn, mock } = await agentOn('anthropic');
    await turn({ text: 'Look.', images: [PNG] });
    expect(await attempt({ text: 'Look.', images: [CUT] }, ['Done.'])).toMatchObject({
      reason: 'done',
    });
    expect(lastSent(mock, 'image')).toEqual([PNG]);
  });
});

describe('a rate limit with no Retry-After', () => {
  const inAMinute = () => Date.now() + 60_000;

  it.each<[MockName, () => Record<string, string>]>([
    ['openrouter', () => ({ 'X-RateLimit-Remaining': '0', 'X-RateLimit-Reset': `${inAMinute()}` })],
    ['openai', () => ({ 'x-ratelimit-remaining-tokens': '0', 'x-ratelimit-reset-tokens': '1m0s' })],
    [
      'anthropic',
      () => ({
        'anthropic-ratelimit-requests-remaining': '0',
        'anthropic-ratelimit-requests-reset': new Date(inAMinute()).toISOString(),
      }),
    ],
  ])('is waited out at %s, visibly', async (name, headers) => {
    const { attempt, all } = await agentOn(name);
    const body = { error: { code: 429, message: 'Rate limit exceeded.' } };
    const limited = () => ({ status: 429, headers: headers(), body });
    await attempt('Read.', [limited], ({ type }) => type === 'retry');
    expect(all('retry')).toHaveLength(1);
    expect(all('retry')[0]?.delayMs).toBeGreaterThan(30_000);
  });
});

describe('a small context', () => {
  const text = 'This needs some more careful thinking over. '.repeat(70);

  it.each(MOCK_NAMES.slice(HOSTED.length))('that %s tells of is never overrun', async (name) => {
    const { turn, mock } = await agentOn(name, { model: { context: 8000 } });
    await turn('Think.', ...reads(9, { text }));
    expect(lastSent(mock, 'text').join()).toContain(SUMMARY);
  });

  it.each(MOCK_NAMES)('is learnt from the refusal of %s', async (name) => {
    const documents = Object.fromEntries(
      Object.keys(MOCKS[name].documents(MOCKS[name].models, {})).map((path) => [path, undefined]),
    );
    const { attempt, turn, mock } = await agentOn(name, { model: { context: 8000 }, documents });
    expect(await attempt('Think.', [...reads(12, { text }), 'Done.'])).toMatchObject({
      reason: 'done',
    });
    expect(mock.rejections.length, mock.rejections.join('\n')).toBeLessThanOrEqual(3);
    await turn('Go on.', read('b.txt'));
  });
});

describe('a failure', () => {
  it.each(HOSTED)('names the key that %s refuses, and is not retried', async (name) => {
    const { attempt, switchTo, mock } = await agentOn(name);
    await switchTo({ ...mock, key: 'wrong-key' });
    const result = await attempt('Read.', []);
    expect(result).toMatchObject({ reason: 'error', message: expect.stringContaining('set-key') });
    expect(mock.requests.length).toBeLessThanOrEqual(1);
  });

  it.each(MOCK_NAMES.filter((name) => name !== 'llama.cpp'))(
    'names the model that %s lacks',
    async (name) => {
      const { attempt, mock } = await agentOn(name, { settings: { model: 'no-such-model' } });
      const result = await attempt('Read.', []);
      expect(result).toMatchObject({
        reason: 'error',
        message: expect.stringContaining('no-such-model'),
      });
      expect(mock.requests.length).toBeLessThanOrEqual(1);
    },
  );

  const event = (data: { type: string; [field: string]: unknown }) =>
    `event: ${data.type}\ndata: ${JSON.stringify(data)}\n\n`;
  const failed = (code: string, message: string) =>
    event({ type: 'response.failed', response: { status: 'failed', error: { code, message } } });

  it.each<[MockName, string[]]>([
    [
      'anthropic',
      [event({ type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } })],
    ],
    ['anthropic', [event({ type: 'ping' })]],
    ['openai', [failed('server_error', 'An error occurred while processing your request.')]],
    [
      'azure',
      [
        event({
          type: 'error',
          error: {
            type: 'too_many_requests',
            code: 'too_many_requests',
            message: 'Too Many Requests',
          },
        }),
      ],
    ],
    ['openai', [event({ type: 'response.created', response: { status: 'in_progress' } })]],
  ])('inside a 200 from %s is retried (%#)', async (name, frames) => {
    const { attempt, all } = await agentOn(name);
    const result = await attempt('Read.', [{ frames, end: 'close' }, 'Done.']);
    expect(result).toMatchObject({ reason: 'done', answer: 'Done.' });
    expect(all('retry')).toHaveLength(1);
  });
});

describe('an address as the provider documents it', () => {
  const DEPLOYMENT = '/openai/deployments/gpt-4o';

  it.each<[MockName, string, string?]>([
    ['anthropic', '/'],
    ['anthropic', '/v1/'],
    ['gemini', '/v1beta/openai/'],
    ['deepseek', '/v1'],
    ['azure', ''],
    ['azure', '/openai/v1/'],
    ['azure', '/openai/v1?api-version=preview'],
    ['azure', '/openai/responses?api-version=2025-04-01-preview'],
    ['azure', `${DEPLOYMENT}?api-version=2024-10-21`, 'gpt-4o'],
    ['azure', `${DEPLOYMENT}/chat/completions?api-version=2025-01-01-preview`, 'gpt-4o'],
    ['ollama', ''],
    ['ollama', '/v1/'],
    ['llama.cpp', ''],
    ['lm-studio', ''],
    ['vllm', '/v1/chat/completions'],
  ])('works for %s at "%s"', async (name, path, model) => {
    const { turn, switchTo } = await agentOn(name);
    const endpoint = await openEndpoint(name);
    await switchTo(endpoint, { baseUrl: endpoint.origin + path, model: model ?? endpoint.model });
    await turn('Read.', read('a.txt'));
  });
});
