import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ROLES } from '../../src/server/access/roles.ts';
import { allRoutes } from '../../src/server/routes/routes.ts';
import { built, ended, filesHolding, sourceWith } from '../environments/support.ts';
import { breakGit } from '../support/fake-programs.ts';
import { git, makeFolder, makeRepo } from '../support/folders.ts';
import { fetchBranch, PLANTED, serve } from './support.ts';

const NO = 401;
const everyone = (status: number) => [status, status, status, status, status];
const members = (status: number) => [NO, NO, status, status, status];
const creators = (status: number) => [NO, NO, 403, status, status];
const admins = (status: number) => [NO, NO, 403, 403, status];

/** For a stranger, an MCP token, a member, a Creator and an admin. A write names nothing real. */
const TABLE: Record<string, number[]> = {
  'GET /': everyone(200),
  'GET /page.js': everyone(200),
  'GET /page.css': everyone(200),
  'GET /icon.svg': everyone(200),
  'GET /api/session': everyone(200),
  'POST /api/session/admin-link': everyone(400),
  'POST /api/session/login': everyone(400),
  'GET /sign-in': everyone(302),
  'GET /callback': everyone(302),
  'GET /api/environments': members(200),
  'POST /api/environments': creators(400),
  'POST /api/suggested-commands': creators(400),
  'GET /api/environments/:name': members(200),
  'PATCH /api/environments/:name': creators(404),
  'DELETE /api/environments/:name': creators(404),
  'POST /api/environments/:name/refresh': members(404),
  'POST /api/environments/:name/reset': creators(404),
  'GET /api/environments/:name/log': members(200),
  'GET /api/environments/:name/briefs': members(200),
  'GET /api/deliveries': members(200),
  'POST /api/deliveries': members(400),
  'DELETE /api/delivery-requests/:id': members(200),
  'GET /api/deliveries/:id': members(200),
  'GET /api/deliveries/:id/events': members(200),
  'GET /api/deliveries/:id/diff': members(200),
  'POST /api/deliveries/:id/cancel': creators(409),
  'POST /api/deliveries/:id/retry': creators(409),
  'POST /api/deliveries/:id/push': creators(200),
  'GET /api/changes': members(200),
  'GET /api/members': admins(200),
  'POST /api/members': admins(400),
  'PATCH /api/members/:id': admins(404),
  'POST /api/members/:id/invite': admins(404),
  'DELETE /api/members/:id': admins(404),
  'GET /api/access': members(200),
  'DELETE /api/access/:id': members(404),
  'GET /api/audit': admins(200),
  'GET /git/:id/:ticket/:repo/info/refs': everyone(403),
  'POST /git/:id/:ticket/:repo/git-upload-pack': everyone(403),
  'GET /.well-known/oauth-protected-resource/mcp': everyone(200),
  'GET /.well-known/oauth-authorization-server': everyone(200),
  'POST /oauth/register': everyone(400),
  'GET /oauth/authorize': everyone(302),
  'GET /api/consent': members(400),
  'POST /api/consent': members(403),
  'POST /oauth/token': everyone(400),
  'POST /mcp': [NO, 400, NO, NO, NO],
  'GET /mcp': [NO, 405, NO, NO, NO],
  'POST /slack/commands': everyone(401),
  'DELETE /api/session': members(200),
};

it('answers every route for every role as the table says, and never with a value', async () => {
  const site = await serve({ slack: { signingSecret: 'secret' } });
  await site.createApp(sourceWith(), { install: 'echo $KEY' });
  const { environments, credentials } = site.team();
  const begun = await environments.deliver({ environment: 'app', brief: 'demo', by: 'another' });
  await ended(environments, begun);
  const people = ROLES.map((role) => site.join(role));
  const agent = {
    ...people[2].headers,
    authorization: `Bearer ${credentials.issue('mcp', people[2].id)}`,
    accept: 'application/json, text/event-stream',
  };

  const found: typeof TABLE = {};
  for (const endpoint of Object.keys(TABLE)) {
    const isRead = endpoint.startsWith('GET');
    const target = endpoint.replace(':name', isRead ? 'app' : 'gone').replace(':id', begun.id);
    found[endpoint] = [];
    for (const headers of [{}, agent, ...people.map((person) => person.headers)]) {
      const body = /^(POST|PATCH)/.test(endpoint) ? {} : undefined;
      found[endpoint].push((await site.send(target, { headers, body })).status);
    }
  }
  expect(found).toEqual(TABLE);
  const endpoints = allRoutes(site.team()).map(({ endpoint }) => endpoint);
  expect(endpoints.sort()).toEqual(Object.keys(TABLE).sort());
  expect((await people[2].call('GET /api/members')).status).toBe(401);
  expect(site.said.join() + JSON.stringify(site.model.requests)).not.toContain(PLANTED);
  expect(filesHolding(site.home, PLANTED)).toEqual([]);
});

