import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { HamsterError } from '../../../platform/errors.ts';
import { describeExit } from '../../../platform/wording.ts';
import type { BuildRequest } from '../../backend.ts';

/** With the `docker` command, since that knows the user's registry logins and their helpers. */
export async function pushImage(
  image: string,
  { log, signal }: Pick<BuildRequest, 'log' | 'signal'>,
): Promise<void> {
  const child = spawn('docker', ['push', image], { signal, stdio: ['ignore', 'pipe', 'pipe'] });
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text: string) => log(text, stream));
  }
  const [status, killedBy] = await once(child, 'close').catch((cause) => {
    signal.throwIfAborted();
    throw new HamsterError(`Pushing ${image} needs the docker command.`, {
      hint: 'Install it on this machine.',
      cause,
    });
  });
  if (status === 0) return;
  const cause = `docker ${describeExit(status, killedBy)}`;
  throw new HamsterError(`The snapshot could not be pushed as ${image}: ${cause}.`, {
    hint: 'Check kubernetes.repository, and run `docker login` for its registry.',
  });
}
