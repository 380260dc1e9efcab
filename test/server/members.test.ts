import fs from 'node:fs';
import { expect, it } from 'vitest';
import { logIn, refreshLogin } from '../../src/auth/login.ts';
import { Database, environmentsFolder } from '../../src/environments/store/database.ts';
import { digest } from '../../src/server/access/credentials.ts';
import { connectToServer } from '../../src/server/client.ts';
import { RATES } from '../../src/server/http/app.ts';
import { MIGRATIONS } from '../../src/server/migrations.ts';
import { signIn, startProvider } from '../auth/login-provider.ts';
import { ended, sourceWith } from '../environments/support.ts';
import { latch } from '../ship/support.ts';
import { write } from '../support/agent.ts';
import { laptop, loggedIn, loginAt, type Site, serve } from './support.ts';

const auditOf = (site: Site) => site.team().audit.read().entries;
const signal = new AbortController().signal;

async function withProvider(emails: Record<string, string> = {}) {
  const provider = await startProvider({ emails });
  const site = await serve(loginAt(provider));
  const list = async (user: string) =>
    connectToServer(site.url, await loggedIn(provider, user)).listEnvironments();
  return { provider, site, list, admin: site.join('admin') };
}

it("lets in a login whose address only UserInfo gives, by that person's own token", async () => {
  const { provider, site, list, admin } = await withProvider();
  await admin.call('POST /api/members', { email: 'guest@example.com' });
  const proofOf = async (user: string) => refreshLogin(await loggedIn(provider, user), signal);
  const [stranger, guest] = [await proofOf('stranger'), await proofOf('guest')];
  expect(guest?.identity.email).toBe('guest@example.com');
  const body = { idToken: stranger?.idToken, accessToken: guest?.accessToken };
  expect((await site.send('POST /api/session/login', { body })).status).toBe(401);

  await expect(list('stranger')).rejects.toMatchObject({
    message: 'The account of stranger@example.com is not invited.',
    hint: expect.stringContaining('--switch-account'),
  });
  expect(await list('guest')).toEqual([]);
  expect(auditOf(site).slice(0, 2)).toMatchObject([
    { actor: 'guest@example.com', action: 'session.sign-in', via: 'cli' },
    { actor: 'guest@example.com', action: 'member.join' },
  ]);
});

it('shows a server no access token where the ID token is enough', async () => {
  const provider = await startProvider({ idTokenHasEmail: true });
  expect(await refreshLogin(await loggedIn(provider, 'guest'), signal)).toMatchObject({
    identity: { email: 'guest@example.com' },
    accessToken: undefined,
  });
});

it('asks the provider for a new sign-in when the account is to be switched', async () => {
  const { client } = await startProvider();
  const prompts: unknown[] = [];
  const visit = (address: URL) => {
    prompts.push(address.searchParams.get('prompt'));
    void signIn(address).then((back) => fetch(back));
  };
  await logIn(laptop(), client, { visit, signal });
  await logIn(laptop(), client, { visit, signal }, { switchesAccount: true });
  expect(prompts).toEqual(['consent', 'login consent']);
});

it('tells the truth to an account that was made again, and lets an admin mend it', async () => {
  const { site, list, admin } = await withProvider({ remade: 'creator@example.com' });
  const creator = site.join('creator');
  await expect(list('remade')).rejects.toThrow('joined this server with another account');
  expect(site.team().members.find(creator.id)?.warning).toContain('Another account');
  const invited = await admin.call('POST /api/members', { email: creator.email });
  expect(invited.json.error.hint).toContain('Invite again');

  await admin.call(`POST /api/members/${creator.id}/invite`);
  expect((await creator.call('GET /api/environments')).status).toBe(401);
  await list('remade');
  expect(site.team().members.find(creator.id)).toMatchObject({ role: 'creator', warning: null });
  await expect(list('creator')).rejects.toThrow('with another account');
  await list('remade');
  expect(site.team().members.find(creator.id)?.warning).toBeNull();
});

