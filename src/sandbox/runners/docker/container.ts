/** One running container, which lives no longer than its connection to Hamster. */

import type { Socket } from 'node:net';
import type Docker from 'dockerode';
import { HamsterError } from '../../../platform/errors.ts';
import { CONTAINER_LABEL } from './container-spec.ts';
import { hasStatus } from './engine.ts';
import { KEEPER_SCRIPT, Keeper } from './keeper.ts';
import { withPodmanMounts } from './podman.ts';

export interface Container {
  handle: Docker.Container;
  keeper: Keeper;
  isPodman: boolean;
  /** How many commands are running or starting in it. */
  commands: number;
  /** Settles once nothing runs in it. */
  remove(): Promise<void>;
}

export async function startContainer(
  client: Docker,
  spec: Docker.ContainerCreateOptions,
  isPodman = false,
): Promise<Container> {
  const handle = await client.createContainer({
    ...(isPodman ? withPodmanMounts(spec) : spec),
    Entrypoint: ['/bin/sh', '-c', KEEPER_SCRIPT],
    Cmd: [],
    OpenStdin: true,
    StdinOnce: true,
  });
  let keeper: Keeper | undefined;
  let removal: Promise<void> | undefined;
  const remove = (): Promise<void> => {
    removal ??= removeContainer(handle).finally(() => keeper?.dismiss());
    return removal;
  };

  try {
    const streams = { stream: true, hijack: true, stdin: true, stdout: true, stderr: true };
    const socket = (await handle.attach(streams)) as Socket;
    keeper = new Keeper(socket, client.modem);
    await handle.start();
    await keeper.countLimits();
    if (keeper.isGone) {
      throw new HamsterError(
        `A shell does not start in ${spec.Image}: ${keeper.complaint.trim()}`,
        {
          hint: 'Set docker.image to an image for this machine that has /bin/sh.',
        },
      );
    }
    // An idle container must not keep Hamster from exiting.
    socket.unref();
    return { handle, keeper, isPodman, commands: 0, remove };
  } catch (error) {
    await remove();
    throw error;
  }
}

export async function removeContainer(handle: Docker.Container): Promise<void> {
  try {
    await handle.remove({ force: true, v: true });
  } catch (error) {
    // The engine is at it already. Any other failure leaves the job to the keeper's end.
    if (hasStatus(error, 409)) await handle.wait({ condition: 'removed' }).catch(() => {});
  }
}

const ABANDONED_AFTER_SECONDS = 600;

/** A Hamster that died between creating and starting a container left one that never ends. */
export async function removeAbandoned(client: Docker): Promise<void> {
  const filters = { label: [CONTAINER_LABEL], status: ['created'] };
  for (const { Id, Created } of await client.listContainers({ all: true, filters })) {
    const isAbandoned = Date.now() / 1000 - Created > ABANDONED_AFTER_SECONDS;
    if (isAbandoned) await removeContainer(client.getContainer(Id));
  }
}
