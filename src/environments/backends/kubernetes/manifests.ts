/** What a delivery is in a cluster, as plain data. The three objects share one name. */

import { isIPv6 } from 'node:net';
import type {
  V1Container,
  V1Job,
  V1NetworkPolicy,
  V1NetworkPolicyEgressRule,
  V1ObjectMeta,
  V1Secret,
} from '@kubernetes/client-node';
import { parseMemory } from '../../../config/sections/sandbox.ts';
import type { Settings } from '../../../config/settings.ts';
import { LOCAL_REPOSITORY, sandboxName } from '../docker/containers.ts';
import { GRACE_MS, guestCommand } from '../docker/guest-program.ts';
import { GUEST_ID } from '../docker/protocol.ts';
import { type Callback, dialScript, TOKEN_VARIABLE } from './callback.ts';

export const DELIVERY_LABEL = 'hamster-delivery';

export interface JobPlan {
  id: string;
  image: string;
  timeoutMs: number;
  hasNetwork: boolean;
  callback: Pick<Callback, 'host' | 'port' | 'token'>;
  settings: Pick<Settings, 'containers' | 'kubernetes'>;
}

/** Long enough to read why a pod failed. After that the cluster cleans up, even with Hamster dead. */
const KEPT_SECONDS = 30;

const labelsOf = (id: string): Record<string, string> => ({
  'app.kubernetes.io/managed-by': 'hamster',
  [DELIVERY_LABEL]: id,
});

export function jobOf(plan: JobPlan): V1Job {
  const { pullSecret } = plan.settings.kubernetes;
  const labels = labelsOf(plan.id);
  return {
    metadata: { name: sandboxName(plan.id), labels },
    spec: {
      backoffLimit: 0,
      activeDeadlineSeconds: Math.ceil((plan.timeoutMs + GRACE_MS) / 1000),
      ttlSecondsAfterFinished: KEPT_SECONDS,
      template: {
        metadata: { labels },
        spec: {
          restartPolicy: 'Never',
          terminationGracePeriodSeconds: 1,
          automountServiceAccountToken: false,
          enableServiceLinks: false,
          // The pod's pause process then reaps what commands leave behind.
          shareProcessNamespace: true,
          nodeSelector: { 'kubernetes.io/os': 'linux' },
          imagePullSecrets: pullSecret ? [{ name: pullSecret }] : [],
          securityContext: {
            runAsNonRoot: true,
            runAsUser: GUEST_ID,
            runAsGroup: GUEST_ID,
            seccompProfile: { type: 'RuntimeDefault' },
          },
          containers: [containerOf(plan)],
        },
      },
    },
  };
}

function containerOf({ id, image, timeoutMs, callback, settings }: JobPlan): V1Container {
  const secretKeyRef = { name: sandboxName(id), key: 'token' };
  return {
    name: 'delivery',
    image,
    // A name with no registry would be looked up on Docker Hub.
    imagePullPolicy: image.startsWith(`${LOCAL_REPOSITORY}:`) ? 'Never' : 'IfNotPresent',
    command: guestCommand(dialScript(callback), timeoutMs),
    env: [{ name: TOKEN_VARIABLE, valueFrom: { secretKeyRef } }],
    resources: {
      limits: {
        cpu: `${Math.ceil(settings.containers.cpus * 1000)}m`,
        memory: `${parseMemory(settings.containers.memory)}`,
        'ephemeral-storage': `${parseMemory(settings.kubernetes.disk)}`,
      },
    },
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
    terminationMessagePolicy: 'FallbackToLogsOnError',
  };
}

/** What the Job owns goes when it does. */
function ownedBy(jobUid: string, id: string): V1ObjectMeta {
  const name = sandboxName(id);
  const ownerReferences = [{ apiVersion: 'batch/v1', kind: 'Job', name, uid: jobUid }];
  return { name, labels: labelsOf(id), ownerReferences };
}

/** The variables travel over the link instead, since a Secret is written to etcd. */
export function secretOf({ id, callback }: JobPlan, jobUid: string): V1Secret {
  return { metadata: ownedBy(jobUid, id), immutable: true, stringData: { token: callback.token } };
}

/** All but the link-local addresses, where clouds hand out a node's credentials. */
const OPEN_EGRESS: V1NetworkPolicyEgressRule[] = [
  {
    to: [
      { ipBlock: { cidr: '0.0.0.0/0', except: ['169.254.0.0/16'] } },
      { ipBlock: { cidr: '2000::/3' } },
    ],
  },
  {
    to: [{ namespaceSelector: {} }],
    ports: ['UDP', 'TCP'].map((protocol) => ({ protocol, port: 53 })),
  },
];

export function policyOf({ id, callback, hasNetwork }: JobPlan, jobUid: string): V1NetworkPolicy {
  const { host, port } = callback;
  const toHamster = {
    to: [
      { ipBlock: { cidr: `${host}/${isIPv6(host) ? 128 : 32}` } },
      // Some network plugins match no pod by its address.
      { podSelector: { matchLabels: { 'app.kubernetes.io/name': 'hamster' } } },
    ],
    ports: [{ protocol: 'TCP', port }],
  };
  return {
    metadata: ownedBy(jobUid, id),
    spec: {
      podSelector: { matchLabels: { [DELIVERY_LABEL]: id } },
      policyTypes: ['Ingress', 'Egress'],
      egress: [toHamster, ...(hasNetwork ? OPEN_EGRESS : [])],
    },
  };
}
