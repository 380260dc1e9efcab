import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { connect } from 'node:tls';
import * as k8s from '@kubernetes/client-node';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { parse } from 'yaml';
import { listenForPod } from '../../../src/environments/backends/kubernetes/callback.ts';
import { openKubernetes } from '../../../src/environments/backends/kubernetes.ts';
import { sourceWith } from '../../environments/support.ts';
import { hasDocker } from '../../support/docker.ts';
import { makeFolder } from '../../support/folders.ts';
import { has } from '../../support/needs.ts';
import { conforms } from './conformance.ts';
import { worksFromTheBundle } from './from-the-bundle.ts';
import { startNode } from './node.ts';
import { newId, openBackend, PATIENTLY, type Subject, VALUE } from './support.ts';

// The tests may themselves run in a pod, whose cluster is not theirs.
vi.stubEnv('KUBERNETES_SERVICE_HOST', '');

const adminFile = process.env.HAMSTER_TEST_KUBECONFIG;
const hasCluster = has('kubernetes', Boolean(adminFile), 'none was started with cluster.sh');
const namespace = `test-${newId()}`;
const kubeconfig = join(makeFolder(), 'kubeconfig');
const admin = new k8s.KubeConfig();
const core = () => admin.makeApiClient(k8s.CoreV1Api);
const batch = () => admin.makeApiClient(k8s.BatchV1Api);

async function objectsOf(id: string) {
  const selected = { namespace, labelSelector: `hamster-delivery=${id}` };
  const lists = await Promise.all([
    batch().listNamespacedJob(selected),
    core().listNamespacedPod(selected),
    core().listNamespacedSecret(selected),
    admin.makeApiClient(k8s.NetworkingV1Api).listNamespacedNetworkPolicy(selected),
  ]);
  return lists.flatMap(({ items }): any[] => items);
}

/** A namespace that admits only restricted pods, and an account with just the documented Role. */
async function setUpNamespace() {
  admin.loadFromFile(adminFile);
  const objects = k8s.KubernetesObjectApi.makeApiClient(admin);
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await core().createNamespace({ body: { metadata: { name: namespace, labels } } });
  const metadata = { name: 'hamster', namespace };
  const role = parse(/```yaml\n([^`]+)/.exec(fs.readFileSync('docs/backends.md', 'utf8'))[1]);
  const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'hamster' };
  const subjects = [{ kind: 'ServiceAccount', ...metadata }];
  await objects.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata });
  await objects.create({ ...role, metadata });
  await objects.create({
    apiVersion: role.apiVersion,
    kind: 'RoleBinding',
    metadata,
    roleRef,
    subjects,
  });
  const body = { spec: { audiences: [] } };
  const { status } = await core().createNamespacedServiceAccountToken({ ...metadata, body });
  const own = new k8s.KubeConfig();
  own.loadFromClusterAndUser(admin.getCurrentCluster(), { name: 'hamster', token: status.token });
  fs.writeFileSync(kubeconfig, own.exportConfig());
}

const reach = { kubeconfig, namespace, address: '127.0.0.1' };
const kubernetes: Subject = {
  open: openKubernetes,
  settings: () => ({ kubernetes: reach }),
  remainsOf: async (id) => (await objectsOf(id)).map(({ metadata }) => metadata.name),
};
const unbuilt = () => {
  const snapshot = { id: 'none', address: 'registry.invalid/snapshots:none', commits: {} };
  return { snapshot, sources: [{ name: 'app', source: sourceWith() }] };
};

