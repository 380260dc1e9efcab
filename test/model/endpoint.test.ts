import { expect, test } from 'vitest';
import { PROVIDER_NAMES, PROVIDERS } from '../../src/config/providers.ts';
import { settingEntries } from '../../src/config/setting-names.ts';
import { checkKey, findEndpoint } from '../../src/model/endpoint.ts';
import { findKnownModel } from '../../src/model/known-models.ts';
import { connect, drive, failure, makeAccess } from './harness.ts';

const AZURE = 'https://team.openai.azure.com';
const GEMINI = 'https://generativelanguage.googleapis.com';

function describeEndpoint(settings: object) {
  const { provider, wireFormat, url, query } = findEndpoint(makeAccess(settings));
  return [provider?.name ?? 'unknown', wireFormat, url, `${new URLSearchParams(query)}`]
    .join(' ')
    .trim();
}

// biome-ignore format: one address a line
test.each([
  ['https://openrouter.ai/api', 'openrouter chat https://openrouter.ai/api/v1'],
  ['https://api.anthropic.com', 'anthropic messages https://api.anthropic.com/v1'],
  ['https://api.anthropic.com/v1/messages', 'anthropic messages https://api.anthropic.com/v1'],
  ['https://api.openai.com/v1/chat/completions', 'openai responses https://api.openai.com/v1'],
  ['https://eu.api.openai.com/', 'openai responses https://eu.api.openai.com/v1'],
  [AZURE, `azure responses ${AZURE}/openai/v1`],
  [`${AZURE}/?api-version=2024-10-21`, `azure responses ${AZURE}/openai/v1`],
  [`${AZURE}/openai/v1/?api-version=preview`, `azure responses ${AZURE}/openai/v1 api-version=preview`],
  [`${AZURE}/openai/responses?api-version=2025-04-01-preview`, `azure responses ${AZURE}/openai api-version=2025-04-01-preview`],
  [`${AZURE}/openai/deployments/coder`, `azure chat ${AZURE}/openai/deployments/coder api-version=2024-10-21`],
  [`${GEMINI}/v1beta`, `gemini chat ${GEMINI}/v1beta/openai`],
  [`${GEMINI}/v1beta/openai/chat/completions`, `gemini chat ${GEMINI}/v1beta/openai`],
  ['https://api.deepseek.com/chat/completions', 'deepseek chat https://api.deepseek.com/v1'],
  ['https://api.deepseek.com/anthropic', 'deepseek messages https://api.deepseek.com/anthropic/v1'],
  ['https://api.groq.com', 'groq chat https://api.groq.com/openai/v1'],
  ['http://127.0.0.1:11434/api', 'ollama chat http://127.0.0.1:11434/v1'],
  ['https://gateway.example/llm/v1/?team=a', 'unknown chat https://gateway.example/llm/v1 team=a'],
  ['https://gateway.example/v1/responses', 'unknown responses https://gateway.example/v1'],
  ['https://api.openai.com.example/v1', 'unknown chat https://api.openai.com.example/v1'],
])('%s is %s', (baseUrl, expected) => {
  expect(describeEndpoint({ baseUrl })).toBe(expected);
});

test("a provider's key never goes to another company's address", () => {
  const anthropic = 'anthropic messages https://api.anthropic.com/v1';
  expect(describeEndpoint({ provider: 'anthropic' })).toBe(anthropic);
  expect(describeEndpoint({ provider: 'anthropic', baseUrl: 'https://api.openai.com' })).toBe(
    anthropic,
  );
  expect(() => checkKey(findEndpoint(makeAccess({ provider: 'azure' }, 'key')))).toThrow(/address/);
});

test("a project's own settings need trust to say where a key goes, or what it costs", () => {
  const guarded = settingEntries.filter((entry) => !entry.safeInProject).map(({ key }) => key);
  const keys = ['provider', 'baseUrl', 'wireFormat', 'dialect', 'price.input', 'price.output'];
  expect(guarded).toEqual(expect.arrayContaining(keys));
});

test('every provider is in the table, and every default model has a price', () => {
  expect(PROVIDERS.map(({ name }) => name)).toEqual(PROVIDER_NAMES);
  const unpriced = PROVIDERS.filter(
    ({ name, defaultModel }) => defaultModel && !findKnownModel(name, defaultModel),
  );
  expect(unpriced.map(({ name }) => name)).toEqual(['openrouter']);
});

test('a bare host of unknown kind is tried with /v1 too', async () => {
  const { server } = await connect(['Hi']);
  const { ask, model } = drive(
    makeAccess({ baseUrl: new URL(server.url).origin, model: 'test/model' }),
  );
  expect((await ask()).message.text).toBe('Hi');
  expect(await model.contextSize(new AbortController().signal)).toBe(200_000);
});

test("a message holds neither an address's password nor its query", async () => {
  const { server } = await connect([{ status: 400, body: 'No.' }]);
  const baseUrl = `${server.url.replace('//', '//ada:hidden@')}?token=hidden`;
  const { message } = await failure(drive(makeAccess({ baseUrl, model: 'm' })).ask());
  expect(message).toBe(`${server.url} rejected the request (400): No.`);
  expect(server.visits[0].headers.authorization).toBe(`Basic ${btoa('ada:hidden')}`);
});
