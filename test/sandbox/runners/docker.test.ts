import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import Docker from 'dockerode';
import {
  afterAll,
  afterEach,
  beforeAll,
  beforeEach,
  describe,
  expect,
  it,
  onTestFinished,
  vi,
} from 'vitest';
import type { SettingsInput } from '../../../src/config/settings.ts';
import { dockerRunner } from '../../../src/sandbox/runners/docker/runner.ts';
import type { CommandLine, Launch } from '../../../src/sandbox/runners/runner.ts';
import { hasDocker, isPodman, testDocker } from '../../support/docker.ts';
import { makeFolder, readText, saveByRename, snapshot, writeFiles } from '../../support/folders.ts';
import { bundleScript, isGrowing, launch, makeContext, run, until } from './launching.ts';

const LIMITS = { image: testDocker.image, memory: '256m', cpus: 1, processes: 64 };
const TICKER = `trap '' TERM; while :; do echo tick >> "$1"; sleep 0.05; done`;

const serving = (port: number) =>
  `node -e "http.createServer((_, r) => r.end('inside')).listen(${port}, () => console.log('up'))"`;
const fetching = (port: number) => `wget -qO- http://127.0.0.1:${port}`;

function openDraft(settings: SettingsInput = {}) {
  const context = makeContext({ docker: LIMITS, ...settings });
  const view = makeFolder({ 'ticker.sh': TICKER, 'pkg/a.txt': 'draft' });
  const runner = dockerRunner.create(context);
  return {
    context,
    view,
    close: () => runner.close(),
    run: (command: CommandLine, rest?: Partial<Launch>) => run(runner, view, command, rest),
    start: (command: CommandLine, rest?: Partial<Launch>) => launch(runner, view, command, rest),
  };
}

function ownDraft(settings?: SettingsInput) {
  const draft = openDraft(settings);
  onTestFinished(draft.close);
  return draft;
}

const engine = () => new Docker({ socketPath: testDocker.socket });

function containersOf(projectRoot: string) {
  const filters = { label: [`hamster.project=${projectRoot}`] };
  return engine().listContainers({ all: true, filters });
}

async function serve(handler: http.RequestListener, path?: string) {
  const server = http
    .createServer(handler)
    .listen(path ? { path } : { host: '127.0.0.1', port: 0 });
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return { server, port: (server.address() as AddressInfo).port };
}

const outside: http.RequestListener = (_, response) => response.end('outside');

