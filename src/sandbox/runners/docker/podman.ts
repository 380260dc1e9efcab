/** Where Podman's copy of Docker's API differs from it. */

import { randomUUID } from 'node:crypto';
import type { Duplex } from 'node:stream';
import type Docker from 'dockerode';
import { HamsterError } from '../../../platform/errors.ts';

/**
 * Podman joins a mount's fields with commas and splits them again, so what follows a comma in a
 * path would be read as an option. Such a mount is given in the form that is split at colons.
 */
export function withPodmanMounts(
  spec: Docker.ContainerCreateOptions,
): Docker.ContainerCreateOptions {
  const mounts = spec.HostConfig?.Mounts ?? [];
  const withComma = mounts.filter(({ Source, Target }) => `${Source}${Target}`.includes(','));
  const Binds = withComma.map(({ Source, Target, ReadOnly }) => {
    if (`${Source}${Target}`.includes(':')) {
      throw new HamsterError(
        `Podman cannot mount a path with both a comma and a colon: ${Target}`,
        {
          hint: 'Rename that folder, or use another runner.',
        },
      );
    }
    return `${Source}:${Target}:${ReadOnly ? 'ro' : 'rw'}`;
  });
  const Mounts = mounts.filter((mount) => !withComma.includes(mount));
  return { ...spec, HostConfig: { ...spec.HostConfig, Mounts, Binds } };
}

/**
 * Podman drops the last output of a process that ends before it has read all its input. So the
 * command has no input attached, and reads a named pipe that a second process fills.
 */
export function pipeInput(container: Docker.Container, Env: string[]): InputPipe {
  const pipe = `/tmp/.input-${randomUUID()}`;
  return {
    make: `mkfifo -m 600 ${pipe} || exit 126; `,
    open: `exec < ${pipe}; rm ${pipe}; `,
    async attach() {
      const Cmd = ['/bin/sh', '-c', `exec cat > ${pipe}`];
      const exec = await container.exec({ Cmd, Env, AttachStdin: true, AttachStdout: true });
      const stream = await exec.start({ hijack: true, stdin: true });
      return stream.on('error', () => {}).resume();
    },
  };
}

export interface InputPipe {
  /** What the command's shell runs before it gives its id, and after. */
  make: string;
  open: string;
  /** Call it once the pipe is made. */
  attach(): Promise<Duplex>;
}
