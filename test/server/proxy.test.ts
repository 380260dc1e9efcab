/** The server as a team runs it: on loopback, with nginx and TLS in front. */

import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it, onTestFinished } from 'vitest';
import which from 'which';
import { signIn, startProvider } from '../auth/login-provider.ts';
import { sourceWith } from '../environments/support.ts';
import { BRANCH } from '../ship/support.ts';
import { makeAuthority } from '../support/authority.ts';
import { cliIn } from '../support/cli.ts';
import { git, makeFolder, makeRepo } from '../support/folders.ts';
import { has } from '../support/needs.ts';
import { confirm, hasChromium, openPage, passProvider } from './browser.ts';
import { loginAt, serve } from './support.ts';

const nginx = which.sync('nginx', { nothrow: true, path: `${process.env.PATH}:/usr/sbin` });
const patiently = { timeout: 60_000 };

/** The lines in `location` are those that the manual gives. */
const configOf = (port: number, upstream: string) => `
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
  access_log off;
  ${['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((it) => `${it}_temp_path ${it};`).join(' ')}
  server {
    listen 127.0.0.1:${port} ssl;
    ssl_certificate cert.pem;
    ssl_certificate_key key.pem;
    location / {
      proxy_pass ${upstream};
      proxy_set_header Host $http_host;
      proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
      client_max_body_size 4m;
    }
  }
}`;

async function freePort() {
  const probe = createServer();
  await once(probe.listen(0, '127.0.0.1'), 'listening');
  const { port } = probe.address() as { port: number };
  await once(probe.close(), 'close');
  return port;
}

async function startNginx(port: number, upstream: string) {
  const authority = makeAuthority();
  const { cert, key } = authority.issue(['127.0.0.1']);
  const folder = makeFolder({ 'cert.pem': cert, 'key.pem': key, conf: configOf(port, upstream) });
  const args = ['-p', folder, '-c', join(folder, 'conf'), '-e', 'stderr'];
  const child = spawn(nginx as string, args, { stdio: 'ignore' });
  onTestFinished(() => void child.kill());
  const isUp = () => {
    const socket = connect(port, '127.0.0.1');
    return once(socket, 'connect').then(() => !!socket.destroy());
  };
  await expect.poll(isUp, patiently).toBe(true);
  return authority;
}

it.runIf(has('nginx', !!nginx) && hasChromium)(
  'serves a browser, the command line and git over https, through a restart',
  { timeout: 300_000 },
  async () => {
    const port = await freePort();
    const url = `https://127.0.0.1:${port}`;
    const provider = await startProvider({ webRedirect: `${url}/callback` });
    const site = await serve({
      ...loginAt(provider),
      server: { url, clientId: 'web', clientSecret: provider.client.secret },
    });
    const authority = await startNginx(port, site.url);
    await site.createApp(sourceWith());
    await site.join('admin').call('POST /api/members', { email: 'tester@example.com' });

    const { page, press, see, faults } = await openPage({ ignoreHTTPSErrors: true });
    await page.goto(url);
    await page.getByRole('link', { name: 'Sign in with' }).click();
    await passProvider(page, 'tester');
    await press('Deliver into app');
    const own = (await page.context().cookies()).filter(({ name }) => name.includes('hamster'));
    expect(own).toMatchObject([{ name: `__Host-hamster${port}-session`, secure: true }]);
    await page.getByLabel('Demo').check();
    // Meanwhile nginx answers with a page of its own.
    await site.restart(async () => {
      await confirm(page, 'Deliver');
      await see('could not be reached');
    });
    await confirm(page, 'Deliver');
    await see('Shipped');

    const [, ...args] = (await page.locator('.fetch').innerText()).split(' ');
    const clone = makeRepo();
    const env = { ...process.env, GIT_SSL_CAINFO: authority.file };
    await promisify(execFile)('git', args, { cwd: clone, env });
    expect(git(clone, 'show', `${BRANCH}:one.txt`)).toBe('one\n');

    const trust = { NODE_EXTRA_CA_CERTS: authority.file };
    const laptop = cliIn(makeFolder(), { ...provider.variables, ...trust, HAMSTER_SERVER: url });
    const login = laptop.start(['login']);
    await expect.poll(login.output, patiently).toMatch(/http:\S+\/auth\?\S+/);
    await fetch(await signIn(new URL(/http:\S+\/auth\?\S+/.exec(login.output())?.[0] as string)));
    await login.finished;
    expect(await laptop.json(['deliveries'])).toMatchObject([{ by: 'tester@example.com' }]);
    expect((await laptop.run(['deliver', 'demo', '--env', 'app'])).output).toContain(`${url}/git/`);
    expect(faults).toEqual([]);
  },
);
