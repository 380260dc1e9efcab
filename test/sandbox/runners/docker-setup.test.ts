import { createHash } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { settingsSchema } from '../../../src/config/settings.ts';
import {
  type ContainerPlan,
  containerPath,
  containerSpec,
} from '../../../src/sandbox/runners/docker/container.ts';
import {
  explainEngineError,
  findAddress,
  parseAddress,
} from '../../../src/sandbox/runners/docker/engine.ts';
import { chooseImage } from '../../../src/sandbox/runners/docker/image.ts';
import { dockerRunner } from '../../../src/sandbox/runners/docker/runner.ts';
import { makeFolder } from '../../support/folders.ts';
import { makeContext, run } from './launching.ts';

const facts = {
  OSType: 'linux',
  OperatingSystem: 'Debian',
  NCPU: 8,
  MemoryLimit: true,
  PidsLimit: true,
  CpuCfsQuota: true,
};

afterEach(() => vi.unstubAllEnvs());

describe("the engine's address", () => {
  function addressOn(env: NodeJS.ProcessEnv, files: Record<string, string> = {}) {
    const disk = { exists: (path: string) => path in files, read: (path: string) => files[path] };
    return findAddress({ platform: 'linux', home: '/u', env, ...disk });
  }

  function contextFile(name: string) {
    const id = createHash('sha256').update(name).digest('hex');
    const meta = { Endpoints: { docker: { Host: `unix:///${name}` } } };
    return { [`/u/.docker/contexts/meta/${id}/meta.json`]: JSON.stringify(meta) };
  }

  it('comes from DOCKER_HOST, then DOCKER_CONTEXT, then the current context', () => {
    const config = { '/u/.docker/config.json': '\uFEFF{"currentContext": "b"}\r\n' };
    const files = { ...config, ...contextFile('a'), ...contextFile('b') };
    expect(addressOn({ DOCKER_HOST: 'unix:///h', DOCKER_CONTEXT: 'a' }, files)).toBe('unix:///h');
    expect(addressOn({ DOCKER_CONTEXT: 'a' }, files)).toBe('unix:///a');
    expect(addressOn({}, files)).toBe('unix:///b');
  });

  it.each(['/r/docker.sock', '/r/podman/podman.sock'])(
    'is %s where that is all there is',
    (path) => {
      expect(addressOn({ XDG_RUNTIME_DIR: '/r' }, { [path]: '' })).toBe(`unix://${path}`);
    },
  );

  it('is never guessed when a context is missing or the settings are broken', () => {
    expect(() => addressOn({ DOCKER_CONTEXT: 'gone' })).toThrow('"gone" does not exist');
    expect(() => addressOn({}, { '/u/.docker/config.json': '{' })).toThrow('cannot be read');
  });

  it('is a named pipe on Windows', () => {
    const disk = { exists: () => false, read: () => undefined };
    const address = findAddress({ platform: 'win32', home: 'C:\\u', env: {}, ...disk });
    expect(parseAddress(address)).toEqual({ socketPath: '//./pipe/docker_engine' });
  });

  it.each(['ssh://build.example', 'tcp://build.example:2376'])('may not be %s', (address) => {
    expect(() => parseAddress(address)).toThrow('not a Docker engine on this machine');
  });
});

