import { describe, expect, onTestFinished, test } from 'vitest';
import { findApiKey } from '../../src/auth/api-key.ts';
import { guideToKey } from '../../src/operations/first-run.ts';
import { setKey, setKeyInBrowser } from '../../src/operations/keys.ts';
import { login, readAccount, whoami } from '../../src/operations/login.ts';
import { filesIn, makeContext } from '../auth/account-support.ts';
import { ISSUED_KEY, startKeyIssuer } from '../auth/key-issuer.ts';
import { signIn, startProvider } from '../auth/login-provider.ts';
import { startScriptedModel } from '../support/scripted-model.ts';

const KEY = 'sk-or-v1-right';

/** A user who gives `answers` in turn, picks options by label, and hands each address to `browse`. */
function makeUser(answers: (string | (() => Promise<string>))[] = [], browse = (_: URL) => {}) {
  const screen: string[] = [];
  return {
    screen,
    signal: new AbortController().signal,
    say(text: string) {
      screen.push(text);
      const address = /visit:\n(\S+)/.exec(text)?.[1];
      if (address) browse(new URL(address));
    },
    async ask(question: string, { secret = false } = {}) {
      const next = answers.shift();
      const answer = typeof next === 'function' ? await next() : next;
      screen.push(`${question}: ${secret ? '' : answer}`);
      return answer;
    },
    async choose<T>(_: string, options: { label: string; value: T }[]) {
      const wanted = answers.shift();
      screen.push(...options.map(({ label }) => label));
      return options.find(({ label }) => label.includes(String(wanted)))?.value;
    },
  };
}

async function startEndpoint(options = {}) {
  const model = await startScriptedModel([], { key: KEY, ...options });
  onTestFinished(model.close);
  return { model, context: makeContext({ HAMSTER_BASE_URL: model.url }) };
}

describe('setKey', () => {
  test('stores a key that works, and never shows it', async () => {
    const { context } = await startEndpoint();
    const user = makeUser([KEY]);
    await setKey(context, user);
    await whoami(context, user);
    expect(await findApiKey(context)).toMatchObject({ key: KEY });
    expect(user.screen.join()).toContain('$2.50 used, $7.50 of its limit left');
    expect(user.screen.join()).not.toContain(KEY);
  });

  test('a rejected key does not replace the stored one', async () => {
    const { context } = await startEndpoint();
    await setKey(context, makeUser(), KEY);
    await expect(setKey(context, makeUser(), 'sk-wrong')).rejects.toThrow('not stored');
    expect(await findApiKey(context)).toMatchObject({ key: KEY });
  });

  test('an unreachable endpoint stores the key with a notice', async () => {
    const { context, model } = await startEndpoint();
    await model.close();
    const user = makeUser();
    await setKey(context, user, KEY);
    expect(user.screen[0]).toContain('not checked');
    expect(await findApiKey(context)).toMatchObject({ key: KEY });
  });

  test('over SSH, a pasted code gives a key, stored with a notice if it cannot be checked', async () => {
    const context = makeContext({
      HAMSTER_BASE_URL: await startKeyIssuer(),
      SSH_TTY: '/dev/pts/1',
    });
    const pages: URL[] = [];
    const readCode = async () => (await fetch(pages[0])).text();
    const user = makeUser([readCode], (page) => pages.push(page));
    await setKeyInBrowser(context, user);
    expect(user.screen.join()).toContain('no way to check a key');
    expect(await findApiKey(context)).toMatchObject({ key: ISSUED_KEY });
  });
});

describe('guideToKey', () => {
  test('asks again after a wrong key', async () => {
    const { context } = await startEndpoint();
    const user = makeUser(['Paste', 'sk-wrong', 'Paste', KEY]);
    expect(await guideToKey(context, user)).toBe(true);
    expect(user.screen.join()).toContain('rejected that key');
    expect(await findApiKey(context)).toMatchObject({ key: KEY });
  });

  test('saves a local server and one of its models', async () => {
    const { model } = await startEndpoint({ key: undefined, models: ['small', 'large'] });
    const context = makeContext();
    const user = makeUser(['this machine', 'Another', new URL(model.url).host, 'large']);
    expect(await guideToKey(context, user)).toBe(true);
    const { settings } = makeContext({}, context.home);
    expect(settings).toMatchObject({ baseUrl: model.url, model: 'large' });
  });

  test('offers the browser for OpenRouter, and stores nothing when the user gives up', async () => {
    const context = makeContext();
    const user = makeUser();
    expect(await guideToKey(context, user)).toBe(false);
    expect(user.screen.join()).toContain('in my browser');
    expect(filesIn(context.home)).toEqual([]);
  });
});

describe('login', () => {
  const browser =
    (options = {}) =>
    (page: URL) =>
      void signIn(page, options).then((end) => fetch(end));

  test('explains how to make a Google client when there is none', async () => {
    const user = makeUser();
    await expect(login(makeContext(), user)).rejects.toThrow('No OAuth client');
    expect(user.screen[0]).toContain('"Desktop app"');
  });

  test('asks for a client, and saves it only once it has worked', async () => {
    const { client } = await startProvider();
    const context = makeContext({ HAMSTER_LOGIN_ISSUER: client.issuer });
    const denying = makeUser([client.id, client.secret], browser({ denies: true }));
    await expect(login(context, denying)).rejects.toThrow('denied');
    expect(filesIn(context.home)).toEqual([]);

    const user = makeUser([client.id, client.secret], browser());
    await login(context, user);
    expect(user.screen).toContain('Logged in as tester@example.com.');
    expect(user.screen.join()).not.toContain(client.secret);
    const { settings } = makeContext({}, context.home);
    expect(settings.login).toMatchObject({ clientId: client.id, clientSecret: client.secret });
  });

  test('the report tells an active login from an ended one and an unchecked one', async () => {
    const provider = await startProvider();
    const context = makeContext(provider.variables);
    const user = makeUser([], browser());
    const status = async () => (await readAccount(context, user.signal)).login.status;
    expect(await status()).toBe('none');
    await login(context, user);
    expect(await status()).toBe('active');
    await provider.endGrant();
    expect(await status()).toBe('ended');
    provider.close();
    expect(await status()).toBe('unchecked');
  });
});