it('follows a changed address, closes its invitation, and keeps their deliveries theirs', async () => {
  const emails: Record<string, string> = {};
  const { site, list, admin } = await withProvider(emails);
  await site.createApp();
  const [member, other] = [site.join('member'), site.join('creator')];
  const { json } = await member.call('POST /api/deliveries', { environment: 'app', brief: 'demo' });
  await ended(site.team().environments, json);
  await admin.call('POST /api/members', { email: 'new@example.com' });

  emails.member = 'New@example.com';
  await list('member');
  const listed = (await admin.call('GET /api/members')).json;
  expect(listed.filter(({ joinedAt }) => !joinedAt)).toEqual([]);
  expect(listed).toContainEqual(
    expect.objectContaining({ id: member.id, email: 'new@example.com' }),
  );
  expect(auditOf(site)[1]).toMatchObject({ actor: member.email, action: 'member.address' });
  expect((await member.call(`POST /api/deliveries/${json.id}/push`)).status).toBe(200);

  emails.member = other.email as string;
  await list('member');
  expect(site.team().members.find(member.id)).toMatchObject({
    role: 'member',
    warning: expect.stringContaining('listed for another member'),
  });
});

it('keeps an admin who can use the provider, unless the owner decides otherwise', async () => {
  const site = await serve();
  const admin = site.join('admin');
  const path = `/api/members/${admin.id}`;
  expect((await admin.call(`PATCH ${path}`, { role: 'creator' })).status).toBe(409);
  expect((await admin.call(`DELETE ${path}`)).status).toBe(409);
  expect((await admin.call(`POST ${path}/invite`)).status).toBe(409);
  const { members } = site.team();
  members.remove({ member: members.admitOwner(), via: 'web' }, admin.id);
  await site.restart();
  expect(site.adminLink()).toBeDefined();
});

it("keeps another admin's change to a member, and refuses a stale one of the same field", async () => {
  const site = await serve();
  const [admin, creator] = [site.join('admin'), site.join('creator')];
  const edit = (body: object) => admin.call(`PATCH /api/members/${creator.id}`, body);
  const was = { role: 'creator', slackUser: '' };
  await edit({ role: 'member', was });
  expect((await edit({ role: 'creator', slackUser: 'U12', was })).json).toMatchObject({
    role: 'member',
    slackUser: 'U12',
  });
  expect(await edit({ role: 'admin', was })).toMatchObject({
    status: 409,
    json: { error: { kind: 'stale', message: expect.stringContaining('their role to "member"') } },
  });
  expect((await edit({ slackUser: 'me' })).json.error.message).toContain('the Slack member ID');
});

it('ends the waiting reads of a member who is removed, and gives them nothing newer', async () => {
  const worker = latch();
  const site = await serve({}, { 'T-1': [worker.before(write('one.txt', 'one\n'))] });
  await site.createApp(sourceWith());
  const [admin, member] = [site.join('admin'), site.join('member')];
  const { environments, credentials } = site.team();
  const { id } = await environments.deliver({ environment: 'app', brief: 'demo' });
  await expect.poll(() => site.model.requests.length, { timeout: 60_000 }).toBe(1);
  const far = `after=${Number.MAX_SAFE_INTEGER}&waitMs=30000`;
  const { cursor } = await environments.readChanges();
  const reads = [`changes?after=${cursor}&waitMs=30000`, `deliveries/${id}/events?${far}`].map(
    (path) => member.call(`GET /api/${path}`),
  );
  const agent = site.send('POST /mcp', {
    headers: {
      ...member.headers,
      authorization: `Bearer ${credentials.issue('mcp', member.id)}`,
      accept: 'application/json, text/event-stream',
    },
    body: {
      jsonrpc: '2.0',
      id: 1,
      method: 'tools/call',
      params: { name: 'get_delivery', arguments: { id, wait: true } },
    },
  });
  // Requests are taken in the order of their connections, so those three are under way by now.
  await member.call('GET /api/environments/app/briefs');

  await admin.call(`DELETE /api/members/${member.id}`);
  worker.open();
  expect((await Promise.all(reads)).map(({ status }) => status)).toEqual([401, 401]);
  expect((await agent).text).toContain('You are not signed in');
  expect(await ended(environments, { id })).toMatchObject({ status: 'shipped' });
});