describe('a failing engine', () => {
  /** Answers the listed paths, and fails every other request. */
  async function scriptEngine(answers: Record<string, unknown>) {
    const server = http.createServer((request, response) => {
      const answer = answers[request.url?.split('?')[0] ?? ''];
      response.writeHead(answer ? 200 : 403).end(JSON.stringify(answer ?? { message: 'denied' }));
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    vi.stubEnv('DOCKER_HOST', `tcp://127.0.0.1:${(server.address() as AddressInfo).port}`);
  }

  it('is reported as not running when its socket is missing', async () => {
    expect(await dockerRunner.probe(makeContext())).toMatchObject({
      reason: expect.stringMatching(/No Docker engine is running at .*no-docker\.sock/),
    });
  });

  it('is reported as closed to the user when its socket is', () => {
    const denied = Object.assign(new Error('connect EACCES'), { code: 'EACCES' });
    expect(explainEngineError(denied, 'unix:///d.sock')).toMatchObject({
      message: 'Permission was denied for Docker at unix:///d.sock.',
      hint: expect.stringContaining('usermod'),
    });
  });

  it('is not taken for a missing image', async () => {
    await scriptEngine({ '/info': facts });
    const confirm = vi.fn();
    expect(await dockerRunner.probe(makeContext({}, { confirm }))).toMatchObject({
      reason: expect.stringMatching(/failed: denied$/),
    });
    expect(confirm).not.toHaveBeenCalled();
  });

  it('is refused when it runs Windows containers', async () => {
    await scriptEngine({ '/info': { ...facts, OSType: 'windows' } });
    expect(await dockerRunner.probe(makeContext())).toMatchObject({
      fix: 'Switch it to Linux containers.',
    });
  });

  it('has its missing limits named before anything runs', async () => {
    await scriptEngine({ '/info': { ...facts, MemoryLimit: false }, '/images/a/json': {} });
    const context = makeContext({ docker: { image: 'a' } });
    await expect(run(dockerRunner.create(context), makeFolder(), 'true')).rejects.toThrow('denied');
    expect(context.notices).toEqual([expect.stringContaining('cannot enforce the memory limit')]);
  });
});

describe('the image', () => {
  const devcontainer = '\uFEFF{\r\n// note\r\n"image": "dev:1",\r\n}';

  it("comes from the setting, then devcontainer.json, then the project's kind", async () => {
    const both = makeFolder({ '.devcontainer/devcontainer.json': devcontainer, 'go.mod': '' });
    expect(await chooseImage(both, 'mine')).toBe('mine');
    expect(await chooseImage(both)).toBe('dev:1');
    const built = { '.devcontainer.json': '{"build": {}}', 'go.mod': '', 'package.json': '' };
    expect(await chooseImage(makeFolder(built))).toBe('golang:1');
  });

  it.each(['{"image": ', '{"image": "a?b"}'])('is not guessed from %s', async (text) => {
    const project = makeFolder({ '.devcontainer.json': text });
    await expect(chooseImage(project)).rejects.toThrow('No image name can be read');
  });
});

describe('a container', () => {
  const linux = { platform: 'linux', kernelRelease: '6.8', user: '1000:100' } as const;

  function specFor(changes: Partial<ContainerPlan>) {
    return containerSpec({
      host: linux,
      facts,
      image: 'a',
      limits: settingsSchema.parse({}).docker,
      projectRoot: '/code',
      viewFolder: '/view',
      homeFolder: '/home',
      tempFolder: '/temp',
      mounts: [],
      network: 'none',
      ...changes,
    });
  }

  it('gets 2 GiB and 2 CPUs, or as many as there are', () => {
    const limits = { Memory: 2 ** 31, MemorySwap: 2 ** 31, NanoCpus: 2e9 };
    expect(specFor({}).HostConfig).toMatchObject(limits);
    expect(specFor({ facts: { ...facts, NCPU: 1 } }).HostConfig?.NanoCpus).toBe(1e9);
  });

  it.each([
    ['255m', false],
    ['lots', false],
    [512, false],
    ['256M', true],
    ['1.5 GiB', true],
  ])('may be given %s of memory: %s', (memory, isValid) => {
    expect(settingsSchema.safeParse({ docker: { memory } }).success).toBe(isValid);
  });

  it("runs as whoever makes the user's files", () => {
    const desktop = { ...facts, OperatingSystem: 'Docker Desktop' };
    const wsl = { ...linux, kernelRelease: '5.15-microsoft-standard-WSL2' };
    expect(specFor({}).User).toBe('1000:100');
    expect(specFor({ facts: { ...facts, SecurityOptions: ['name=rootless'] } }).User).toBe('0:0');
    expect(specFor({ facts: desktop }).User).toBe('0:0');
    expect(specFor({ facts: desktop, host: wsl }).User).toBe('1000:100');
  });

  it.each([
    ['/u/a\\b', 'c', '/u/a\\b/c'],
    ['/u/app', '', '/u/app'],
    ['C:\\My Code\\app', 'pkg\\a', '/c/My Code/app/pkg/a'],
    ['\\\\?\\D:\\app', '', '/d/app'],
    ['\\\\wsl.localhost\\Ubuntu\\home\\u\\app', '', '/home/u/app'],
    ['\\\\server\\share\\app', '', '/server/share/app'],
  ])('sees %s and %j at %s', (root, relative, expected) => {
    expect(containerPath(root, relative)).toBe(expected);
  });
});
