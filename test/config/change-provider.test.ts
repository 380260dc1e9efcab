import { expect, test } from 'vitest';
import { withProvider } from '../../src/config/change-provider.ts';
import { loadSettings } from '../../src/config/load-settings.ts';
import { findAddress, findProvider, PROVIDERS, type Provider } from '../../src/config/providers.ts';
import { saveUserSetting } from '../../src/config/save-settings.ts';
import { makeFolder } from '../support/folders.ts';

const GATEWAY = 'https://gateway.example.com/v1';
const OLLAMA = 'http://localhost:11434/v1';
const OPENAI = 'https://api.openai.com/v1';

function load(file: object, env = {}, flags = {}) {
  const home = makeFolder();
  const folders = { config: home, state: home };
  for (const [key, value] of Object.entries(file)) saveUserSetting(folders, key, value);
  return loadSettings({ projectRoot: makeFolder(), folders, env, flags }).settings;
}

const named = (name: string) => PROVIDERS.find((provider) => provider.name === name) as Provider;

test.each([
  [{ provider: 'anthropic', model: 'claude', baseUrl: GATEWAY }, {}, 'openai', OPENAI, undefined],
  [{ baseUrl: OLLAMA, model: 'qwen' }, {}, 'openai', OPENAI, undefined],
  [{ model: 'anthropic/claude' }, {}, 'openai', OPENAI, undefined],
  [
    { model: 'anthropic/claude' },
    {},
    'openrouter',
    'https://openrouter.ai/api/v1',
    'anthropic/claude',
  ],
  [{}, { HAMSTER_MODEL: 'gpt' }, 'openai', OPENAI, 'gpt'],
  [{}, { HAMSTER_MODEL: 'openai/gpt-oss' }, 'groq', named('groq').address, 'openai/gpt-oss'],
  [{ provider: 'openai', model: 'gpt', baseUrl: GATEWAY }, {}, 'openai', GATEWAY, 'gpt'],
  [{ baseUrl: GATEWAY, model: 'gpt' }, {}, 'openai', OPENAI, undefined],
  [{}, { HAMSTER_BASE_URL: GATEWAY, HAMSTER_MODEL: 'gpt' }, 'openai', GATEWAY, 'gpt'],
  [{ providerUrls: { openai: GATEWAY } }, {}, 'openai', GATEWAY, undefined],
  [
    { provider: 'openai', baseUrl: GATEWAY },
    { HAMSTER_PROVIDER: 'groq' },
    'openai',
    GATEWAY,
    undefined,
  ],
])('%j and %j with --provider %s mean %s and %s', (file, env, provider, address, model) => {
  const settings = load(file, env, { provider });
  expect([findAddress(settings), settings.model]).toEqual([address, model]);
});

test("an address that shows another provider wins over a saved provider and its model's price", () => {
  const file = { provider: 'anthropic', model: 'claude', 'price.input': 3, maxSteps: 7 };
  const settings = load(file, { HAMSTER_BASE_URL: OLLAMA });
  expect(findProvider(settings)?.name).toBe('ollama');
  expect([settings.model, settings.price.input, settings.maxSteps]).toEqual([
    undefined,
    undefined,
    7,
  ]);
});

test('with no provider named, the sources of settings combine freely', () => {
  const settings = load({ model: 'qwen/qwen3', contextSize: 8192 }, { HAMSTER_BASE_URL: OLLAMA });
  expect(settings).toMatchObject({ model: 'qwen/qwen3', contextSize: 8192, baseUrl: OLLAMA });
});

test("a change away and back returns to the company's gateway", () => {
  const away = withProvider(load({ provider: 'anthropic', baseUrl: GATEWAY }), named('openai'));
  expect(findAddress(away)).toBe(OPENAI);
  expect(findAddress(withProvider(away, named('anthropic')))).toBe(GATEWAY);
});
