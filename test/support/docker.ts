import { has } from './needs.ts';

const socket = process.env.HAMSTER_TEST_DOCKER_SOCKET;
const image = process.env.HAMSTER_TEST_DOCKER_IMAGE;

/**
 * The private engine that `.ci/docker.sh` starts. Its image has busybox, bash, git, node and npm.
 * Set `DOCKER_HOST` to `host` and `docker.image` to `image`; otherwise tests reach no engine at all.
 */
export const testDocker = { socket: socket ?? '', host: `unix://${socket}`, image: image ?? '' };

/** Whether the engine is the one that `.ci/podman.sh` starts in its place. */
export const isPodman = Boolean(socket?.endsWith('podman.sock'));

export function hasDocker() {
  return has('docker', Boolean(socket && image), 'no engine was started with .ci/docker.sh');
}
