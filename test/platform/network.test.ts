import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { dirname } from 'node:path';
import { inspect } from 'node:util';
import { gzipSync } from 'node:zlib';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { explainNetworkFailure, networkFetch } from '../../src/platform/network.ts';
import { findProxy } from '../../src/platform/proxies.ts';
import { makeAuthority } from '../support/authority.ts';
import { type ProxyOptions, useProxy } from '../support/proxy.ts';

afterEach(() => vi.unstubAllEnvs());

function setVariables(variables: Record<string, string | undefined>) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
}

async function listen(server: net.Server) {
  const sockets: net.Socket[] = [];
  server.on('connection', (socket) => sockets.push(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return `127.0.0.1:${server.address().port}`;
}

const serve = async (answer: http.RequestListener) =>
  `http://${await listen(http.createServer(answer))}`;

const echo: http.RequestListener = async (request, response) => {
  const { method, url, headers } = request;
  const [, status, location] = /^\/(30\d)\?(.*)/.exec(url) ?? [];
  const body = Buffer.concat(await request.toArray()).toString();
  if (status) response.writeHead(Number(status), { location }).end();
  else response.end(JSON.stringify({ method, url, headers, body }));
};

async function behindProxy(options: ProxyOptions = {}, answer = echo) {
  return useProxy({ hosts: { 'api.test': await serve(answer) }, ...options });
}

const json = async (...call: Parameters<typeof fetch>) => (await networkFetch(...call)).json();

async function failure(url: string) {
  const error = await networkFetch(url).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(TypeError);
  return { ...explainNetworkFailure(error, url), logged: inspect(error, { depth: null }) };
}

describe('the choice of a proxy', () => {
  const choose = (url: string, env: NodeJS.ProcessEnv) => findProxy(new URL(url), env)?.url.origin;

  it.each([
    ['https://a.test', { HTTPS_PROXY: 'http://s:1', HTTP_PROXY: 'http://p:1' }, 'http://s:1'],
    ['http://a.test', { HTTPS_PROXY: 'http://s:1', HTTP_PROXY: 'http://p:1' }, 'http://p:1'],
    ['http://a.test', { HTTPS_PROXY: 'http://s:1' }, undefined],
    ['https://a.test', { HTTP_PROXY: 'http://p:1' }, 'http://p:1'],
    ['https://a.test', { https_proxy: 'low:1', HTTPS_PROXY: 'up:1' }, 'http://low:1'],
    ['https://a.test', { https_proxy: ' ', HTTPS_PROXY: ' "HTTPS://up:1/" ' }, 'https://up:1'],
    ['http://a.test', { all_proxy: 'me:pw@[::1]:1' }, 'http://[::1]:1'],
    ['https://a.test', { ALL_PROXY: 'socks5://x:1', HTTPS_PROXY: 's:1' }, 'http://s:1'],
    ['https://a.test', { ALL_PROXY: 'socks5://x:1', no_proxy: 'a.test' }, undefined],
  ])('for %s with %o is %s', (url, env, expected) => {
    expect(choose(url, env)).toBe(expected);
  });

  it.each(
    'localhost LOCALHOST. a.localhost 127.0.0.1 127.9.9.9 [::1] [::ffff:127.0.0.1] 0.0.0.0'.split(
      ' ',
    ),
  )('is none for %s', (host) =>
    expect(choose(`http://${host}:8`, { ALL_PROXY: 'socks5://p:1' })).toBeUndefined(),
  );

  it.each([
    ['*', 'a.test', true],
    ['x.test, *', '10.1.2.3', true],
    ['corp.test', 'a.corp.test', true],
    ['corp.test', 'notcorp.test', false],
    ['.corp.test', 'corp.test', true],
    ['*.CORP.test', 'a.b.corp.test.', true],
    [' x.test  corp.test ;y.test', 'corp.test', true],
    ['https://corp.test/', 'corp.test', true],
    ['corp.test:443', 'corp.test', true],
    ['corp.test:8443', 'corp.test', false],
    ['10.0.0.0/8', '10.1.2.3', true],
    ['10.0.0.0/16', '10.1.2.3', false],
    ['10.0.0.0/99,10.0.0.0/,.,2.3', '10.1.2.3', false],
    ['10.1.*', '10.1.2.3', true],
    ['10.1.*', '10.11.2.3', false],
    ['10.1.2.3:443', '10.1.2.3', true],
    ['fd00::/8', '[fd12::1]', true],
    ['fd12:0::1', '[fd12::1]', true],
    ['[fd12::1]:80', '[fd12::1]', false],
    ['', 'localhost.test', false],
  ])('with NO_PROXY=%j, goes direct to %s: %s', (NO_PROXY, host, isDirect) => {
    expect(choose(`https://${host}`, { HTTPS_PROXY: 'p:1', NO_PROXY }) === undefined).toBe(
      isDirect,
    );
  });
});

describe('behind a proxy', () => {
  it.each([{}, { isSecure: true }, { login: 'CORP\\me:p@ss/w#rd%' }])(
    'tunnels https once, and hands over plain http whole, with %o',
    async (options) => {
      const proxy = await behindProxy(options);
      for (const url of ['https://api.test/a', 'https://api.test/a', 'http://api.test/a']) {
        const seen = await json(url, { method: 'POST', body: 'é', headers: { 'X-Key': 'k' } });
        expect(seen).toMatchObject({ url: '/a', body: 'é', headers: { host: 'api.test' } });
        expect(seen.headers['x-key']).toBe('k');
        expect(seen.headers).not.toHaveProperty('proxy-authorization');
      }
      expect(proxy.requests).toEqual(['CONNECT api.test:443', 'POST http://api.test/a']);
    },
  );

  it('takes a password that was not escaped', async () => {
    const proxy = await behindProxy({ login: 'me:12#a/b@c%' });
    setVariables({ HTTPS_PROXY: `me:12#a/b@c%@${proxy.host}` });
    expect((await networkFetch('https://api.test')).status).toBe(200);
  });

  it('chooses again at each redirect, and reaches loopback directly', async () => {
    const proxy = await behindProxy();
    const response = await networkFetch(`https://api.test/302?${proxy.hosts['api.test']}/end`);
    expect(await response.json()).toMatchObject({ url: '/end' });
    expect(proxy.requests).toEqual(['CONNECT api.test:443']);
  });

  it.each([
    ['https://api.test', 'http://me:hunter2@HOST', /refused the login \(HTTP 407\)/, true],
    ['http://api.test', 'http://me:hunter2@HOST', /refused the login \(HTTP 407\)/, true],
    ['https://api.test', 'HOST', /wants a login/, true],
    ['https://api.test:8443', 'me:right@HOST', /refused to connect to api.test:8443/, true],
    ['https://other.test', 'me:right@HOST', /could not reach other.test/, false],
    ['https://api.test', 'https://me:hunter2@HOST', /No TLS connection/, true],
    ['https://api.test', 'socks5h://me:hunter2@HOST', /ALL_PROXY names a SOCKS proxy/, true],
    ['https://api.test', 'http://me:hunter2', /ALL_PROXY does not hold the address/, true],
    ['https://api.test', 'ftp://me:hunter2@HOST', /does not hold the address/, true],
    ['https://api.test', 'http://me:hunter2@HOST/proxy.pac', /does not hold the address/, true],
  ])('explains %s through %s, without the password', async (url, address, message, isPermanent) => {
    const proxy = await behindProxy({ login: 'me:right' });
    const ALL_PROXY = address.replace('HOST', proxy.host);
    setVariables({ HTTPS_PROXY: undefined, HTTP_PROXY: undefined, ALL_PROXY });
    const found = await failure(url);
    expect(found).toMatchObject({ message: expect.stringMatching(message), isPermanent });
    expect(JSON.stringify(found)).not.toMatch(/hunter2|me:right|bWU6/);
  });

  it('blames a proxy that hangs up, and not the server', async () => {
    const host = await listen(net.createServer((socket) => socket.destroy()));
    setVariables({ ALL_PROXY: host });
    for (const url of ['https://api.test', 'http://api.test']) {
      const message = expect.stringContaining(`The proxy ${host} did not answer`);
      expect(await failure(url)).toMatchObject({ message, isPermanent: false });
    }
  });

  it('says so when the proxy takes only NTLM', async () => {
    const reply = 'HTTP/1.1 407 No\r\nProxy-Authenticate: NTLM\r\n\r\n';
    const server = http.createServer().on('connect', (_, socket) => socket.end(reply));
    setVariables({ HTTPS_PROXY: await listen(server) });
    expect((await failure('https://api.test')).hint).toContain('NTLM');
  });

  it('hangs up on a silent proxy when it is interrupted', async () => {
    const server = net.createServer();
    setVariables({ HTTPS_PROXY: await listen(server) });
    const stop = new AbortController();
    const asked = networkFetch('https://api.test', { signal: stop.signal });
    const [socket] = await once(server, 'connection');
    stop.abort(new Error('Stopped'));
    await expect(asked).rejects.toThrow('Stopped');
    await once(socket.resume(), 'close');
  });
});

describe('certificates', () => {
  it.each([
    'NODE_EXTRA_CA_CERTS',
    'SSL_CERT_FILE',
    'CURL_CA_BUNDLE',
    'REQUESTS_CA_BUNDLE',
    'SSL_CERT_DIR',
  ])('are trusted once %s names their authority', async (name) => {
    const { issue, file } = makeAuthority();
    const url = `https://${await listen(https.createServer(issue(['127.0.0.1']), echo))}`;
    const hint = expect.stringContaining('set NODE_EXTRA_CA_CERTS');
    expect(await failure(url)).toMatchObject({ hint, isPermanent: true });
    setVariables({ [name]: name.endsWith('DIR') ? dirname(file) : file });
    expect((await networkFetch(url)).status).toBe(200);
  });

  it.each([
    ['expired', 'The certificate of api.test has expired.'],
    ['other name', 'The certificate of api.test was made for another name.'],
  ] as const)('are refused for good when %s', async (flaw, message) => {
    await behindProxy({ flaw });
    expect(await failure('https://api.test')).toMatchObject({ message, isPermanent: true });
  });

  it("name the proxy's own, and a variable that names no file", async () => {
    const proxy = await behindProxy({ isSecure: true });
    setVariables({ NODE_EXTRA_CA_CERTS: `${proxy.authority.file}.gone` });
    expect(await failure('https://api.test')).toMatchObject({
      message: expect.stringContaining(`The certificate of the proxy ${proxy.host}`),
      hint: expect.stringContaining('NODE_EXTRA_CA_CERTS names a file that cannot be read'),
    });
  });
});

describe('as fetch', () => {
  it('sends a form and a Request', async () => {
    const url = await serve(echo);
    const form = await json(url, { method: 'POST', body: new URLSearchParams({ a: 'b c' }) });
    expect(form.body).toBe('a=b+c');
    expect(form.headers['content-type']).toContain('x-www-form-urlencoded');
    const request = new Request(url, { method: 'DELETE', body: 'x', headers: { a: 'b' } });
    expect(await json(request)).toMatchObject({ method: 'DELETE', body: 'x', headers: { a: 'b' } });
  });

  it('follows redirects as asked, and takes no key to another origin', async () => {
    const [here, there] = [await serve(echo), await serve(echo)];
    const init = { method: 'POST', body: 'x', headers: { 'x-api-key': 'k', authorization: 'k' } };
    expect(await json(`${here}/307?/a`, init)).toMatchObject(init);
    expect(await json(`${here}/303?/a`, init)).toMatchObject({ method: 'GET', body: '' });
    const moved = await networkFetch(`${here}/308?${there}/a`, init);
    expect(moved).toMatchObject({ url: `${there}/a`, redirected: true });
    expect(await moved.text()).not.toContain('"k"');
    expect((await networkFetch(`${here}/302?/a`, { redirect: 'manual' })).status).toBe(302);
    await expect(networkFetch(`${here}/302?/a`, { redirect: 'error' })).rejects.toThrow(TypeError);
    const circle = await serve((_, response) => response.writeHead(302, { location: '/' }).end());
    expect((await failure(circle)).logged).toContain('too many redirects');
  });

  it('reads an empty answer and a packed one', async () => {
    const url = await serve(({ url }, response) =>
      url === '/empty'
        ? response.writeHead(204).end()
        : response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync('text')),
    );
    expect((await networkFetch(`${url}/empty`)).body).toBeNull();
    expect(await (await networkFetch(url)).text()).toBe('text');
  });

  it.each(['abort', 'cancel', 'cut'])('streams through a tunnel until the %s', async (end) => {
    let served: http.ServerResponse;
    await behindProxy({}, (_, response) => {
      served = response;
      response.write('first');
    });
    const stop = new AbortController();
    const reader = (
      await networkFetch('https://api.test', { signal: stop.signal })
    ).body.getReader();
    expect(`${(await reader.read()).value}`).toBe('first');
    const closed = once(served, 'close');
    if (end === 'abort') stop.abort(new Error('Stopped'));
    if (end === 'cut') served.destroy();
    if (end === 'cancel') await reader.cancel();
    else await expect(reader.read()).rejects.toThrow(end === 'cut' ? 'terminated' : 'Stopped');
    await closed;
  });
});
