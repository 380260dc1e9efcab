/** Sandboxes as containers of a Docker engine, here or elsewhere. */

import { Agent } from 'node:http';
import { Duplex } from 'node:stream';
import type Docker from 'dockerode';
import { HamsterError } from '../../platform/errors.ts';
import { startProgram } from '../../platform/program.ts';
import { describeFailure } from '../../platform/wording.ts';
import {
  connectEngine,
  type DockerEngine,
  parseAddress,
  removeContainer,
} from '../../sandbox/index.ts';
import type { Backend } from '../backend.ts';
import {
  buildImage,
  hasImage,
  inSandbox,
  LOCAL_REPOSITORY,
  removeImage,
  sandboxName,
} from './docker/containers.ts';
import { deliverIn, type HostContext } from './docker/host.ts';

export const openEngine = (): Promise<DockerEngine> => connectEngine(reachEngine);

export function openDocker(context: HostContext): Backend {
  return {
    build: async (request) => buildImage(await openEngine(), context, request),

    async deliver(request) {
      const { id, timeoutMs, snapshot, options } = request;
      const engine = await openEngine();
      const image = snapshot.address;
      if (!(await hasImage(engine, image))) {
        throw new HamsterError(`Docker at ${engine.address} does not have the snapshot ${image}.`, {
          hint: '`hamster env reset` builds another.',
        });
      }
      const plan = { id, image, kind: 'delivery', hasNetwork: options.network, timeoutMs } as const;
      return inSandbox(engine, context.settings.containers, plan, (guest) =>
        deliverIn(context, guest, request),
      );
    },

    async endSandbox(id) {
      await removeContainer((await openEngine()).client.getContainer(sandboxName(id)));
    },

    async removeSnapshot({ id, address = `${LOCAL_REPOSITORY}:${id}` }) {
      await removeImage(await openEngine(), address);
    },
  };
}

// How an engine is reached, on this machine or another.

/**
 * A remote one is dialled by the `docker` command, which knows the certificates of contexts and
 * uses the system's ssh. dockerode knows no contexts, and its ssh accepts any host key.
 */
function reachEngine(address: string): Docker.DockerOptions {
  if (/^(unix|npipe):/.test(address)) return parseAddress(address);
  const agent = Object.assign(new Agent(), { createConnection: () => dial(address) });
  return { protocol: 'http', host: 'docker', port: 80, agent } as Docker.DockerOptions;
}

function dial(address: string): Duplex {
  const { child } = startProgram('docker', ['system', 'dial-stdio']);
  let complaint = '';
  let timer: NodeJS.Timeout | undefined;
  const socket = new Duplex({
    read: () => child.stdout.resume(),
    write: (chunk, _, done) => child.stdin.write(chunk, () => done()),
    final: (done) => child.stdin.end(done),
    destroy(error, done) {
      clearTimeout(timer);
      child.stdin.destroy();
      child.kill();
      done(error);
    },
  });
  const fail = (message: string, hint: string): void =>
    void socket.destroy(new HamsterError(message, { hint }));
  child.stdout.on('data', (chunk) => socket.push(chunk) || child.stdout.pause());
  child.stderr.on('data', (chunk) => {
    complaint = `${complaint}${chunk}`.slice(-1000);
  });
  child.on('error', () =>
    fail(`Reaching Docker at ${address} needs the docker command.`, 'Install it on this machine.'),
  );
  child.on('close', (status, signal) => {
    if (status === 0) return void socket.push(null);
    const cause = describeFailure(complaint, status, signal);
    fail(`Docker at ${address} failed: ${cause}`, 'Check it with `docker info`.');
  });
  // An HTTP request with a time limit expects this of its socket.
  const limit = (ms: number): Duplex => {
    clearTimeout(timer);
    if (ms > 0) timer = setTimeout(() => socket.emit('timeout'), ms);
    return socket;
  };
  return Object.assign(socket, { setTimeout: limit });
}
