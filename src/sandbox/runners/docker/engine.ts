/** The connection to Docker or Podman, and what its failures mean. */

import fs from 'node:fs';
import { homedir, release } from 'node:os';
import type Docker from 'dockerode';
import * as z from 'zod';
import { HamsterError, hasCode, unlessMissing } from '../../../platform/errors.ts';
import { findAddress, parseAddress } from './endpoint.ts';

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

export interface Engine {
  client: Docker;
  address: string;
  facts: EngineFacts;
}

const ANSWER_MS = 10_000;

/** `reach` turns the address into a connection. The default refuses an engine on another machine. */
export async function connectEngine(
  reach: (address: string) => Docker.DockerOptions = parseAddress,
): Promise<Engine> {
  const address = findAddress({
    platform: process.platform,
    env: process.env,
    home: homedir(),
    exists: fs.existsSync,
    read: (path) => unlessMissing(() => fs.readFileSync(path, 'utf8')),
  });
  const endpoint = reach(address);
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
