import { describe, expect, test } from 'vitest';
import { findApiKey, readKey, removeApiKey, saveApiKey } from '../../src/auth/api-key.ts';
import { withProvider } from '../../src/config/change-provider.ts';
import { PROVIDERS } from '../../src/config/providers.ts';
import { filesIn, makeContext } from './account-support.ts';

test('without a keychain, the key goes to a private file with a notice', async () => {
  const context = makeContext();
  const saved = await saveApiKey(context, 'sk-one');
  expect(saved.notice).toContain(context.home);
  expect(filesIn(context.home)).toEqual([expect.stringMatching(/^600 .*sk-one/)]);
  expect(await findApiKey(context)).toEqual({ key: 'sk-one', source: 'file' });

  expect(await removeApiKey(context)).toEqual({});
  expect(await findApiKey(context)).toBeUndefined();
  expect(filesIn(context.home)).toEqual([]);
});

test('the variable wins unless it is empty', async () => {
  const context = makeContext();
  await saveApiKey(context, 'sk-stored');
  const find = (key: string) => findApiKey({ ...context, env: { OPENROUTER_API_KEY: key } });
  expect(await find('sk-given\r\n')).toEqual({ key: 'sk-given', source: 'variable' });
  expect(await find('')).toMatchObject({ key: 'sk-stored' });
});

test('a stored key is found only for its own endpoint', async () => {
  const context = makeContext({ HAMSTER_BASE_URL: 'https://example.com/v1' });
  await saveApiKey(context, 'sk-one');
  const findAt = (url: string) => findApiKey(makeContext({ HAMSTER_BASE_URL: url }, context.home));
  expect(await findAt('https://EXAMPLE.com:443/v1/')).toMatchObject({ key: 'sk-one' });
  expect(await findAt('http://example.com/v1')).toBeUndefined();
  expect(await findAt('https://example.com/other/v1')).toBeUndefined();
  expect(await findAt('https://example.com@example.org/v1')).toBeUndefined();
});

test.each(['\ufeffsk-1\r\n', '"sk-1"', "export OPENROUTER_API_KEY='sk-1'", 'Bearer sk-1'])(
  'the key is found in the paste %j',
  (pasted) => expect(readKey(pasted)).toBe('sk-1'),
);

test.each(['', 'sk-1\nsk-2', 'sk-1…', 'sk-1'.repeat(2000)])(
  'what is not a key is refused and not repeated (%#)',
  (pasted) => expect(() => readKey(pasted)).toThrow(/^That is not an API key\.$/),
);

test("OpenRouter's key in the variable goes to no other provider", async () => {
  const context = makeContext({ HAMSTER_BASE_URL: 'https://example.com/v1' });
  const find = (key: string, dialect = 'auto') =>
    findApiKey({
      ...context,
      settings: { ...context.settings, dialect },
      env: { OPENROUTER_API_KEY: key },
    });
  expect(await find('sk-or-v1-abc')).toBeUndefined();
  expect(await find('sk-or-v1-abc', 'openrouter')).toMatchObject({ key: 'sk-or-v1-abc' });
  expect(await find('sk-theirs')).toMatchObject({ key: 'sk-theirs' });
});

describe("with every provider's variable set", () => {
  const all = Object.fromEntries(
    PROVIDERS.flatMap(({ keyVariables }) => keyVariables).map((name) => [name, `key-of-${name}`]),
  );
  const keyFor = async (provider: string, baseUrl: string, more = {}) => {
    const chosen = { HAMSTER_PROVIDER: provider, HAMSTER_BASE_URL: baseUrl };
    const env = { ...all, OPENROUTER_API_KEY: 'sk-or-v1-abc', ...chosen, ...more };
    return (await findApiKey(makeContext(env)))?.key;
  };

  test.each([
    ['', '', 'sk-or-v1-abc'],
    ['openrouter', '', 'sk-or-v1-abc'],
    ['anthropic', '', 'key-of-ANTHROPIC_API_KEY'],
    ['gemini', '', 'key-of-GEMINI_API_KEY'],
    ['ollama', '', undefined],
    ['', 'https://api.deepseek.com', 'key-of-DEEPSEEK_API_KEY'],
    ['azure', 'https://acme.openai.azure.com', 'key-of-AZURE_OPENAI_API_KEY'],
    ['vllm', 'http://gpu.example.com:8000/v1', 'key-of-VLLM_API_KEY'],
    ['anthropic', 'http://127.0.0.1:4000', 'key-of-ANTHROPIC_API_KEY'],
    ['anthropic', 'https://example.com/anthropic', undefined],
    ['openai', 'https://api.openai.com.example.com/v1', undefined],
    ['openrouter', 'https://example.com/v1', undefined],
    ['azure', 'https://example.com', undefined],
    ['', 'https://example.com/v1', undefined],
  ])('provider %j at %j gets %s', async (provider, baseUrl, key) => {
    expect(await keyFor(provider, baseUrl)).toBe(key);
  });

  test("an endpoint's key in OpenRouter's variable does not follow a change of provider", async () => {
    const env = {
      OPENROUTER_API_KEY: 'theirs',
      HAMSTER_BASE_URL: 'https://api.groq.com/openai/v1',
    };
    const context = makeContext(env);
    expect(await findApiKey(context)).toMatchObject({ key: 'theirs' });
    for (const provider of PROVIDERS.filter(({ name }) => name !== 'groq')) {
      const settings = withProvider(context.settings, provider);
      expect(await findApiKey({ ...context, settings }), provider.name).toBeUndefined();
    }
  });
});

test("a key stored for a provider is for each form of that provider's address, and no other", async () => {
  const context = makeContext({ HAMSTER_PROVIDER: 'deepseek' });
  await saveApiKey(context, 'sk-one');
  const findWith = (env: Record<string, string>) => findApiKey(makeContext(env, context.home));
  const short = { HAMSTER_BASE_URL: 'https://api.deepseek.com' };
  expect(await findWith(short)).toMatchObject({ key: 'sk-one' });
  expect(await findWith({})).toBeUndefined();
  expect(await findWith({ HAMSTER_PROVIDER: 'openai' })).toBeUndefined();
  const elsewhere = { HAMSTER_PROVIDER: 'deepseek', HAMSTER_BASE_URL: 'https://example.com/v1' };
  expect(await findWith(elsewhere)).toBeUndefined();

  await removeApiKey(makeContext(short, context.home));
  expect(await findApiKey(context)).toBeUndefined();
});

test.each([
  ['https://api.groq.com/openai/v1', { OPENROUTER_API_KEY: 'sk-or-planted' }, undefined],
  ['https://api.openai.com/v1', { OPENROUTER_API_KEY: 'planted', OPENAI_API_KEY: 'own' }, 'own'],
  ['http://api.anthropic.com', { ANTHROPIC_API_KEY: 'planted' }, undefined],
])('at %s, of %j only %s is used, whatever the dialect', async (address, env, key) => {
  const context = makeContext({ HAMSTER_BASE_URL: address });
  const settings = { ...context.settings, dialect: 'openrouter' as const };
  expect((await findApiKey({ ...context, settings, env }))?.key).toBe(key);
});
