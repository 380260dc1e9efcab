/** A reply that is not known to be whole never passes for an answer, and all that it cost is counted. */

import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { describe, expect, it, onTestFinished } from 'vitest';
import { SharedLimits } from '../../src/agent/limits.ts';
import { maskModel } from '../../src/agent/masked-model.ts';
import { Mask } from '../../src/platform/secrets/mask.ts';
import { answered, drive, failure, makeAccess, TASK } from './harness.ts';

/** Answers each request with the same events, or with a refusal. */
async function serve(provider: string, answer: (body: any) => object[] | string, model?: string) {
  const bodies: any[] = [];
  const server = createServer(async (request, response) => {
    if (request.method === 'GET') return response.end('{"data":[]}');
    bodies.push(JSON.parse(Buffer.concat(await request.toArray()).toString()));
    const events = answer(bodies.at(-1));
    if (typeof events === 'string') {
      return response.writeHead(400).end(JSON.stringify({ error: { message: events } }));
    }
    response.setHeader('content-type', 'text/event-stream');
    response.end(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  return { bodies, ...drive(makeAccess({ provider, baseUrl, model } as never, 'key')) };
}

const chat = (reason: string, delta: object = { content: 'Half' }, usage?: object) => [
  { choices: [{ delta, finish_reason: reason }], usage },
];
const message = (text: string, ...last: object[]) => [
  { type: 'message_start', message: { usage: { input_tokens: 10, output_tokens: 1 } } },
  { type: 'content_block_start', index: 0, content_block: { type: 'text', text } },
  ...last,
];
const stop = (reason: string) => ({ type: 'message_delta', delta: { stop_reason: reason } });
const REFUSAL = { type: 'message', content: [{ type: 'refusal', refusal: 'No.' }] };
const CALL = { tool_calls: [{ id: 'a', function: { name: 'read_file', arguments: '{}' } }] };

describe('an ending', () => {
  it.each<[string, object[], string]>([
    ['gemini', chat('function_call_filter: MALFORMED_FUNCTION_CALL'), 'dropped'],
    ['gemini', chat('content_filter: RECITATION'), 'refused'],
    ['mistral', chat('abort', CALL), 'dropped'],
    ['mistral', chat('new_word'), 'dropped'],
    ['mistral', chat('stop', { refusal: 'No.' }), 'refused'],
    ['anthropic', message('Half', stop('pause_turn')), 'dropped'],
    ['anthropic', message('Half', stop('model_context_window_exceeded')), 'context-overflow'],
    ['openai', [{ type: 'response.completed', response: { output: [REFUSAL] } }], 'refused'],
  ])('at %s of %j is a failure', async (provider, events, kind) => {
    const { ask } = await serve(provider, () => events);
    expect((await failure(ask())).kind).toBe(kind);
  });

  it('that is unknown still lets whole calls run', async () => {
    const { ask } = await serve('mistral', () => chat('new_word', CALL));
    expect((await ask()).message.toolCalls).toHaveLength(1);
  });
});

describe('cost', () => {
  const LONG = 'word '.repeat(30_000);
  const OVERLOADED = { type: 'error', error: { type: 'overloaded_error', message: 'Busy' } };

  it('of a lost reply goes by its length, and stops the retries at the limit', async () => {
    const { model, bodies } = await serve('anthropic', () => message(LONG, OVERLOADED));
    const allowance = new SharedLimits({ maxCost: 0.1 });
    const request = { system: '', messages: [TASK], tools: [], conversationId: 'a', onEvent() {} };
    const asked = allowance
      .meter(model)
      .complete({ ...request, signal: new AbortController().signal });
    await expect(asked).rejects.toThrow('cost limit');
    expect(bodies).toHaveLength(1);
    expect(allowance.usage.cost).toBeGreaterThan(0.1);
  });

  it('is not nothing where every count is zero', async () => {
    const usage = { prompt_tokens: 0, completion_tokens: 0 };
    const { ask, seen } = await serve('deepseek', () => chat('stop', { content: LONG }, usage));
    await ask();
    expect(seen('usage')[0]?.usage.cost).toBeGreaterThan(0.01);
  });

  it("is unknown with the user's own key and no figure from its provider", async () => {
    const usage = { prompt_tokens: 9, completion_tokens: 9, cost: 0, is_byok: true };
    const { ask, seen } = await serve('openrouter', () => chat('stop', undefined, usage));
    await ask();
    expect(seen('usage').map((event) => event.usage.cost)).toEqual([undefined]);
  });
});

it('asks vLLM for all the output that fits beside the prompt', async () => {
  const refusal = `'max_tokens' is too large: 60000. This model's maximum context length is 16384 tokens and your request has 3000 input tokens`;
  const answer = (body) => (body.max_tokens > 13_384 ? refusal : chat('stop'));
  const { ask, bodies } = await serve('vllm', answer, 'small');
  await ask([TASK], { maxOutputTokens: 60_000 });
  expect(bodies.map((body) => body.max_tokens)).toEqual([60_000, 13_384]);
});

it("masks a secret in another model's words, and leaves a model's own as they are", async () => {
  const secret = 'k3Jd9sLq0PzX4vB7';
  const call = { id: 'abcdefghi', function: { name: 'read_file', arguments: `{"a":"${secret}"}` } };
  const said = { content: secret, reasoning_content: secret, tool_calls: [call] };
  const { model, bodies } = await serve('deepseek', () => chat('tool_calls', said));
  const open = () => maskModel(model, () => new Mask([['TOKEN', secret]]));
  const request = {
    system: '',
    tools: [],
    conversationId: 'a',
    onEvent() {},
    signal: new AbortController().signal,
  };
  const first = open();
  const { message: reply } = await first.complete({ ...request, messages: [TASK] });
  for (const next of [first, open()])
    await next.complete({ ...request, messages: answered([TASK], reply) });
  expect(bodies.map((body) => JSON.stringify(body).includes(secret))).toEqual([false, true, false]);
});
