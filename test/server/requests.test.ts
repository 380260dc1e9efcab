import { expect, it, vi } from 'vitest';
import { refreshLogin } from '../../src/auth/login.ts';
import { Refusal } from '../../src/environments/refusal.ts';
import { connectToServer } from '../../src/server/client.ts';
import { startProvider } from '../auth/login-provider.ts';
import { built, ended, filesHolding, sourceWith } from '../environments/support.ts';
import { write } from '../support/agent.ts';
import { makeFolder, writeFiles } from '../support/folders.ts';
import { laptop, loggedIn, loginAt, PLANTED, serve } from './support.ts';

it('takes the admin link once, and refuses other sites and other names', async () => {
  const site = await serve({ server: { url: 'https://hamster.example.com' } });
  const body = { token: site.adminLink()?.split('/').at(-1) as string };
  const [set] = (await site.send('POST /api/session/admin-link', { body })).headers['set-cookie'];
  expect(set).toMatch(/^__Host-.*HttpOnly; Secure; SameSite=Lax/);
  expect((await site.send('POST /api/session/admin-link', { body })).status).toBe(401);
  const cookie = set.split(';')[0];
  expect(filesHolding(site.home, cookie.split('=')[1])).toEqual([]);

  const invite = async (headers: object) => {
    const sending = { body: { email: 'a@example.com' }, headers: { cookie, ...headers } };
    return (await site.send('POST /api/members', sending)).status;
  };
  for (const origin of ['https://other.example', 'http://127.0.0.1:1', 'null']) {
    expect(await invite({ origin }), origin).toBe(403);
  }
  expect(await invite({})).toBe(403);
  expect(await invite({ host: 'rebound.example', origin: 'http://rebound.example' })).toBe(403);
  expect(site.team().members.list()).toHaveLength(1);
  expect(await invite({ host: 'hamster.example.com', origin: site.team().origin })).toBe(200);
  expect((await site.send('GET /')).headers['content-security-policy']).toContain(
    "default-src 'none'; script-src 'self'",
  );
});

it('will not listen or connect beyond loopback without TLS', async () => {
  await expect(serve({ server: { host: '0.0.0.0' } })).rejects.toThrow('unencrypted');
  expect(() => connectToServer('http://hamster.example.com', laptop())).toThrow('not encrypted');
});

it('refuses what is too large or malformed, and repeats none of it', async () => {
  const site = await serve();
  const admin = site.join('admin');
  const fields = { name: 'app', repos: [{ source: sourceWith() }] };
  const headers = { ...admin.headers, 'content-length': `${4 * 1024 * 1024 + 1}` };
  const answers = [
    await site.send('POST /api/environments', { headers }),
    await admin.call('POST /api/environments', { ...fields, variables: PLANTED.repeat(30_000) }),
    await admin.call('POST /api/environments', `{"variables": ${PLANTED}`),
    await admin.call('POST /api/environments', 'null'),
    await admin.call('GET /api/changes?after=soon'),
  ];
  expect(answers.map(({ status }) => status)).toEqual([413, 400, 400, 400, 400]);
  expect(site.said.join()).not.toContain(PLANTED);
  expect((await admin.call('GET /api/environments')).json).toEqual([]);
});

it("accepts only a fresh login, from the server's provider, of someone invited", async () => {
  const provider = await startProvider({ idTokenHasEmail: true });
  const site = await serve(loginAt(provider));
  const admin = site.join('admin');
  for (const name of ['guest', 'unverified']) {
    await admin.call('POST /api/members', { email: `${name}@example.com` });
  }
  const list = (context) => connectToServer(site.url, context).listEnvironments();
  await expect(list(laptop())).rejects.toThrow('You are not logged in');
  await expect(list(await loggedIn(provider, 'stranger'))).rejects.toThrow('is not invited');
  await expect(list(await loggedIn(provider, 'unverified'))).rejects.toThrow('no verified email');
  await expect(list(await loggedIn(await startProvider(), 'guest'))).rejects.toThrow('"iss"');

  const guest = await loggedIn(provider, 'guest');
  const idToken = (await refreshLogin(guest, new AbortController().signal))?.idToken as string;
  const show = async (idToken: string) =>
    (await site.send('POST /api/session/login', { body: { idToken } })).status;
  expect([await show(idToken), await show(`${idToken.slice(0, -8)}AAAAAAAA`)]).toEqual([200, 401]);
  vi.setSystemTime(Date.now() + 5 * 60_000);
  expect(await show(idToken).finally(() => vi.useRealTimers())).toBe(401);

  const sameAddress = { issuer: site.team().signIn.issuer, subject: 'new', email: admin.email };
  expect(() => site.team().members.admit(sameAddress as never, 'web')).toThrow(
    'with another account',
  );
  await site.restart();
  expect(site.adminLink()).toBeUndefined();
});

it('serves the command line through a restart in mid-build and in mid-delivery', async () => {
  const provider = await startProvider({ rotates: true });
  const script = { 'T-1': [write('one.txt', 'one\n')], 'T-2': [{ hang: true } as object] };
  const site = await serve(loginAt(provider), script);
  site.join('admin');
  const api = connectToServer(site.url, await loggedIn(provider, 'admin'));
  const [name, gates] = ["a/b?'; DROP TABLE members; %2e", makeFolder()];
  const install = `until test -e ${gates}/go; do sleep 0.1; done`;
  const repos = [{ source: sourceWith({}, [{}, { after: [1] }]), install }];
  await expect(api.getEnvironment(name)).rejects.toBeInstanceOf(Refusal);

  await api.createEnvironment({ name, repos });
  const patiently = { timeout: 60_000 };
  await expect
    .poll(() => api.getEnvironment(name), patiently)
    .toMatchObject({ status: 'in_progress' });
  await site.restart(async () => writeFiles(gates, { go: '' }));
  expect(await built(api, name)).toMatchObject({ name, status: 'active', build: 2 });

  const begun = await api.deliver({ environment: name, brief: 'demo' });
  const followed = ended(api, begun);
  await expect.poll(() => JSON.stringify(site.model.requests), patiently).toContain('task is T-2');
  await site.restart();
  const cutOff = await followed;
  expect(cutOff).toMatchObject({ status: 'failed', branches: [{ pushed: null }] });
  expect(cutOff.events).toEqual((await ended(site.team().environments, begun)).events);

  script['T-2'] = [write('two.txt', 'two\n')];
  site.team().credentials.revokeAll('cli');
  const retried = await ended(api, await api.retryDelivery(begun.id));
  expect(retried).toMatchObject({ status: 'shipped', by: 'admin@example.com' });
  expect((await api.diffDelivery(retried.id))[0].patch).toMatch(/\+one[\s\S]*\+two/);
  await api.close();
});
