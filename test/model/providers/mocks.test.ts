/** The mocks themselves: the makers' own clients can read them, and they refuse what they should. */

import Anthropic from '@anthropic-ai/sdk';
import OpenAI, { AzureOpenAI } from 'openai';
import { describe, expect, it, onTestFinished } from 'vitest';
import { MOCK_NAMES, type MockName, startProvider } from '../../support/providers/index.ts';

const SCHEMA = { type: 'object', properties: { path: { type: 'string' } } } as const;
const CALL = { text: 'I will look.', calls: [{ name: 'look', args: { path: 'a long name.txt' } }] };
const USER = { role: 'user', content: 'Hello.' } as const;
const LONG = 'word '.repeat(2000);

async function start(name: MockName, model = {}) {
  const mock = await startProvider(name, [], { otherwise: CALL, model });
  onTestFinished(mock.close);
  const options = { apiKey: mock.key ?? 'none', baseURL: mock.url, maxRetries: 0 };
  return { mock, options, model: mock.model };
}

const called = (id = 'abcdefghi', more = {}, json = '{}') => ({
  role: 'assistant',
  content: null,
  tool_calls: [{ id, type: 'function', function: { name: 'look', arguments: json }, ...more }],
});
const answered = (id = 'abcdefghi') => ({ role: 'tool', tool_call_id: id, content: 'Seen.' });
const after = (...messages: object[]) => ({ messages: [USER, ...messages] });
const toolOf = (parameters: object) => ({
  tools: [{ type: 'function', function: { name: 'look', parameters } }],
});
const CUT_IMAGE = {
  messages: [
    {
      role: 'user',
      content: [{ type: 'image_url', image_url: { url: 'data:image/png;base64,iVBORw0K' } }],
    },
  ],
};

