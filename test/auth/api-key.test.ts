import { expect, test } from 'vitest';
import { findApiKey, readKey, removeApiKey, saveApiKey } from '../../src/auth/api-key.ts';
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