it('lets a member deliver under their own name, into an Active environment only', async () => {
  const site = await serve();
  await site.createApp();
  const [member, admin] = [site.join('member'), site.join('admin')];
  const { environments } = site.team();
  const asked = { environment: 'app', brief: 'demo' };
  expect((await member.call('POST /api/deliveries', { ...asked, network: true })).status).toBe(403);
  const { json: begun } = await member.call('POST /api/deliveries', { ...asked, by: 'admin' });
  expect(await ended(environments, begun)).toMatchObject({ status: 'shipped', by: member.email });

  const [{ mirror, name }] = (await member.call(`GET /api/deliveries/${begun.id}`)).json.branches;
  const clone = makeRepo();
  await fetchBranch(clone, mirror, '+refs/*:refs/got/*');
  const refs = git(clone, 'for-each-ref', '--format=%(refname)', 'refs/got');
  expect(refs).toBe(`refs/got/heads/${name}\n`);
  if (process.platform !== 'win32') {
    const mend = breakGit('upload-pack', 'exit 128');
    await expect(fetchBranch(clone, mirror, name)).rejects.toThrow('500');
    mend();
  }

  const [repo] = (await environments.getEnvironment('app')).repos;
  await admin.call('PATCH /api/environments/app', { repos: [{ ...repo, install: 'exit 7' }] });
  expect(await built(environments)).toMatchObject({ status: 'needs_action' });
  const refused = await member.call('POST /api/deliveries', asked);
  expect(refused.json.error.message).toBe('The environment app is not Active.');
  expect(await environments.listDeliveries()).toHaveLength(1);

  await admin.call(`DELETE /api/members/${member.id}`);
  expect((await member.call('GET /api/environments')).status).toBe(401);
  await expect(fetchBranch(clone, mirror, name)).rejects.toThrow('403');
  expect((await admin.call('GET /api/audit')).json.entries.slice(0, 3)).toMatchObject([
    { actor: admin.email, action: 'member.remove', subject: member.email },
    {
      actor: admin.email,
      action: 'environment.edit',
      detail: 'changed the install command of app; began build 2',
    },
    { actor: member.email, action: 'delivery.start', via: 'cli', detail: 'demo into app' },
  ]);
});

it("holds a member to the server's cost limit, and to an environment that is renamed", async () => {
  const site = await serve({ maxCost: 2 }, {});
  await site.createApp();
  const [member, creator] = [site.join('member'), site.join('creator')];
  const { environments } = site.team();
  const asked = { environment: 'app', brief: 'demo' };
  const refused = await member.call('POST /api/deliveries', { ...asked, maxCost: 2.5 });
  expect([refused.status, refused.text]).toEqual([403, expect.stringContaining('more than $2.')]);
  const { json: begun } = await member.call('POST /api/deliveries', { ...asked, maxCost: 2 });
  await creator.call('PATCH /api/environments/app', { name: 'old' });
  expect(await ended(environments, begun)).toMatchObject({ status: 'blocked', environment: 'old' });

  const [repo] = (await environments.getEnvironment('old')).repos;
  const broken = { name: 'broken', repos: [{ ...repo, install: 'exit 7' }] };
  await creator.call('PATCH /api/environments/old', broken);
  await Promise.all([built(environments, 'broken'), site.createApp()]);
  const retried = await member.call(`POST /api/deliveries/${begun.id}/retry`);
  expect(retried.json.error.message).toBe('The environment broken is not Active.');
});

it("keeps a Creator off the server's disk, but for the folders that are listed", async () => {
  const [outside, shared] = [makeRepo(), makeFolder({ 'inside/file': '' })];
  symlinkSync(outside, join(shared, 'link'));
  const site = await serve({ server: { repoFolders: [shared] } });
  const creator = site.join('creator');
  const create = async (source: string) =>
    (await creator.call('POST /api/environments', { name: 'new', repos: [{ source }] })).status;
  const paths = [outside, ` ${outside}`, `file://${outside}`, '.', './a:b', join(shared, 'link')];
  for (const source of [...paths, `${shared}/..`]) expect(await create(source), source).toBe(403);
  expect(await create(join(shared, 'inside'))).toBe(200);
  expect((await creator.call('POST /api/suggested-commands', { source: outside })).status).toBe(
    403,
  );

  await site.createApp(outside);
  const edit = async (name: string) =>
    (await creator.call(`PATCH /api/environments/${name}`, { repos: [{ source: outside }] }))
      .status;
  expect([await edit('app'), await edit('new')]).toEqual([200, 403]);
});

it('always keeps an admin who has signed in', async () => {
  const site = await serve();
  const admin = site.join('admin');
  await admin.call('POST /api/members', { email: 'typo@example.com', role: 'admin' });
  expect((await admin.call('DELETE /api/members/owner')).status).toBe(200);
  expect((await admin.call(`DELETE /api/members/${admin.id}`)).status).toBe(409);
  expect((await admin.call(`PATCH /api/members/${admin.id}`, { role: 'member' })).status).toBe(409);
  expect((await admin.call('GET /api/session')).json.member.role).toBe('admin');
  expect((await admin.call('GET /api/audit')).json.entries[0].subject).toBe('owner');
});