describe.runIf(hasCluster && hasDocker())('the Kubernetes backend', () => {
  let node: ReturnType<typeof startNode>;
  beforeAll(async () => {
    await setUpNamespace();
    node = startNode(core(), namespace);
  });
  afterAll(() => node.stop());

  /** A delivery whose pod no node has taken. */
  async function beginWaiting(options = {}) {
    node.isPaused = true;
    onTestFinished(() => {
      node.isPaused = false;
    });
    const [opened, cancel] = [await openBackend(kubernetes), new AbortController()];
    const begun = await opened.begin(unbuilt(), { signal: cancel.signal, ...options });
    onTestFinished(() => cancel.abort());
    return { ...opened, ...begun, cancel };
  }
  const allFour = (id: string) =>
    vi.waitFor(async () => {
      const objects = await objectsOf(id);
      expect(objects).toHaveLength(4);
      return objects;
    }, PATIENTLY);

  conforms('kubernetes', kubernetes);
  worksFromTheBundle('kubernetes', kubernetes);

  it('makes a Job with limits, a Secret and a policy, and removes them at a cancel', async () => {
    const { id, report, cancel, remainsOf } = await beginWaiting();
    const [job, pod, secret, policy] = await allFour(id);
    expect(job.spec).toMatchObject({ backoffLimit: 0, activeDeadlineSeconds: 135 });
    expect(pod.spec.automountServiceAccountToken).toBe(false);
    expect(Object.keys(pod.spec.containers[0].resources.limits)).toHaveLength(3);
    expect(Object.keys(secret.data)).toEqual(['token']);
    expect(JSON.stringify([job, pod, policy])).not.toContain(VALUE);
    expect(pod.metadata.labels).toMatchObject(policy.spec.podSelector.matchLabels);
    expect(policy.spec).toMatchObject({
      policyTypes: ['Ingress', 'Egress'],
      egress: [{ to: [{ ipBlock: { cidr: '127.0.0.1/32' } }, {}], ports: [{ protocol: 'TCP' }] }],
    });
    expect(policy.spec.ingress).toBeUndefined();
    cancel.abort(new Error('Cancelled'));
    await expect(report).rejects.toThrow('Cancelled');
    expect(await remainsOf(id)).toEqual([]);
  });

  it('has the cluster remove all with the Job, and notices that', async () => {
    const { id, report, remainsOf } = await beginWaiting({ options: { network: true } });
    const [job, , secret, policy] = await allFour(id);
    expect(policy.spec.egress).toHaveLength(3);
    for (const { metadata } of [secret, policy]) {
      expect(metadata.ownerReferences).toMatchObject([{ uid: job.metadata.uid }]);
    }
    const { name } = job.metadata;
    await batch().deleteNamespacedJob({ name, namespace, propagationPolicy: 'Background' });
    await expect(report).rejects.toThrow('did not start: it was deleted');
    expect(await remainsOf(id)).toEqual([]);
  });

  it('says why a pod is not admitted', async () => {
    const hard = { pods: '0' };
    const body = { metadata: { name: 'none' }, spec: { hard } };
    const quota = await core().createNamespacedResourceQuota({ namespace, body });
    // No controller of quotas runs here.
    const counted = { ...quota, status: { hard, used: hard } };
    await core().replaceNamespacedResourceQuotaStatus({ namespace, name: 'none', body: counted });
    onTestFinished(async () => {
      await core().deleteNamespacedResourceQuota({ namespace, name: 'none' });
    });
    const { events, cancel, report } = await beginWaiting();
    await vi.waitFor(() => expect(JSON.stringify(events)).toContain('quota'), PATIENTLY);
    cancel.abort(new Error('Cancelled'));
    await expect(report).rejects.toThrow('Cancelled');
  });

  it.each([
    [{ namespace: 'default' }, /could not create a Job in default: .*forbidden/],
    [{ context: 'other' }, /has no context other/],
    [{ address: undefined }, /need an address/],
  ])('refuses %j', async (change, message) => {
    const { begin } = await openBackend(kubernetes, {}, { kubernetes: { ...reach, ...change } });
    await expect((await begin(unbuilt())).report).rejects.toThrow(message);
  });
});

it.each([
  [undefined, 'No Kubernetes cluster is named.'],
  ['/missing/kubeconfig', 'The kubeconfig /missing/kubeconfig does not exist.'],
])('falls back on no cluster when the kubeconfig is %s', async (file, message) => {
  const { backend } = await openBackend(kubernetes, {}, { kubernetes: { kubeconfig: file } });
  await expect(backend.endSandbox('abc')).rejects.toThrow(message);
});

it("takes a pod's token once, and no other", async () => {
  const { host, port, token, connected, close } = await listenForPod('127.0.0.1');
  onTestFinished(close);
  const dial = (key: string) => {
    const pskCallback = () => ({ psk: Buffer.from(key, 'hex'), identity: 'hamster' });
    const options = {
      host,
      port,
      ciphers: 'PSK',
      pskCallback,
      checkServerIdentity: () => undefined,
    };
    return once(connect(options), 'secureConnect');
  };
  await expect(dial('00'.repeat(32))).rejects.toThrow();
  await Promise.all([dial(token), connected]);
  await expect(dial(token)).rejects.toThrow('ECONNREFUSED');
});
