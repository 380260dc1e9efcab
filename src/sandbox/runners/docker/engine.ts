/**
 * Finds and connects to Docker or Podman, and explains their errors. The Docker backend of
 * environments uses this file too.
 */

import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { homedir, release } from 'node:os';
import { posix, win32 } from 'node:path';
import type Docker from 'dockerode';
import * as z from 'zod';
import { parseMemory } from '../../../config/sections/sandbox.ts';
import type { Settings } from '../../../config/settings.ts';
import { HamsterError, hasCode, unlessMissing } from '../../../platform/errors.ts';

const engineFacts = z.object({
  OSType: z.string(),
  OperatingSystem: z.string().default(''),
  NCPU: z.number(),
  MemoryLimit: z.boolean().default(false),
  PidsLimit: z.boolean().default(false),
  CpuCfsQuota: z.boolean().default(false),
  SecurityOptions: z.array(z.string()).nullish(),
  /** Only Podman gives it. */
  BuildahVersion: z.string().optional(),
});

export type EngineFacts = z.output<typeof engineFacts>;

export interface DockerEngine {
  client: Docker;
  address: string;
  facts: EngineFacts;
}

const ANSWER_MS = 10_000;

/**
 * `reach` may turn the address into a connection of its own. If it gives none, only an engine on
 * this machine is accepted.
 */
export async function connectEngine(
  reach?: (address: string) => Docker.DockerOptions | undefined,
): Promise<DockerEngine> {
  const address = findAddress({
    platform: process.platform,
    env: process.env,
    home: homedir(),
    exists: fs.existsSync,
    read: (path) => unlessMissing(() => fs.readFileSync(path, 'utf8')),
  });
  const endpoint: Docker.DockerOptions = reach?.(address) ?? parseAddress(address);
  try {
    // Most machines have no engine, and loading dockerode takes far longer than this look.
    if (endpoint.socketPath && !address.startsWith('npipe:')) {
      fs.accessSync(endpoint.socketPath, fs.constants.W_OK);
    }
    const { default: Client } = await import('dockerode');
    const info = await new Client({ ...endpoint, timeout: ANSWER_MS }).info();
    return { client: new Client(endpoint), address, facts: requireLinux(engineFacts.parse(info)) };
  } catch (error) {
    throw explainEngineError(error, address);
  }
}

function requireLinux(facts: EngineFacts): EngineFacts {
  if (facts.OSType === 'linux') return facts;
  throw new HamsterError(`Docker is set to run ${facts.OSType} containers.`, {
    hint: 'Switch it to Linux containers.',
  });
}

export function explainEngineError(cause: unknown, address: string): HamsterError {
  if (cause instanceof HamsterError) return cause;
  if (hasCode(cause, 'EACCES', 'EPERM')) {
    return new HamsterError(`Permission was denied for Docker at ${address}.`, {
      hint: 'Run `sudo usermod -aG docker $USER` and log in again, or use rootless Docker.',
      cause,
    });
  }
  if (hasCode(cause, 'ENOENT', 'ECONNREFUSED')) {
    return new HamsterError(`No Docker engine is running at ${address}.`, {
      hint: isWsl(release())
        ? 'Start Docker Desktop, and turn on its WSL integration for this distribution.'
        : 'Start Docker, or for Podman run `systemctl --user start podman.socket`.',
      cause,
    });
  }
  return new HamsterError(`Docker at ${address} failed: ${engineMessage(cause)}`, {
    hint: 'Check the engine with `docker info`.',
    cause,
  });
}

/** The engine's own words, without the status that dockerode guesses a meaning for. */
export function engineMessage(error: unknown): string {
  if (error instanceof z.ZodError) return 'its answer is not that of a container engine';
  const message = error instanceof Error ? error.message : String(error);
  return message.replace(/^\(HTTP code \d+\) .*? - /, '').trim();
}

export function hasStatus(error: unknown, ...statuses: number[]): boolean {
  return statuses.includes((error as { statusCode?: number } | undefined)?.statusCode ?? 0);
}

export function isWsl(kernelRelease: string): boolean {
  return /microsoft/i.test(kernelRelease);
}

/** The limits of a container, as far as this engine can enforce them. */
export function resourceLimits(
  limits: Omit<Settings['docker'], 'image'>,
  facts: EngineFacts,
): Docker.HostConfig {
  const bytes = parseMemory(limits.memory);
  return {
    ...(facts.MemoryLimit && { Memory: bytes, MemorySwap: bytes }),
    ...(facts.PidsLimit && { PidsLimit: limits.processes }),
    // More CPUs than the engine has would fail the container's creation.
    ...(facts.CpuCfsQuota && { NanoCpus: Math.round(Math.min(limits.cpus, facts.NCPU) * 1e9) }),
  };
}

