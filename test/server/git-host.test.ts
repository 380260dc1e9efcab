/** Pushes over HTTP to git's own server, and pull requests by real versions of `gh`. */

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { createServer } from 'node:http';
import { delimiter, join } from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { ended, filesHolding, sourceWith } from '../environments/support.ts';
import { BRANCH } from '../ship/support.ts';
import { git, makeFolder } from '../support/folders.ts';
import { has, isWindows } from '../support/needs.ts';
import { useProxy } from '../support/proxy.ts';
import { serve } from './support.ts';

const TOKEN = 'token-value-5e1d';
const HOST = 'git.test';
const REPO = `https://${HOST}/acme/app`;
const GH = (process.env.HAMSTER_TEST_GH ?? '').split(delimiter).filter(Boolean);

/** As GitHub answers `gh`. Since 2025 it refuses any query for classic projects. */
function answerQuery(pulls: any[], { query, variables }) {
  if (query.includes('projectCards')) {
    return { errors: [{ message: 'Projects (classic) is being deprecated' }] };
  }
  if (query.includes('createPullRequest')) {
    const number = pulls.length + 1;
    const made = { id: `PR${number}`, number, url: `${REPO}/pull/${number}`, state: 'OPEN' };
    pulls.push({ ...made, ...variables.input });
    return { data: { createPullRequest: { pullRequest: { id: made.id, url: made.url } } } };
  }
  if (query.includes('pullRequests(')) {
    const nodes = pulls.map(({ number, url, body }) => ({ number, url, body }));
    const pageInfo = { hasNextPage: false };
    return {
      data: { repository: { pullRequests: { totalCount: nodes.length, nodes, pageInfo } } },
    };
  }
  if (query.includes('__type')) return { data: {} };
  const repository = { id: 'R1', name: 'app', owner: { login: 'acme' }, viewerPermission: 'WRITE' };
  const described = { ...repository, defaultBranchRef: { name: 'main' } };
  const isNetwork = query.includes('repo_000');
  return {
    data: isNetwork ? { viewer: { login: 'bot' }, repo_000: described } : { repository: described },
  };
}

async function serveGit(root: string, request, response) {
  const { pathname, search } = new URL(request.url, REPO);
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: root,
    GIT_HTTP_EXPORT_ALL: '1',
    REMOTE_USER: 'bot',
    REQUEST_METHOD: request.method,
    PATH_INFO: pathname,
    QUERY_STRING: search.slice(1),
    CONTENT_TYPE: request.headers['content-type'],
    HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
    GIT_PROTOCOL: request.headers['git-protocol'],
  };
  const backend = spawn('git', ['http-backend'], { env, stdio: ['pipe', 'pipe', 'ignore'] });
  backend.stdin.on('error', () => {}).end(await buffer(request));
  const output = await buffer(backend.stdout);
  const end = output.indexOf('\r\n\r\n');
  const headers = Object.fromEntries(
    output
      .subarray(0, end)
      .toString()
      .split('\r\n')
      .map((line) => line.split(': ')),
  );
  response.writeHead(Number.parseInt(headers.Status ?? '200', 10), headers);
  response.end(output.subarray(end + 4));
}

/** A host that only the test's proxy knows, and a server whose git and gh have a login for it. */
async function openHost() {
  const root = makeFolder();
  const bare = join(root, 'acme/app.git');
  git(root, 'clone', '--quiet', '--bare', sourceWith(), bare);
  const pulls: any[] = [];
  const login = `Basic ${btoa(`bot:${TOKEN}`)}`;
  const access = { mayPush: true };
  async function answerGit(request, response) {
    if (request.headers.authorization !== login)
      response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
    else if (request.url.includes('receive-pack') && !access.mayPush) response.writeHead(403).end();
    else await serveGit(root, request, response);
  }
  const server = createServer(async (request, response) => {
    const { url = '', headers } = request;
    if (!url.startsWith('/api/')) return answerGit(request, response);
    const sent = JSON.parse((await text(request)) || '{}');
    const pull = pulls.find(({ number }) => url === `/api/v3/repos/acme/app/pulls/${number}`);
    const edited = request.method === 'PATCH' && pull && Object.assign(pull, sent);
    const answer = url === '/api/graphql' ? answerQuery(pulls, sent) : edited;
    const status = headers.authorization !== `token ${TOKEN}` ? 401 : answer ? 200 : 404;
    response.writeHead(status, { 'content-type': 'application/json' });
    response.end(JSON.stringify(status === 200 ? answer : { message: 'Refused' }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const { port } = server.address() as { port: number };
  const { authority } = await useProxy({ hosts: { [HOST]: port } });
  const helper = `!f() { echo username=bot; echo password=${TOKEN}; }; f`;
  const home = makeFolder({ gitconfig: `[credential]\nhelper = "${helper}"\n` });
  const variables = {
    GIT_CONFIG_GLOBAL: join(home, 'gitconfig'),
    GIT_SSL_CAINFO: authority.file,
    SSL_CERT_FILE: authority.file,
    GH_CONFIG_DIR: home,
    GH_HOST: HOST,
    GH_ENTERPRISE_TOKEN: TOKEN,
    GH_NO_UPDATE_NOTIFIER: '1',
  };
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);

  const site = await serve();
  await site.createApp(`${REPO}.git`);
  const member = site.join('member');
  const { json } = await member.call('POST /api/deliveries', { environment: 'app', brief: 'demo' });
  const delivery = await ended(site.team().environments, json);
  const push = (body = {}) => member.call(`POST /api/deliveries/${json.id}/push`, body);
  return { site, bare, pulls, access, delivery, push };
}

describe.skipIf(isWindows)('a repo on a host', () => {
  it("is pushed to with the server's login, which nobody is shown", async () => {
    const { site, bare, access, delivery, push } = await openHost();
    expect(delivery.branches).toMatchObject([{ takesPullRequests: true }]);
    expect(await site.team().environments.suggestCommands({ source: `${REPO}.git` })).toEqual({});
    access.mayPush = false;
    expect(await push()).toMatchObject({ status: 409, text: expect.stringContaining('403') });
    access.mayPush = true;
    expect((await push()).status).toBe(200);
    expect(git(bare, 'show', `${BRANCH}:one.txt`)).toBe('one\n');
    expect(site.said.join()).not.toContain(TOKEN);
    expect(filesHolding(site.home, TOKEN)).toEqual([]);
  });

  describe.runIf(has('gh', GH.length > 0, 'HAMSTER_TEST_GH names none'))('with gh', () => {
    it.each(GH)('gets a pull request from %s, and then an update of it', async (gh) => {
      const { pulls, push } = await openHost();
      const programs = makeFolder();
      fs.symlinkSync(gh, join(programs, 'gh'));
      vi.stubEnv('PATH', programs + delimiter + process.env.PATH);
      const url = `${REPO}/pull/1`;
      const pushed = async () => (await push({ pullRequest: true })).json.branches[0].pushed;

      expect(await pushed()).toEqual({ status: 'created', url });
      expect(pulls).toMatchObject([{ title: 'Demo', headRefName: BRANCH, baseRefName: 'main' }]);
      pulls[0].body = 'A note of mine.';
      expect(await pushed()).toEqual({ status: 'updated', url });
      expect(pulls).toMatchObject([{ body: expect.stringMatching(/^A note of mine.*T-1/s) }]);
    });
  });
});