describe('chat completions', () => {
  const names = MOCK_NAMES.filter((name) => name !== 'anthropic');

  it.each(names)('%s streams what the client can read', async (name) => {
    const { options, model } = await start(name);
    const stream = await new OpenAI(options).chat.completions.create({
      model,
      messages: [USER],
      stream: true,
    });
    let [text, json] = ['', ''];
    for await (const { choices } of stream) {
      text += choices[0]?.delta?.content ?? '';
      json += choices[0]?.delta?.tool_calls?.[0]?.function?.arguments ?? '';
    }
    expect([text, JSON.parse(json)]).toEqual([CALL.text, CALL.calls[0]?.args]);
  });

  it.each<[MockName, object, string]>([
    ['openrouter', { model: 'nope' }, 'not a valid model ID'],
    ['openrouter', after(called()), 'must be neighbours'],
    ['openrouter', after(called('a.b:0'), answered('a.b:0')), 'should match pattern'],
    [
      'openrouter',
      after({ ...called(), reasoning_details: [{ text: 'Hm.' }] }, answered()),
      'Invalid `signature`',
    ],
    ['openrouter', { max_tokens: 1_000_000 }, 'maximum context length'],
    ['openai', { max_tokens: 100 }, "Use 'max_completion_tokens'"],
    ['openai', toolOf(SCHEMA), 'use /v1/responses'],
    ['openai', { session_id: 'a' }, "Unknown parameter: 'session_id'"],
    ['openai', { reasoning_effort: 'minimal' }, 'Unsupported value'],
    ['openai', { model: 'gpt-4o', max_tokens: 20_000 }, 'at most 16384'],
    ['openai', { model: 'gpt-4o', ...toolOf({ anyOf: [SCHEMA] }) }, 'at the top level'],
    ['openai', after(called('x'.repeat(41)), answered('x'.repeat(41))), 'maximum length 40'],
    ['openai', after(called(), USER, answered()), 'must be followed by tool messages'],
    ['azure', { model: 'nope' }, 'DeploymentNotFound'],
    ['azure', toolOf(SCHEMA), 'use /v1/responses'],
    [
      'gemini',
      after(called(), answered()),
      '[{"error":{"code":400,"message":"Function call is missing',
    ],
    [
      'gemini',
      after(called('a', { extra_content: { google: { thought_signature: 'x' } } }), answered('a')),
      'Corrupted',
    ],
    ['gemini', { store: false }, 'Cannot find field'],
    [
      'gemini',
      toolOf({ type: 'object', properties: { all: { type: 'array' } } }),
      'items: missing',
    ],
    ['gemini', after({ role: 'assistant', content: '' }, USER), 'must not be empty'],
    ['deepseek', after(called(), answered()), 'must be passed back'],
    ['deepseek', CUT_IMAGE, 'unknown variant `image_url`'],
    ['deepseek', { max_tokens: 400_000 }, 'valid range'],
    ['mistral', { max_completion_tokens: 100 }, 'extra_forbidden'],
    ['mistral', after({ ...called(), reasoning_content: '' }, answered()), 'extra_forbidden'],
    ['mistral', after(called('call_1'), answered('call_1')), 'length of 9'],
    ['mistral', after(called(), answered(), USER), "Unexpected role 'user' after role 'tool'"],
    ['mistral', { reasoning_effort: 'low' }, 'not supported for this model'],
    [
      'groq',
      after({ ...called(), reasoning_content: '' }, answered()),
      "'reasoning_content' is unsupported",
    ],
    ['groq', { max_completion_tokens: 70_000 }, 'less than or equal to `65536`'],
    ['groq', CUT_IMAGE, 'content must be a string'],
    ['ollama', after(called('a', {}, '{"cut'), answered('a')), 'invalid tool call arguments'],
    ['llama.cpp', after({ role: 'user', content: LONG.repeat(14) }), 'exceed_context_size_error'],
    ['llama.cpp', after({ role: 'system', content: 'Late.' }), 'must be at the beginning'],
    ['lm-studio', toolOf({ type: 'object' }), 'Required'],
    ['vllm', { max_tokens: 32_768 }, 'you requested 32768 output tokens'],
    ...names
      .filter((name) => !/deepseek|groq/.test(name))
      .map((name): any => [name, CUT_IMAGE, 'image']),
  ])('%s refuses request %#', async (name, fields, reason) => {
    const { mock, model } = await start(name);
    const response = await fetch(`${mock.url}/chat/completions`, {
      method: 'POST',
      headers: { authorization: `Bearer ${mock.key}` },
      body: JSON.stringify({ model, messages: [USER], stream: true, ...fields }),
    });
    expect(await response.text()).toContain(reason);
    expect([response.ok, mock.rejections.length]).toEqual([false, 1]);
  });

  it.each(names.slice(0, 7))('%s refuses a wrong key', async (name) => {
    const { options, model, mock } = await start(name);
    const client = new OpenAI({ ...options, apiKey: 'wrong' });
    await expect(
      client.chat.completions.create({ model, messages: [USER], stream: true }),
    ).rejects.toMatchObject({
      status: name === 'gemini' ? 400 : 401,
    });
    expect(mock.exchanges).toEqual([]);
  });

  it('serves an Azure deployment only with a version', async () => {
    const { mock } = await start('azure');
    const request = { model: 'team-coder', messages: [USER], stream: true as const };
    const client = new AzureOpenAI({
      endpoint: mock.origin,
      apiKey: mock.key,
      apiVersion: '2024-10-21',
    });
    await client.chat.completions.create(request);
    expect(mock.visits[0]?.path).toBe('/openai/deployments/team-coder/chat/completions');
    const bare = new OpenAI({
      baseURL: `${mock.origin}/openai/deployments/team-coder`,
      apiKey: 'none',
      defaultHeaders: { 'api-key': mock.key },
    });
    await expect(bare.chat.completions.create(request)).rejects.toMatchObject({ status: 404 });
  });
});

