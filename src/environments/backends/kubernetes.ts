/** Deliveries as Jobs of a cluster. Their snapshots are images that a Docker engine builds. */

import type { TLSSocket } from 'node:tls';
import { describeError, HamsterError } from '../../platform/errors.ts';
import { startProgram } from '../../platform/program.ts';
import { describeExit } from '../../platform/wording.ts';
import type { ShipReport } from '../../workflows/ship/events.ts';
import type { Backend, BuildRequest, DeliveryRequest } from '../backend.ts';
import { buildImage, LOCAL_REPOSITORY } from './docker/containers.ts';
import { deliverIn, type HostContext } from './docker/host.ts';
import { openDocker, openEngine } from './docker.ts';
import { type Callback, listenForPod } from './kubernetes/callback.ts';
import { Cluster } from './kubernetes/cluster.ts';
import { DeliveryJob } from './kubernetes/job.ts';

export function openKubernetes(context: HostContext): Backend {
  const { kubernetes } = context.settings;
  const { repository } = kubernetes;
  const docker = openDocker(context);
  return {
    async build(request) {
      // A cluster that cannot be used should not come to light only at the first delivery.
      const cluster = new Cluster(kubernetes);
      (await listenForPod(addressOf(context))).close();
      const listing = cluster.core.listNamespacedPod({ namespace: cluster.namespace, limit: 1 });
      await cluster.ask('list pods', listing);

      const image = await buildImage(await openEngine(), context, request, repository);
      if (repository) await pushImage(image, request);
      else request.log('With no kubernetes.repository, only nodes that use this engine have it.\n');
      return image;
    },

    deliver: (request) => deliver(context, request),

    /** The id is a delivery's or a build's. */
    async endSandbox(id) {
      await new DeliveryJob(new Cluster(kubernetes), id).remove();
      // A machine that only delivers needs no engine, and a build's container ends by itself.
      await docker.endSandbox(id).catch(() => {});
    },

    removeSnapshot: ({ id, address = `${repository ?? LOCAL_REPOSITORY}:${id}` }) =>
      docker.removeSnapshot({ id, address }),
  };
}

function addressOf({ settings }: HostContext): string {
  if (settings.kubernetes.address) return settings.kubernetes.address;
  throw new HamsterError('Pods need an address at which to reach Hamster.', {
    hint: "Set kubernetes.address to this machine's IP address in the cluster's network.",
  });
}

async function deliver(context: HostContext, request: DeliveryRequest): Promise<ShipReport> {
  const { settings } = context;
  const { id, timeoutMs, snapshot, options, signal } = request;
  const notify = (text: string): void => request.emit({ type: 'notice', text, time: Date.now() });
  const job = new DeliveryJob(new Cluster(settings.kubernetes), id);
  const callback = await listenForPod(addressOf(context));
  try {
    const [image, hasNetwork] = [snapshot.address, options.network];
    await job.create({ id, image, timeoutMs, hasNetwork, callback, settings });
    const socket = await waitForPod(job, callback, notify, signal);
    const guest = { input: socket, output: socket, explainLoss: () => job.explainLoss() };
    return await deliverIn(context, guest, request);
  } finally {
    callback.close();
    // The report matters more, and the cluster removes a Job that has ended.
    await job.remove().catch((error) => notify(describeError(error)));
  }
}

async function waitForPod(
  job: DeliveryJob,
  { connected }: Callback,
  notify: (text: string) => void,
  signal: AbortSignal,
): Promise<TLSSocket> {
  const waiting = new AbortController();
  const watching = job.watchStart(notify, AbortSignal.any([signal, waiting.signal]));
  try {
    return await Promise.race([connected, watching]);
  } catch (error) {
    signal.throwIfAborted();
    throw error;
  } finally {
    waiting.abort();
  }
}

/** With the `docker` command, since that knows the user's registry logins and their helpers. */
async function pushImage(
  image: string,
  { log, signal }: Pick<BuildRequest, 'log' | 'signal'>,
): Promise<void> {
  const { child, ended } = startProgram('docker', ['push', image], { signal });
  child.stdin.end();
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text: string) => log(text, stream));
  }
  const { status, killedBy, error } = await ended;
  if (error) {
    signal.throwIfAborted();
    const hint = 'Install it on this machine.';
    throw new HamsterError(`Pushing ${image} needs the docker command.`, { hint, cause: error });
  }
  if (status === 0) return;
  const cause = `docker ${describeExit(status, killedBy)}`;
  throw new HamsterError(`The snapshot could not be pushed as ${image}: ${cause}.`, {
    hint: 'Check kubernetes.repository, and run `docker login` for its registry.',
  });
}
