import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { chooseModel, listModels } from '../../src/model/catalogue.ts';
import { createModel } from '../../src/model/create-model.ts';
import { findEndpoint } from '../../src/model/endpoint.ts';
import { fetchKeyInfo } from '../../src/model/key-info.ts';
import { DEFAULT_MODEL } from '../../src/model/model.ts';
import { ModelFacts } from '../../src/model/model-facts.ts';
import { connect, failure, KEY, makeAccess, refusal } from './harness.ts';

const sonnet = (version: string) => `anthropic/claude-sonnet-${version}`;
const unset = { model: undefined };

afterEach(() => vi.useRealTimers());

describe('the list of models', () => {
  test('has sizes, prices and abilities, and survives odd entries', async () => {
    const router = { id: 'router', pricing: { prompt: '-1', completion: '-1' } };
    const { access } = await connect([], { server: { models: ['a/b', router, {} as any] } });
    const prices = { prompt: 3, completion: 15 };
    expect(await listModels(access)).toEqual([
      { id: 'a/b', name: 'a/b', contextSize: 200_000, prices, tools: true, images: true },
      { id: 'router', name: 'router' },
    ]);
  });

  test('is kept for a day, and longer when the endpoint is down', async () => {
    vi.useFakeTimers({ toFake: ['Date'] });
    const { access, server } = await connect([]);
    const models = await listModels(access);
    expect(await listModels(access)).toEqual(models);
    expect(server.visits).toHaveLength(1);

    vi.setSystemTime(Date.now() + 25 * 3_600_000);
    await listModels(access);
    expect(server.visits).toHaveLength(2);

    await server.close();
    expect(await listModels(access, { refresh: true })).toEqual(models);
  });

  test('is fetched again if its stored copy is damaged', async () => {
    const { access } = await connect([]);
    const models = await listModels(access);
    const cache = join(access.folders.state, 'cache');
    writeFileSync(join(cache, readdirSync(cache)[0]), '{"for');
    expect(await listModels(access)).toEqual(models);
  });

  test('of a local server shows a new download at once', async () => {
    const list = { data: [{ id: 'one' }] };
    const { access } = await connect([], { server: { documents: { '/v1/models': list } } });
    await listModels(access);
    list.data.push({ id: 'two' });
    expect(await listModels(access)).toHaveLength(2);
  });
});

describe('with no model set', () => {
  test('OpenRouter gets the alias, without a look at the list', () => {
    expect(createModel(makeAccess({})).id).toBe('~anthropic/claude-sonnet-latest');
  });

  test('a refused alias gives way to the newest Sonnet', async () => {
    const models = [DEFAULT_MODEL, ...['5.9', '5.10', '6:free', '4'].map(sonnet)];
    const script = [refusal(400, `${DEFAULT_MODEL} is not a valid model ID`), 'Hi'];
    const { ask, model, said } = await connect(script, { settings: unset, server: { models } });
    await ask();
    expect(model.id).toBe(sonnet('5.10'));
    expect(said('notice')).toContain(sonnet('5.10'));
  });

  test("a local server's first chat model is used", async () => {
    const models = [{ id: 'nomic-embed-text' }, { id: 'qwen3:8b' }];
    const { ask, model, said } = await connect(['Hi'], { settings: unset, server: { models } });
    await ask();
    expect(model.id).toBe('qwen3:8b');
    expect(said('notice')).toContain('qwen3:8b');
  });

  test('a server with nothing to chat with says what it has', async () => {
    const { ask } = await connect([], { settings: unset, server: { models: ['text-embedder'] } });
    expect((await failure(ask())).hint).toMatch(/HAMSTER_MODEL.*text-embedder/);
  });

  test('no guess is made among the models of a remote service', () => {
    const endpoint = findEndpoint(makeAccess({ baseUrl: 'https://models.example/v1' }));
    const models = ['dear', 'cheap'].map((id) => ({ id, name: id }));
    expect(chooseModel(models, endpoint)).toBeUndefined();
  });
});

test.each(['anthropic/claude-sonet-5', 'Claude-Sonnet-5', 'sonnet'])(
  'the unknown model %s is not replaced, but a near one is suggested',
  async (model) => {
    const models = ['openai/gpt-5', sonnet('5')];
    const { ask, server } = await connect([], { settings: { model }, server: { models } });
    const hint = expect.stringContaining(`Did you mean ${sonnet('5')}?`);
    expect(await failure(ask())).toMatchObject({ kind: 'unknown-model', hint });
    expect(server.requests).toHaveLength(1);
  },
);

describe('the context size', () => {
  const loaded = [{ config: { context_length: 8192 } }];
  const studio = { key: 'm', max_context_length: 131_072, loaded_instances: loaded };

  test.each([
    ['the list', { '/v1/models': { data: [{ id: 'm', context_length: 1e6 }] } }, 1e6],
    ['llama.cpp', { '/props': { default_generation_settings: { n_ctx: 2048 } } }, 2048],
    ['LM Studio', { '/api/v1/models': { models: [studio] } }, 8192],
    ['Ollama', { '/api/ps': { models: [{ name: 'm:latest', context_length: 32_768 }] } }, 32_768],
    ['an idle Ollama', { '/api/ps': { models: [] } }, 4096],
    ['a server that does not tell', {}, undefined],
  ])('is read from %s', async (_name, documents, size) => {
    const { access } = await connect([], { server: { documents } });
    expect(await new ModelFacts(access).contextSize('m')).toBe(size);
  });

  test('of a routing variant is that of its model', async () => {
    const { access } = await connect([]);
    expect(await new ModelFacts(access).contextSize('test/model:nitro')).toBe(200_000);
  });

  test('that is set needs no request', async () => {
    const { access, server } = await connect([], { settings: { contextSize: 9000 } });
    expect(await new ModelFacts(access).contextSize('test/model')).toBe(9000);
    expect(server.visits).toEqual([]);
  });
});

describe('facts about a key', () => {
  test('give its use and limit, or say that it is wrong', async () => {
    const { access } = await connect([], { server: { key: KEY } });
    expect(await fetchKeyInfo(access)).toMatchObject({ used: 2.5, limit: 10, remaining: 7.5 });
    expect((await failure(fetchKeyInfo({ ...access, apiKey: 'other' }))).kind).toBe('wrong-key');
  });

  test('are absent on a server that keeps none', async () => {
    const { server } = await connect([]);
    expect(await fetchKeyInfo(makeAccess({ baseUrl: `${server.url}/local` }, KEY))).toBeUndefined();
  });
});