describe('the Responses API', () => {
  async function firstStep(name: MockName = 'openai') {
    const { options, model } = await start(name);
    const tools = [{ type: 'function', name: 'look', parameters: SCHEMA, strict: false }];
    const ask = (input: any[], more = {}) =>
      new OpenAI(options).responses
        .stream({
          model,
          input,
          tools,
          store: false,
          reasoning: { summary: 'auto' },
          ...more,
        } as any)
        .finalResponse();
    const { output } = await ask([USER]);
    const [reasoning, { content, ...message }, { parsed_arguments: _, ...call }] = output as any[];
    const result = { type: 'function_call_output', call_id: call.call_id, output: 'Seen.' };
    return { ask, reasoning, message: { ...message, content: content[0].text }, call, result };
  }

  it.each<MockName>(['openai', 'azure', 'vllm'])('%s takes its own items back', async (name) => {
    const { ask, reasoning, message, call, result } = await firstStep(name);
    expect(JSON.parse(call.arguments)).toEqual(CALL.calls[0]?.args);
    expect((await ask([USER, reasoning, message, call, result])).status).toBe('completed');
  });

  it('refuses items that are changed, alone or from another provider', async () => {
    const { ask, reasoning, call, result } = await firstStep();
    const foreign = (await firstStep('azure')).reasoning;
    const bare = { ...reasoning, encrypted_content: undefined };
    const strict = {
      tools: [{ type: 'function', name: 'look', parameters: SCHEMA, strict: true }],
    };
    await expect(ask([USER, call, result])).rejects.toThrow("required 'reasoning' item");
    await expect(ask([USER, reasoning, USER])).rejects.toThrow('required following item');
    await expect(ask([USER, bare, call, result])).rejects.toThrow('not persisted');
    await expect(ask([USER, foreign, call, result])).rejects.toThrow('could not be verified');
    await expect(ask([USER, reasoning, call])).rejects.toThrow('No tool output found');
    await expect(ask([USER], { max_tokens: 50 })).rejects.toThrow('Unknown parameter');
    await expect(ask([USER], strict)).rejects.toThrow('additionalProperties');
  });
});

describe('the Messages API', () => {
  async function firstStep(first = {}) {
    const { options, model } = await start('anthropic');
    const tools = [{ name: 'look', input_schema: SCHEMA }];
    const ask = (messages: any[], more = {}) =>
      new Anthropic(options).messages
        .stream({ model, max_tokens: 2000, system: LONG, tools, messages, ...more })
        .finalMessage();
    const { content, usage } = await ask([USER], first);
    const [thinking, , call] = content as any[];
    const result = { type: 'tool_result', tool_use_id: call.id, content: 'Seen.' };
    const history = (blocks = [thinking, call], results: object[] = [result]) => [
      USER,
      { role: 'assistant', content: blocks },
      { role: 'user', content: results },
    ];
    return { ask, history, thinking, call, result, usage };
  }

  it('caches a prompt only when it is marked', async () => {
    const plain = await firstStep();
    expect((await plain.ask(plain.history())).usage.cache_read_input_tokens).toBe(0);

    const mark = { cache_control: { type: 'ephemeral' } };
    const { ask, history, usage } = await firstStep(mark);
    expect(usage.cache_creation_input_tokens).toBe(plain.usage.input_tokens);
    expect((await ask(history(), mark)).usage.cache_read_input_tokens).toBe(
      plain.usage.input_tokens,
    );
  });

  it('refuses thinking that is edited, unsigned or from another history', async () => {
    const { ask, history, thinking, call } = await firstStep();
    await expect(ask(history([{ ...thinking, thinking: 'Hm.' }, call]))).rejects.toThrow(
      'cannot be modified',
    );
    await expect(ask(history([{ ...thinking, signature: '' }, call]))).rejects.toThrow(
      'Invalid `signature`',
    );
    await expect(ask(history(), { system: 'New.' })).rejects.toThrow('different conversation');
    expect((await ask(history([call]), { system: 'New.' })).stop_reason).toBe('tool_use');
  });

  it('refuses what does not fit its schema', async () => {
    const { ask, history, call, result } = await firstStep();
    const text = (words: string) => ({ type: 'text', text: words });
    const budget = { thinking: { type: 'enabled', budget_tokens: 1024 } };
    await expect(ask(history([call], [text('First.'), result]))).rejects.toThrow(
      'immediately after',
    );
    await expect(ask(history([text('\n'), call]))).rejects.toThrow('non-whitespace');
    await expect(ask(history([{ ...call, id: 'a.b' }]))).rejects.toThrow('should match pattern');
    await expect(ask([USER], { max_tokens: 128_001 })).rejects.toThrow('maximum allowed');
    await expect(ask([USER], { stream_options: {} })).rejects.toThrow('Extra inputs');
    await expect(ask([USER], budget)).rejects.toThrow('not supported for this model');
  });
});
