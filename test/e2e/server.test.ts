import { expect, it, onTestFinished } from 'vitest';
import { signIn, startProvider } from '../auth/login-provider.ts';
import { sourceWith } from '../environments/support.ts';
import { playing } from '../ship/support.ts';
import { write } from '../support/agent.ts';
import { cliIn, modelEnv } from '../support/cli.ts';
import { makeFolder, writeFiles } from '../support/folders.ts';
import { startScriptedModel } from '../support/scripted-model.ts';

const patiently = { timeout: 60_000 };

it('serves a logged-in laptop, and takes up a build again after being killed', async () => {
  const { variables } = await startProvider();
  const otherwise = playing({ 'T-1': [write('one.txt', 'one\n')] });
  const model = await startScriptedModel([], { otherwise });
  onTestFinished(() => model.close());
  const host = cliIn(makeFolder(), { ...variables, ...modelEnv(model) });
  writeFiles(host.home, { 'config.json': '{"runner": "host", "view": {"kind": "clone"}}' });
  async function serve(port: string) {
    const server = host.start(['serve', '--port', port]);
    onTestFinished(async () => void (server.child.kill() && (await server.finished)));
    await expect.poll(server.output, patiently).toContain('Hamster is serving');
    return server;
  }

  const first = await serve('0');
  await expect.poll(first.output, patiently).toContain('admin-link');
  const [, origin, token] = /(\S+)\/#\/admin-link\/(\S+)/.exec(first.output()) as string[];
  const post = (path: string, body: object, cookie = '') =>
    fetch(origin + path, {
      method: 'POST',
      body: JSON.stringify(body),
      headers: { origin, cookie },
    });
  const [cookie] = (await post('/api/session/admin-link', { token })).headers.getSetCookie();
  await post('/api/members', { email: 'tester@example.com', role: 'admin' }, cookie.split(';')[0]);
  expect(await (await fetch(`${origin}/page.js`)).text()).toContain('New environment');

  const laptop = cliIn(makeFolder(), { ...variables, HAMSTER_SERVER: origin });
  const login = laptop.start(['login']);
  await expect.poll(login.output, patiently).toMatch(/http:\S+\/auth\?\S+/);
  await fetch(await signIn(new URL(/http:\S+\/auth\?\S+/.exec(login.output())?.[0] as string)));
  await login.finished;

  const gates = makeFolder();
  const install = `printf 'under%s\\n' way; until test -e ${gates}/go; do sleep 0.1; done`;
  const creating = laptop.start([
    'env',
    'create',
    'app',
    '--repo',
    sourceWith(),
    '--install',
    install,
  ]);
  await expect.poll(creating.output, patiently).toContain('underway');
  first.child.kill('SIGKILL');
  writeFiles(gates, { go: '' });
  const second = await serve(new URL(origin).port);
  await creating.finished;

  const delivered = await laptop.run(['deliver', 'demo', '--env', 'app']);
  expect(delivered, delivered.output).toMatchObject({ code: 0 });
  expect(delivered.output).toContain(`${origin}/git/`);
  expect(await laptop.json(['env', 'list'])).toMatchObject([{ status: 'active', build: 2 }]);
  expect(delivered.output).toContain('It is unverified');
  expect(second.output()).not.toContain('admin-link');

  const beside = await host.run(['serve', '--admin-link']);
  expect(beside, beside.output).toMatchObject({ code: 0 });
  const [, again] = new RegExp(`${origin}/#/admin-link/(\\S+)`).exec(beside.output) as string[];
  expect((await post('/api/session/admin-link', { token: again })).status).toBe(200);
});
