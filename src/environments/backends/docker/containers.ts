/**
 * The container of one build or delivery. Its input and output are the link, so it needs no mount
 * and no network. When Hamster dies the input closes, the guest ends, and the engine removes it.
 */

import { type Duplex, PassThrough } from 'node:stream';
import type Docker from 'dockerode';
import type { Settings } from '../../../config/settings.ts';
import { HamsterError } from '../../../platform/errors.ts';
import {
  type DockerEngine,
  droppedLimits,
  engineMessage,
  explainEngineError,
  hasStatus,
  pullImage,
  removeContainer,
  resourceLimits,
} from '../../../sandbox/index.ts';
import type { BuildRequest } from '../../backend.ts';
import { guestCommand } from './guest-program.ts';
import { buildIn, type Guest, type HostContext } from './host.ts';
import { GUEST_ID } from './protocol.ts';

export interface SandboxPlan {
  id: string;
  image: string;
  kind: 'build' | 'delivery';
  hasNetwork: boolean;
  timeoutMs: number;
}

export const sandboxName = (id: string): string => `hamster-${id}`;

/** It holds no variable: an image keeps the settings of the container that it was made from. */
function sandboxSpec(
  { facts }: DockerEngine,
  limits: Settings['containers'],
  { id, image, kind, hasNetwork, timeoutMs }: SandboxPlan,
): Docker.ContainerCreateOptions {
  const isBuild = kind === 'build';
  return {
    name: sandboxName(id),
    Image: image,
    Entrypoint: guestCommand('boot(process.stdin, process.stdout);', timeoutMs),
    Cmd: [],
    // A build may install the system's packages.
    User: isBuild ? '0:0' : `${GUEST_ID}:${GUEST_ID}`,
    WorkingDir: '/',
    OpenStdin: true,
    StdinOnce: true,
    Healthcheck: { Test: ['NONE'] },
    HostConfig: {
      AutoRemove: true,
      Init: true,
      NetworkMode: hasNetwork ? limits.network : 'none',
      CapDrop: isBuild ? ['NET_RAW', 'MKNOD'] : ['ALL'],
      SecurityOpt: ['no-new-privileges'],
      // The engine would write the link to a file.
      LogConfig: { Type: 'none', Config: {} },
      ...resourceLimits(limits, facts),
    },
  };
}

export async function inSandbox<T>(
  engine: DockerEngine,
  limits: Settings['containers'],
  plan: SandboxPlan,
  work: (guest: Guest, container: Docker.Container) => Promise<T>,
): Promise<T> {
  const explained = (error: unknown): never => {
    throw explainEngineError(error, engine.address);
  };
  const spec = sandboxSpec(engine, limits, plan);
  const container = await engine.client.createContainer(spec).catch(explained);
  let socket: Duplex | undefined;
  try {
    const streams = { stream: true, hijack: true, stdin: true, stdout: true, stderr: true };
    socket = (await container.attach(streams).catch(explained)) as Duplex;
    const guest = guestOn(socket, engine, plan);
    await container.start().catch(explained);
    return await work(guest, container);
  } finally {
    await removeContainer(container);
    socket?.destroy();
  }
}

function guestOn(socket: Duplex, { client }: DockerEngine, { image }: SandboxPlan): Guest {
  let complaint = '';
  const input = new PassThrough();
  const stderr = new PassThrough().on('data', (chunk) => {
    complaint = `${complaint}${chunk}`.slice(-1000);
  });
  client.modem.demuxStream(
    socket,
    input.on('error', () => {}),
    stderr,
  );
  for (const event of ['error', 'end', 'close']) socket.on(event, () => input.end());
  return {
    input,
    output: socket,
    explainLoss({ wasReady }) {
      const cause = complaint.trim() ? `: ${complaint.trim()}` : '.';
      if (wasReady) {
        return new HamsterError(`The container ended before its work was done${cause}`, {
          hint: 'If it ran out of memory, raise containers.memory.',
        });
      }
      return new HamsterError(`Hamster does not start in ${image}${cause}`, {
        hint: 'Give the environment an image with Node 20.19 or later, and git.',
      });
    },
  };
}

// A snapshot as an image.

export const LOCAL_REPOSITORY = 'hamster-snapshot';

/** It has git, Python and a C compiler too. */
const USUAL_IMAGE = `node:${Number.parseInt(process.versions.node, 10)}`;

export async function buildImage(
  engine: DockerEngine,
  context: HostContext,
  request: BuildRequest,
  repository = LOCAL_REPOSITORY,
): Promise<string> {
  const { id, image = USUAL_IMAGE, timeoutMs, signal, log } = request;
  if (!(await hasImage(engine, image))) {
    log(`Downloading ${image}…\n`);
    await download(engine, image, signal);
  }
  log(`Commands run in a container of ${image}.\n`);
  for (const name of droppedLimits(engine.facts)) log(`This engine sets no ${name} limit.\n`);

  const plan = { id, image, kind: 'build', hasNetwork: true, timeoutMs } as const;
  await inSandbox(engine, context.settings.containers, plan, async (guest, container) => {
    await buildIn(context, guest, request);
    log('\nSaving the image…\n');
    // Not cut short by an abort: the engine would go on, and make an image that nobody removes.
    await container.commit({ repo: repository, tag: id }).catch((error) => {
      throw explainEngineError(error, engine.address);
    });
  });
  signal.throwIfAborted();
  return `${repository}:${id}`;
}

export async function hasImage({ client, address }: DockerEngine, image: string): Promise<boolean> {
  try {
    await client.getImage(image).inspect();
    return true;
  } catch (error) {
    if (hasStatus(error, 404)) return false;
    throw explainEngineError(error, address);
  }
}

export async function removeImage({ client, address }: DockerEngine, image: string): Promise<void> {
  try {
    await client.getImage(image).remove({ force: true });
  } catch (error) {
    if (!hasStatus(error, 404)) throw explainEngineError(error, address);
  }
}

async function download(engine: DockerEngine, image: string, signal: AbortSignal): Promise<void> {
  try {
    await new Promise((resolve, reject) => {
      signal.throwIfAborted();
      signal.addEventListener('abort', reject);
      pullImage(engine, image).then(resolve, reject);
    });
  } catch (cause) {
    signal.throwIfAborted();
    throw new HamsterError(`The image ${image} could not be downloaded: ${engineMessage(cause)}`, {
      hint: `Run \`docker pull ${image}\`, or give the environment another image.`,
      cause,
    });
  }
}
