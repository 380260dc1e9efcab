import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';
import { logIn } from '../../src/auth/login.ts';
import { type SettingsInput, settingsSchema } from '../../src/config/settings.ts';
import { openEnvironments } from '../../src/environments/local.ts';
import { digest } from '../../src/server/access/credentials.ts';
import type { MemberRole } from '../../src/server/access/roles.ts';
import { startServer } from '../../src/server/server.ts';
import { signIn, type startProvider } from '../auth/login-provider.ts';
import { ADDING, built, sourceWith } from '../environments/support.ts';
import { playing, type Script } from '../ship/support.ts';
import { scriptedSettings } from '../support/agent.ts';
import { makeFolder } from '../support/folders.ts';
import { startScriptedModel } from '../support/scripted-model.ts';

export const PLANTED = 'planted-value-7f3a9c1e';

export interface Sending {
  body?: object | string;
  headers?: Record<string, string>;
}

/** A real server with real environments and scripted workers. It keeps all that it has said. */
export async function serve(more: SettingsInput = {}, script: Script = ADDING) {
  const model = await startScriptedModel([], { otherwise: playing(script) });
  const home = makeFolder();
  const folders = { config: home, state: home };
  const flags = { keychain: 'off' as const, ...more, server: { port: 0, ...more.server } };
  const settings = settingsSchema.parse(scriptedSettings(model, flags));
  const said: string[] = [];
  const start = () =>
    startServer({
      settings,
      folders,
      openEnvironments: () => openEnvironments({ settings, folders }),
      log: (line) => said.push(line),
    });
  let server = await start();
  settings.server.port = server.port;
  onTestFinished(async () => {
    await server.close();
    await model.close();
  });

  /** Not by `fetch`, which would not send a `Host` or an `Origin` as it is given. */
  async function send(endpoint: string, { body, headers }: Sending = {}) {
    const [method, path] = endpoint.split(' ');
    const target = { host: '127.0.0.1', port: server.port, method, path, headers, agent: false };
    const sent = request(target).on('error', () => {});
    sent.end(typeof body === 'object' ? JSON.stringify(body) : body);
    const [response] = await once(sent, 'response');
    const answer = await text(response);
    said.push(answer);
    const isJson = response.headers['content-type']?.includes('json') && answer;
    const json = isJson ? JSON.parse(answer) : undefined;
    return { status: response.statusCode, headers: response.headers, text: answer, json };
  }

  /** Someone who was invited and has joined, with a session of the command line's kind. */
  function join(role: MemberRole, name: string = role) {
    const { members, credentials, signIn } = server.team;
    const email = `${name}@example.com`;
    members.invite({ member: members.admitOwner(), via: 'web' }, { email, role });
    const member = members.admit({ issuer: signIn.issuer, subject: name, email }, 'web');
    const bearer = { authorization: `Bearer ${credentials.issue('cli', member.id)}` };
    const headers = { ...bearer, 'content-type': 'application/json' };
    const call = (endpoint: string, body?: Sending['body']) => send(endpoint, { body, headers });
    return { ...member, call, headers };
  }

  async function createApp(source = sourceWith(), repo: object = {}) {
    const { environments } = server.team;
    const repos = [{ source, name: 'app', ...repo }];
    await environments.createEnvironment({ name: 'app', repos, variables: `KEY=${PLANTED}` });
    return built(environments);
  }

  return {
    send,
    join,
    createApp,
    said,
    home,
    model,
    url: `http://127.0.0.1:${server.port}`,
    team: () => server.team,
    adminLink: () => server.adminLink,
    async restart(meanwhile = async () => {}) {
      await server.close();
      await meanwhile();
      server = await start();
    },
  };
}

export type Site = Awaited<ReturnType<typeof serve>>;

export const loginAt = ({
  client,
}: {
  client: { issuer: string; id: string; secret: string };
}) => ({
  login: { issuer: client.issuer, clientId: client.id, clientSecret: client.secret },
});

/** Slack's side: five replies to a command at most, and a bot that is in one channel. */
export async function startSlack() {
  const posts: { path: string; text: string; response_type?: string; channel?: string }[] = [];
  const server = createServer(async (incoming, response) => {
    const path = incoming.url as string;
    const message = JSON.parse(await text(incoming));
    const isBot = path === '/api/chat.postMessage';
    const isTaken = isBot
      ? incoming.headers.authorization === 'Bearer xoxb-test' && message.channel === 'CJOINED'
      : posts.filter((post) => post.path === path).length < 5;
    if (isTaken) posts.push({ path, ...message });
    response.statusCode = isBot || isTaken ? 200 : 404;
    response.end(isBot ? JSON.stringify({ ok: isTaken, error: 'not_in_channel' }) : 'ok');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { posts, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

/** It must not block: the server that answers is in this process. */
export const fetchBranch = (cwd: string, url: string, refs: string) =>
  promisify(execFile)('git', ['fetch', '--quiet', url, refs], { cwd });

export function laptop() {
  const home = makeFolder();
  const settings = settingsSchema.parse({ keychain: 'off' });
  return { settings, folders: { config: home, state: home } };
}

export async function loggedIn(
  { client }: Awaited<ReturnType<typeof startProvider>>,
  user: string,
) {
  const context = laptop();
  const visit = (address: URL) => void signIn(address, { user }).then((back) => fetch(back));
  await logIn(context, client, { visit, signal: new AbortController().signal });
  return context;
}

/** The page on which a member lets a newly registered MCP client in, and how to redeem its code. */
export async function registerClient(site: Site, name = 'An editor') {
  const redirect_uri = `${site.url}/icon.svg`;
  const body = { client_name: name, redirect_uris: [redirect_uri] };
  const { client_id } = (await site.send('POST /oauth/register', { body })).json;
  const proof = { code_challenge: digest('verifier'), code_challenge_method: 'S256' };
  const query = new URLSearchParams({ response_type: 'code', client_id, redirect_uri, ...proof });
  const exchange = async (form: object) =>
    (
      await site.send('POST /oauth/token', {
        body: `${new URLSearchParams({ client_id, ...form })}`,
      })
    ).json;
  const redeem = (address: string) =>
    exchange({
      grant_type: 'authorization_code',
      code: new URL(address).searchParams.get('code'),
      code_verifier: 'verifier',
    });
  return { page: `${site.url}/oauth/authorize?${query}`, redeem, exchange };
}