it('refuses a change from a browser unless it names the member who is signed in', async () => {
  const site = await serve();
  const [admin, creator] = [site.join('admin'), site.join('creator')];
  const cookie = `hamster${new URL(site.url).port}-session=${site.team().credentials.issue('web', admin.id)}`;
  const invite = async (named: object) => {
    const headers = { cookie, origin: site.url, 'sec-fetch-site': 'same-origin', ...named };
    const body = { email: 'guest@example.com' };
    return (await site.send('POST /api/members', { headers, body })).status;
  };
  expect([await invite({}), await invite({ 'hamster-member': creator.id })]).toEqual([409, 409]);
  expect(await invite({ 'hamster-member': admin.id })).toBe(200);
});

it("limits a stranger's requests by route, and by the address that a proxy adds", async () => {
  const statuses = async (send: (place: number) => Promise<{ status: number }>) => {
    const all: number[] = [];
    for (let place = 0; place <= RATES.eachAddress; place++) all.push((await send(place)).status);
    return all.slice(-2);
  };
  const from = (site: Site, forwarded: string, endpoint = 'GET /api/session') =>
    site.send(endpoint, { headers: { 'x-forwarded-for': forwarded } });

  const direct = await serve();
  const { headers } = direct.join('member');
  expect(await statuses((place) => from(direct, `192.0.2.${place}`))).toEqual([200, 429]);
  expect(Number((await from(direct, '')).headers['retry-after'])).toBeGreaterThan(0);
  expect((await direct.send('GET /api/session', { headers })).status).toBe(200);
  expect((await direct.send('GET /')).status).toBe(200);

  const body = () => ({ token: direct.team().credentials.issue('admin-link', null) });
  const link = 'POST /api/session/admin-link';
  expect(await statuses(() => direct.send(link, { body: body() }))).toEqual([200, 200]);
  expect(await statuses(() => direct.send(link, { body: { token: 'no' } }))).toEqual([401, 429]);

  const proxied = await serve({ server: { url: 'https://hamster.example.com' } });
  const rotating = (place: number) => from(proxied, `192.0.2.${place}, 2001:db8::${place + 1}`);
  expect(await statuses(rotating)).toEqual([200, 429]);
  expect((await from(proxied, '2001:db8:1::1')).status).toBe(200);
});

it('keeps the members and sign-ins that the first release stored', async () => {
  const site = await serve();
  const folders = { config: site.home, state: site.home };
  await site.restart(async () => {
    fs.rmSync(environmentsFolder(folders), { recursive: true });
    const database = new Database(folders);
    database.migrate('server', MIGRATIONS.slice(0, 1));
    database.run(
      "INSERT INTO members VALUES ('a', 'a@example.com', 'A', 'admin', 'U1', 'i', 's', 1)",
    );
    const row = [digest('token'), Date.now() + 60_000];
    database.run("INSERT INTO credentials VALUES (?, 'web', 'a', '{}', ?)", ...row);
    database.close();
  });
  const headers = { cookie: `hamster${new URL(site.url).port}-session=token` };
  expect((await site.send('GET /api/members', { headers })).json).toMatchObject([
    { id: 'a', email: 'a@example.com', role: 'admin', slackUser: 'U1', formerEmails: [] },
  ]);
  expect((await site.send('GET /api/access', { headers })).json).toMatchObject([
    { isCurrent: true },
  ]);
});
