/** One delivery's objects in a cluster: made, watched, and removed. */

import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Pod } from '@kubernetes/client-node';
import { HamsterError } from '../../../platform/errors.ts';
import { sandboxName } from '../docker/containers.ts';
import { type Cluster, unlessGone } from './cluster.ts';
import { DELIVERY_LABEL, type JobPlan, jobOf, policyOf, secretOf } from './manifests.ts';

const POLL_MS = 1000;
const LAST_WORDS_LOOKS = 5;
const REMOVAL_LOOKS = 60;

export class DeliveryJob {
  private readonly cluster: Cluster;
  private readonly named: { namespace: string; name: string };
  private readonly selected: { namespace: string; labelSelector: string };

  constructor(cluster: Cluster, id: string) {
    const { namespace } = cluster;
    this.cluster = cluster;
    this.named = { namespace, name: sandboxName(id) };
    this.selected = { namespace, labelSelector: `${DELIVERY_LABEL}=${id}` };
  }

  /**
   * The Job comes first, so that whatever a crash leaves has a deadline and an owner. The Secret
   * comes last: the container cannot start without it, and so never runs without its policy.
   */
  async create(plan: JobPlan): Promise<void> {
    const { cluster } = this;
    const { namespace, batch, networking, core } = cluster;
    const job = batch.createNamespacedJob({ namespace, body: jobOf(plan) });
    const uid = (await cluster.ask('create a Job', job)).metadata?.uid as string;
    const policy = { namespace, body: policyOf(plan, uid) };
    await cluster.ask('create a NetworkPolicy', networking.createNamespacedNetworkPolicy(policy));
    const secret = { namespace, body: secretOf(plan, uid) };
    await cluster.ask('create a Secret', core.createNamespacedSecret(secret));
  }

  /** Tells why the pod waits, until `signal` aborts. Rejects if it will never run. */
  async watchStart(notify: (text: string) => void, signal: AbortSignal): Promise<never> {
    for (let last: string | undefined; ; ) {
      await sleep(POLL_MS, undefined, { signal });
      // A pod may wait for longer than an API server stays up.
      const unknown = ({ message }: Error): PodState => ({ isOver: false, text: message });
      const { isOver, text } = await this.state().catch(unknown);
      signal.throwIfAborted();
      if (isOver) throw this.failure('did not start', text);
      if (text && text !== last) notify(`Waiting for Kubernetes. ${text}`);
      last = text;
    }
  }

  /** The cluster learns how a container ended a moment after its connection has. */
  async explainLoss(): Promise<HamsterError> {
    for (let looks = 0; looks < LAST_WORDS_LOOKS; looks++) {
      const state = await this.state().catch(() => undefined);
      if (state?.isOver) return this.failure('ended before its work was done', state.text);
      await sleep(POLL_MS);
    }
    return this.failure('lost its connection to Hamster', undefined);
  }

  /** The policy has to outlast the pod. If that will not go, the rest is left to the deadline. */
  async remove(): Promise<void> {
    const { cluster, named, selected } = this;
    const { core, batch, networking } = cluster;
    await cluster.ask('delete a Secret', core.deleteNamespacedSecret(named).catch(unlessGone));
    for (let looks = 0; (await this.pods()).length > 0; looks++) {
      if (looks === REMOVAL_LOOKS) throw this.failure('does not end', undefined);
      await cluster.ask('delete a pod', core.deleteCollectionNamespacedPod(selected));
      await sleep(Math.min(50 * 2 ** looks, POLL_MS));
    }
    const job = batch.deleteNamespacedJob({ ...named, propagationPolicy: 'Background' });
    await cluster.ask('delete a Job', job.catch(unlessGone));
    const policy = networking.deleteNamespacedNetworkPolicy(named);
    await cluster.ask('delete a NetworkPolicy', policy.catch(unlessGone));
  }

  private async pods(): Promise<V1Pod[]> {
    const { cluster, selected } = this;
    return (await cluster.ask('list pods', cluster.core.listNamespacedPod(selected))).items;
  }

  private async state(): Promise<PodState> {
    const { cluster, named } = this;
    const [pod] = await this.pods();
    if (pod) return stateOf(pod);

    const reading = cluster.batch.readNamespacedJob(named).catch(unlessGone);
    const job = await cluster.ask('read a Job', reading);
    if (!job || job.status?.failed) return { isOver: true, text: 'it was deleted' };
    // A quota or an admission rule that refuses the pod shows only as an event of the Job.
    const fieldSelector = `involvedObject.uid=${job.metadata?.uid},reason=FailedCreate`;
    const listing = cluster.core.listNamespacedEvent({ namespace: named.namespace, fieldSelector });
    const [refusal] = (await cluster.ask('list events', listing)).items;
    return { isOver: false, text: refusal?.message };
  }

  private failure(what: string, why: string | undefined): HamsterError {
    const { namespace, name } = this.named;
    const hint = why?.includes('OOMKilled')
      ? 'Raise containers.memory.'
      : `\`kubectl get events --namespace ${namespace}\` may say more.`;
    return new HamsterError(`The pod of ${name} ${what}${why ? `: ${why}` : '.'}`, { hint });
  }
}

// What a delivery's pod is up to, in words.

export interface PodState {
  /** Whether it will never run, or never again. */
  isOver: boolean;
  text: string | undefined;
}

/** A first failed pull may pass. These do not. */
const HOPELESS = ['ErrImageNeverPull', 'ImagePullBackOff', 'InvalidImageName'];

const said = (...parts: (string | undefined)[]): string | undefined =>
  parts.filter(Boolean).join(': ').trim() || undefined;

export function stateOf({ status = {} }: V1Pod): PodState {
  const { waiting, terminated } = status.containerStatuses?.[0]?.state ?? {};
  if (status.phase === 'Failed' && status.reason) {
    return { isOver: true, text: said(status.reason, status.message) };
  }
  if (terminated) {
    const { reason, exitCode, message } = terminated;
    return { isOver: true, text: said(`${reason ?? 'Ended'} (exit code ${exitCode})`, message) };
  }
  if (status.phase === 'Failed' || status.phase === 'Succeeded') {
    return { isOver: true, text: status.phase };
  }
  if (waiting?.message) {
    const isOver = HOPELESS.includes(waiting.reason ?? '');
    return { isOver, text: said(waiting.reason, waiting.message) };
  }
  const unplaced = status.conditions?.find(({ reason }) => reason === 'Unschedulable');
  return { isOver: false, text: said(unplaced?.reason, unplaced?.message) };
}
