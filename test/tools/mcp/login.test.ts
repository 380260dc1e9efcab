import { expect, test } from 'vitest';
import type { Browser } from '../../../src/auth/redirect.ts';
import { describeError } from '../../../src/platform/errors.ts';
import { logIn } from '../../../src/tools/mcp/log-in.ts';
import { McpServer } from '../../../src/tools/mcp/server.ts';
import type { WebEntry } from '../../../src/tools/mcp/server-entry.ts';
import { filesIn, makeContext } from '../../auth/account-support.ts';
import { signIn } from '../../auth/login-provider.ts';
import { startProtected } from './protected-server.ts';
import { greeter, serve } from './servers.ts';

function browser({ denies = false, tamper = (_: URLSearchParams) => {} } = {}): Browser {
  return {
    signal: new AbortController().signal,
    async visit(page) {
      const end = await signIn(page, { denies });
      tamper(end.searchParams);
      await fetch(end);
    },
  };
}

/** What a new Hamster would find. */
async function tryOut(entry: WebEntry, context: ReturnType<typeof makeContext>) {
  const server = new McpServer(
    { entry, scope: 'private' },
    { ...context, projectRoot: context.home },
  );
  const outcome = await server.listTools().then(([tool]) => tool?.name, describeError);
  await server.close();
  return outcome;
}

const NEEDS_LOGIN = 'The MCP server web needs a login.\nRun `hamster mcp login web`.';

test('logs in, renews the token once for several Hamsters, and notices the end', async () => {
  const { entry, provider, expire } = await startProtected();
  const context = makeContext();
  expect(await tryOut(entry, context)).toBe(NEEDS_LOGIN);

  await logIn(entry, context, browser());
  expect(await tryOut(entry, context)).toBe('greet');
  const holders = filesIn(context.home).filter((file) => file.includes('accessToken'));
  expect(holders).toEqual([expect.stringMatching(/^600 /)]);

  for (const issued of [2, 3]) {
    expire();
    const outcomes = await Promise.all([1, 2, 3].map(() => tryOut(entry, context)));
    expect(outcomes).toEqual(['greet', 'greet', 'greet']);
    expect(new Set(provider.refreshTokens).size).toBe(issued);
  }
  expire();
  await provider.endGrant();
  expect(await tryOut(entry, context)).toBe(NEEDS_LOGIN);
});

test('another server that takes the name does not get the token', async () => {
  const context = makeContext();
  await logIn((await startProtected()).entry, context, browser());
  const answer = greeter();
  const shown = new Set<unknown>();
  const other = await serve((request, response) => {
    shown.add(request.headers.authorization);
    return answer(request, response);
  });
  expect(await tryOut(other.entry, context)).toBe('greet');
  expect([...shown]).toEqual([undefined]);
});

test('a provider that is down does not end the login', async () => {
  const { entry, provider, expire } = await startProtected();
  const context = makeContext();
  await logIn(entry, context, browser());
  await tryOut(entry, context);
  expire();
  provider.close();
  expect(await tryOut(entry, context)).toContain('The login to web could not be renewed');
  expect(filesIn(context.home).join()).toContain(provider.refreshTokens[0]);
});

test.each([
  [{ denies: true }, 'End-User aborted'],
  [{ tamper: (answer: URLSearchParams) => answer.set('state', 'other') }, 'another login'],
  [{ tamper: (answer: URLSearchParams) => answer.set('iss', 'other') }, 'ssuer'],
  [{ tamper: (answer: URLSearchParams) => answer.set('code', 'other') }, 'grant'],
])('a login that goes wrong stores nothing (%#)', async (how, cause) => {
  const context = makeContext();
  await expect(logIn((await startProtected()).entry, context, browser(how))).rejects.toThrow(cause);
  expect(filesIn(context.home)).toEqual([]);
});

test('a provider that registers no clients takes a given one', async () => {
  const { entry, provider } = await startProtected({ registers: false });
  const context = makeContext();
  expect(await logIn(entry, context, browser()).catch(describeError)).toContain('--client-id');
  const oauth = { clientId: provider.client.id, clientSecret: provider.client.secret };
  await logIn({ ...entry, oauth }, context, browser());
  expect(await tryOut(entry, context)).toBe('greet');
});

test('over SSH, the last address is pasted', async () => {
  const { entry } = await startProtected();
  const context = makeContext();
  const pages: URL[] = [];
  const paste = async () => (await signIn(pages[0] as URL)).href;
  await logIn(entry, context, { ...browser(), visit: (page) => void pages.push(page), paste });
  expect(await tryOut(entry, context)).toBe('greet');
});

test('the browser is sent only to a web page', async () => {
  const { origin, entry } = await serve((request, response) => {
    const metadata = {
      issuer: origin,
      authorization_endpoint: 'file:///no/such/page',
      token_endpoint: `${origin}/token`,
      response_types_supported: ['code'],
    };
    const isAsked = request.url === '/.well-known/oauth-authorization-server';
    response.writeHead(isAsked ? 200 : 404).end(JSON.stringify(metadata));
  });
  const pages: URL[] = [];
  const watching = { ...browser(), visit: (page: URL) => void pages.push(page) };
  const login = logIn({ ...entry, oauth: { clientId: 'a' } }, makeContext(), watching);
  await expect(login).rejects.toThrow('file:// is not an https address');
  expect(pages).toEqual([]);
});
