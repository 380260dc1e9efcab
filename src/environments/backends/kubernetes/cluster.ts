/** The connection to a cluster, and what its failures mean. */

import fs from 'node:fs';
import type { Agent } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  ApiException,
  BatchV1Api,
  CoreV1Api,
  KubeConfig,
  NetworkingV1Api,
  type RequestContext,
} from '@kubernetes/client-node';
import type { Settings } from '../../../config/settings.ts';
import { HamsterError } from '../../../platform/errors.ts';
import { explainNetworkFailure, networkAgent } from '../../../platform/network.ts';

const ANSWER_MS = 30_000;
const ACCOUNT_TOKEN = '/var/run/secrets/kubernetes.io/serviceaccount/token';

export class Cluster {
  readonly namespace: string;
  readonly core: CoreV1Api;
  readonly batch: BatchV1Api;
  readonly networking: NetworkingV1Api;
  private readonly server: string;

  constructor(settings: Settings['kubernetes']) {
    const config = loadConfig(settings);
    const context = config.getContextObject(config.getCurrentContext());
    const cluster = context && config.getCurrentCluster();
    if (!cluster) {
      const which = settings.context ? `context ${settings.context}` : 'current context';
      throw new HamsterError(`${settings.kubeconfig} has no ${which} that names a cluster.`, {
        hint: 'Name one of its contexts in kubernetes.context.',
      });
    }
    this.server = cluster.server;
    this.namespace = settings.namespace ?? (context.namespace?.trim() || 'default');
    this.core = config.makeApiClient(CoreV1Api);
    this.batch = config.makeApiClient(BatchV1Api);
    this.networking = config.makeApiClient(NetworkingV1Api);
  }

  /** `doing` is for the error: `create a Job`. */
  async ask<T>(doing: string, request: Promise<T>): Promise<T> {
    const answered = new AbortController();
    const silence = sleep(ANSWER_MS, undefined, answered).then(() => {
      throw new Error('it does not answer');
    });
    try {
      return await Promise.race([request, silence]);
    } catch (cause) {
      const isDenied = cause instanceof ApiException && [401, 403].includes(cause.code);
      const subject = `Kubernetes at ${this.server} could not ${doing} in ${this.namespace}`;
      const blocked = explainNetworkFailure(cause, this.server);
      if (blocked) {
        throw new HamsterError(`${subject}: ${blocked.message}`, { hint: blocked.hint, cause });
      }
      throw new HamsterError(`${subject}: ${reasonOf(cause)}`, {
        hint: isDenied
          ? "Give Hamster's account the Role in docs/backends.md, and check the namespace's quota."
          : 'Check the cluster and the namespace with kubectl.',
        cause,
      });
    } finally {
      answered.abort();
    }
  }
}

export function unlessGone(error: unknown): void {
  if (!(error instanceof ApiException && error.code === 404)) throw error;
}

/** The library knows only a kubeconfig's `proxy-url`, which wins over the variables, as in kubectl. */
class RoutedConfig extends KubeConfig {
  override async applySecurityAuthentication(request: RequestContext): Promise<void> {
    await super.applySecurityAuthentication(request);
    if (this.getCurrentCluster()?.proxyUrl) return;
    const { options } = request.getAgent() as Agent;
    request.setAgent(networkAgent(new URL(request.getUrl()), options));
  }
}

/** The library's own search takes whichever cluster kubectl used last, or else localhost. */
function loadConfig({ kubeconfig, context }: Settings['kubernetes']): KubeConfig {
  // A pod reaches its own cluster directly, whatever proxy it has for the world outside.
  const config = kubeconfig ? new RoutedConfig() : new KubeConfig();
  if (kubeconfig) {
    try {
      config.loadFromFile(kubeconfig);
    } catch (cause) {
      // A parser's message would quote the file, which holds a token.
      const problem = fs.existsSync(kubeconfig) ? 'cannot be read' : 'does not exist';
      throw new HamsterError(`The kubeconfig ${kubeconfig} ${problem}.`, {
        hint: 'Repair it, or name another in kubernetes.kubeconfig.',
        cause,
      });
    }
    if (context) config.setCurrentContext(context);
  } else if (process.env.KUBERNETES_SERVICE_HOST && fs.existsSync(ACCOUNT_TOKEN)) {
    config.loadFromCluster();
  } else {
    throw new HamsterError('No Kubernetes cluster is named.', {
      hint: 'Set kubernetes.kubeconfig, or run Hamster in a pod with a service account.',
    });
  }
  return config;
}

function reasonOf(error: unknown): string {
  if (!(error instanceof ApiException)) return (error as Error).message;
  try {
    return JSON.parse(error.body).message;
  } catch {
    return `it answered with ${error.code}`;
  }
}