/** The limits that this engine cannot enforce. It would ignore them almost silently. */
export function droppedLimits(facts: EngineFacts): string[] {
  const support = { memory: facts.MemoryLimit, CPU: facts.CpuCfsQuota, process: facts.PidsLimit };
  return Object.entries(support).flatMap(([name, isSupported]) => (isSupported ? [] : [name]));
}

export async function removeContainer(handle: Docker.Container): Promise<void> {
  try {
    await handle.remove({ force: true, v: true });
  } catch (error) {
    // With 409 the engine is already removing it. After any other failure, a draft's container is
    // still removed when its control shell ends.
    if (hasStatus(error, 409)) await handle.wait({ condition: 'removed' }).catch(() => {});
  }
}

export async function pullImage({ client }: DockerEngine, image: string): Promise<void> {
  // Given no tag, the engine would pull every one.
  const progress = await client.pull(/[:@][^/]*$/.test(image) ? image : `${image}:latest`);
  const events = await new Promise<{ error?: string }[]>((resolve, reject) => {
    client.modem.followProgress(progress, (error, all) => (error ? reject(error) : resolve(all)));
  });
  // A failure after the first byte arrives inside a response that began as a success.
  const failure = events.find((event) => event.error);
  if (failure) throw new Error(failure.error);
}

export interface DockerClientHost {
  platform: NodeJS.Platform;
  env: NodeJS.ProcessEnv;
  home: string;
  exists(path: string): boolean;
  /** Undefined for a missing file. */
  read(path: string): string | undefined;
}

export type EngineEndpoint = { socketPath: string } | { host: string; port: number };

const clientConfig = z.object({ currentContext: z.string().optional() });
const contextMeta = z.object({ Endpoints: z.object({ docker: z.object({ Host: z.string() }) }) });

/**
 * The address that the `docker` command would use, or else that of a rootless engine or Podman.
 * dockerode itself knows neither contexts nor rootless sockets.
 */
export function findAddress(machine: DockerClientHost): string {
  const { platform, env, home, exists } = machine;
  const chosen = env.DOCKER_HOST || contextAddress(machine);
  if (chosen) return chosen;
  if (platform === 'win32') return 'npipe:////./pipe/docker_engine';

  const runtime = env.XDG_RUNTIME_DIR;
  const sockets = [
    '/var/run/docker.sock',
    `${home}/.docker/run/docker.sock`,
    ...(runtime ? [`${runtime}/docker.sock`, `${runtime}/podman/podman.sock`] : []),
    '/run/podman/podman.sock',
  ];
  return `unix://${sockets.find(exists) ?? sockets[0]}`;
}

function contextAddress(machine: DockerClientHost): string | undefined {
  const { join } = machine.platform === 'win32' ? win32 : posix;
  const folder = machine.env.DOCKER_CONFIG || join(machine.home, '.docker');
  const name =
    machine.env.DOCKER_CONTEXT ||
    readJson(machine, join(folder, 'config.json'), clientConfig)?.currentContext;
  if (!name || name === 'default') return undefined;

  const id = createHash('sha256').update(name).digest('hex');
  const meta = readJson(machine, join(folder, 'contexts/meta', id, 'meta.json'), contextMeta);
  if (meta) return meta.Endpoints.docker.Host;
  throw new HamsterError(`The Docker context "${name}" does not exist.`, {
    hint: 'Pick another with `docker context use`.',
  });
}

function readJson<T>(machine: DockerClientHost, path: string, schema: z.ZodType<T>): T | undefined {
  const text = machine.read(path)?.trim();
  try {
    return text ? schema.parse(JSON.parse(text)) : undefined;
  } catch (cause) {
    throw new HamsterError(`Docker's settings in ${path} cannot be read.`, {
      hint: 'Repair that file, or name the engine in DOCKER_HOST.',
      cause,
    });
  }
}

export function parseAddress(address: string): EngineEndpoint {
  const [, socketPath] = /^(?:unix|npipe):\/\/(.+)$/.exec(address) ?? [];
  if (socketPath) return { socketPath };
  const [, host, port] = /^(?:tcp:\/\/)?(localhost|127\.0\.0\.1):(\d+)\/?$/.exec(address) ?? [];
  if (host) return { host, port: Number(port) };
  throw new HamsterError(`${address} is not a Docker engine on this machine.`, {
    hint: 'Only a local engine can mount a draft. Pick one with `docker context use` or DOCKER_HOST.',
  });
}