describe.runIf(hasDocker())('the Docker runner', () => {
  let draft: ReturnType<typeof openDraft>;
  beforeAll(() => {
    draft = openDraft();
  });
  beforeEach(() => void vi.stubEnv('DOCKER_HOST', testDocker.host));
  afterEach(() => vi.unstubAllEnvs());
  afterAll(() => draft.close());

  it("shows the view at the project's path, and makes files that are the user's", async () => {
    const { projectRoot } = draft.context;
    const line = `pwd; cat a.txt; echo err > /dev/stderr; mkdir out; : > ${projectRoot}/pkg/out/b; exit 3`;
    expect(await draft.run(line, { startFolder: 'pkg' })).toEqual({
      code: 3,
      stdout: `${projectRoot}/pkg\ndraft`,
      stderr: 'err\n',
    });
    expect(fs.statSync(join(draft.view, 'pkg/out/b')).uid).toBe(process.getuid?.());
    expect(snapshot(projectRoot)).toEqual({});
  });

  it('keeps one container, with its limits and without capabilities', async () => {
    const { stdout } = await draft.run('grep CapBnd /proc/self/status; touch /etc/x || echo no');
    expect(stdout).toMatch(/^CapBnd:\s0+\nno\n$/);
    const [only, ...others] = await containersOf(draft.context.projectRoot);
    expect(others).toEqual([]);
    const { HostConfig } = await engine()
      .getContainer(only?.Id ?? '')
      .inspect();
    expect(HostConfig).toMatchObject({ Memory: 2 ** 28, NanoCpus: 1e9, PidsLimit: 64 });
  });

  it('passes input, arguments and named variables, and nothing else', async () => {
    vi.stubEnv('OPENROUTER_API_KEY', 'dummy');
    const input = Readable.from(['a', 'b']);
    expect((await draft.run(['cat'], { input })).stdout).toBe('ab');
    const { stdout } = await draft.run('cat; echo "$A[$OPENROUTER_API_KEY]"', {
      variables: { A: 'x y' },
    });
    expect(stdout).toBe('x y[]\n');
    expect(await draft.run(['no-such-program'])).toMatchObject({ code: 127 });
  });

  it('delivers long output whole', async () => {
    expect((await draft.run('head -c 20000000 /dev/zero')).stdout.length).toBe(20_000_000);
  });

  it("gives the user's id an account", async () => {
    expect((await draft.run('node -p "os.userInfo().homedir"')).stdout).toBe('/hamster/home\n');
  });

  it('keeps caches in the private home folder', async () => {
    await draft.run('mkdir -p ~/.cache && echo kept > ~/.cache/x');
    expect(readText(draft.context.homeFolder, '.cache/x')).toBe('kept\n');
  });

  it('ends what a command leaves behind, however well it hides', async () => {
    const stray = '(env -i setsid /bin/sh ticker.sh left.log &)';
    const { code } = await draft.run(`${stray}; until [ -f left.log ]; do sleep 0.02; done`);
    expect(code).toBe(0);
    expect(await isGrowing(join(draft.view, 'left.log'))).toBe(false);
  });

  it("stops one command's tree, and leaves a server that the next command can reach", async () => {
    const server = await draft.start(serving(4000));
    const strays = '(setsid sh ticker.sh a.log &); (env -i /bin/sh ticker.sh a.log &)';
    const ticking = await draft.start(`${strays}; sh ticker.sh b.log`);
    await until(() => server.output.stdout && fs.existsSync(join(draft.view, 'b.log')));
    ticking.stop();
    expect((await ticking.exited).code).toBeGreaterThan(128);
    for (const log of ['a.log', 'b.log'])
      expect(await isGrowing(join(draft.view, log))).toBe(false);

    expect((await draft.run(fetching(4000))).stdout).toBe('inside');
    server.stop();
    expect(await server.exited).toEqual({ code: 143 });
  });

  it("reaches the host's loopback only in the command that was given the network", async () => {
    const { port } = await serve(outside);
    expect((await draft.run(fetching(port), { network: true })).stdout).toBe('outside');
    expect(await draft.run(fetching(port))).toMatchObject({ code: 1, stdout: '' });
    expect(await containersOf(draft.context.projectRoot)).toHaveLength(1);
  });

  it('reports a command that fills its memory, and carries on', async () => {
    const filling = 'dd if=/dev/zero of=/dev/null bs=512M count=1';
    expect(await draft.run(filling)).toMatchObject({ code: 137, limit: 'memory' });
    expect(await draft.run('true')).toEqual({ code: 0, stdout: '', stderr: '' });
  });

  it('stops and reports a command that keeps forking, and carries on', async () => {
    const forking = 'for i in $(seq 200); do sleep 600 & done; wait';
    expect(await draft.run(forking)).toMatchObject({ limit: 'processes' });
    expect(await draft.run('true')).toEqual({ code: 0, stdout: '', stderr: '' });
  });

  it('recovers from a command that kills every process', async () => {
    expect((await draft.run('kill -KILL -1; sleep 600')).code).toBe(137);
    expect((await draft.run('cat pkg/a.txt')).stdout).toBe('draft');
  });

  it('shows a revealed file, also once it is replaced under a running server', async () => {
    const folder = makeFolder({ token: 'old', other: 'unseen' });
    const { run, start } = ownDraft({ reveal: [join(folder, 'token')] });
    const server = await start(serving(4000));
    await until(() => server.output.stdout);
    expect((await run(`echo x > ${folder}/token; cat ${folder}/*`)).stdout).toBe('old');
    saveByRename(folder, 'token', 'new ');
    expect((await run(`cat ${folder}/*; ${fetching(4000)}`)).stdout).toBe('new inside');
  });

  it('mounts a path with a comma as it is, and read-only', async () => {
    const folder = makeFolder({ 'a,ro=false/token': 'kept' });
    const { run } = ownDraft({ reveal: [join(folder, 'a,ro=false')] });
    const { stdout } = await run(`cd ${folder}/a,ro=false; echo x > token; cat token`);
    expect(stdout).toBe('kept');
  });

  it.runIf(isPodman)('names the path that Podman cannot mount', async () => {
    const folder = join(makeFolder({ 'a,b:c/token': '' }), 'a,b:c');
    await expect(ownDraft({ reveal: [folder] }).run('true')).rejects.toThrow(folder);
  });

  it("borrows the user's crates, read-only and less credentials, until it has its own", async () => {
    const cargo = makeFolder({ 'registry/a': 'borrowed', 'credentials.toml': 'planted' });
    vi.stubEnv('CARGO_HOME', cargo);
    const { run } = ownDraft();
    const reading = 'cd "$CARGO_HOME"; cat credentials.toml registry/a';
    expect((await run(`echo x > "$CARGO_HOME/registry/a"; ${reading}`)).stdout).toBe('borrowed');
    const fetch = 'mkdir -p "$CARGO_HOME/registry" && printf own > "$CARGO_HOME/registry/a"';
    await run(fetch, { network: true });
    expect((await run(reading)).stdout).toBe('own');
    expect(readText(cargo, 'registry/a')).toBe('borrowed');
  });

  it('publishes a port for as long as its command runs', async () => {
    const taken = await serve(outside);
    const publish = [taken.port];
    await expect(draft.run('true', { publish })).rejects.toThrow('in use');
    await new Promise((resolve) => taken.server.close(resolve));

    const server = await draft.start(serving(taken.port), { publish });
    await until(() => server.output.stdout);
    const address = `http://127.0.0.1:${taken.port}`;
    expect(await (await fetch(address)).text()).toBe('inside');
    server.stop();
    await server.exited;
    await expect(fetch(address)).rejects.toThrow();
  });

  it('reaches the ports and sockets that are named as services', async () => {
    const socket = join(makeFolder(), 'db.sock');
    const [{ port }] = await Promise.all([serve(outside), serve(outside, socket)]);
    const { run, close, context } = ownDraft({ services: [port, socket] });
    const bySocket = `node -e "http.get({ socketPath: '${socket}' }, (r) => r.pipe(process.stdout))"`;
    expect((await run(fetching(port))).stdout).toBe('outside');
    expect((await run(`${fetching(port)}; ${bySocket}`)).stdout).toBe('outsideoutside');
    await close();
    expect(await containersOf(context.projectRoot)).toEqual([]);
  });

  it('leaves no container when Hamster is killed', async () => {
    const context = makeContext({ docker: LIMITS });
    const viewFolder = makeFolder({ 'ticker.sh': TICKER });
    const details = { command: 'sh ticker.sh log', viewFolder, startFolder: '', publish: [] };
    const script = await bundleScript(`
      import { dockerRunner } from 'src/sandbox/runners/docker/runner.ts';
      const runner = dockerRunner.create({ ...${JSON.stringify(context)}, notify() {} });
      await runner.start({ ...${JSON.stringify(details)}, variables: {}, onOutput() {} });`);
    const hamster = spawn(process.execPath, [script], { stdio: 'inherit' });
    await until(() => fs.existsSync(join(viewFolder, 'log')));
    expect(await containersOf(context.projectRoot)).toHaveLength(1);
    hamster.kill('SIGKILL');
    await expect.poll(() => containersOf(context.projectRoot), { timeout: 60_000 }).toEqual([]);
  });

  describe('probe', () => {
    function probe(files: Record<string, string>, settings: SettingsInput = { docker: LIMITS }) {
      return dockerRunner.probe(makeContext(settings, { projectRoot: makeFolder(files) }));
    }

    it("passes when the project's toolchain runs in the devcontainer's image", async () => {
      const devcontainer = JSON.stringify({ image: testDocker.image });
      const files = { 'package.json': '{}', '.devcontainer.json': devcontainer };
      expect(await probe(files, {})).toEqual({ works: true });
    });

    it('fails when it does not', async () => {
      expect(await probe({ 'go.mod': '' })).toMatchObject({
        reason: expect.stringContaining('`go version` fails'),
        fix: expect.stringContaining('docker.image'),
      });
    });

    it('fails for a virtual environment whose interpreter the image lacks', async () => {
      const context = makeContext({ docker: LIMITS });
      writeFiles(context.projectRoot, { '.venv/bin/pytest': '' });
      fs.symlinkSync('python3', join(context.projectRoot, '.venv/bin/python'));
      fs.symlinkSync('/opt/python3', join(context.projectRoot, '.venv/bin/python3'));
      expect(await dockerRunner.probe(context)).toMatchObject({
        reason: expect.stringContaining('needs /opt/python3'),
      });
    });

    it('downloads an image only after a yes, and tells why a download failed', async () => {
      const requests: string[] = [];
      const { port } = await serve((request, response) => {
        requests.push(request.url ?? '');
        response.writeHead(request.url === '/v2/' ? 200 : 404).end('{}');
      });
      const settings = { docker: { image: `127.0.0.1:${port}/absent` } };
      expect(await probe({}, settings)).toMatchObject({
        reason: expect.stringContaining('is not on this machine'),
      });
      expect(requests).toEqual([]);

      const agreeing = makeContext(settings, { confirm: async () => true });
      expect(await dockerRunner.probe(agreeing)).toMatchObject({
        reason: expect.stringContaining('could not be downloaded'),
      });
      expect(requests).toContain('/v2/absent/manifests/latest');
    });
  });
});
