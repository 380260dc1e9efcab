import * as z from 'zod';
import { choice, group, setting } from '../setting.ts';
import { imageName, memory } from './sandbox.ts';

const objectName = z.string().regex(/^[a-z\d]([a-z\d.-]*[a-z\d])?$/, 'expected a Kubernetes name');

const containerSettings = {
  containers: group({
    memory: setting(memory.default('4g'), {
      description: 'The memory of a build or a delivery on Docker or Kubernetes, from `256m` up.',
    }),
    cpus: setting(z.number().positive().default(2), {
      description: 'The CPUs of a build or a delivery on Docker or Kubernetes.',
    }),
    processes: setting(z.int().min(128).default(4096), {
      description: 'The processes and threads of a build or a delivery on Docker.',
    }),
    network: setting(z.string().trim().min(1).default('default'), {
      description: 'The Docker network of builds, and of deliveries that are given the network.',
    }),
  }),
  kubernetes: group({
    kubeconfig: setting(z.string().optional(), {
      description: "The kubeconfig file. Without one, Hamster uses its own pod's service account.",
      variable: 'HAMSTER_KUBECONFIG',
    }),
    context: setting(z.string().optional(), {
      description: "The kubeconfig's context. By default, its current one.",
    }),
    namespace: setting(objectName.optional(), {
      description: "Where deliveries run. By default, the context's or the pod's namespace.",
    }),
    address: setting(z.union([z.ipv4(), z.ipv6()], 'expected an IP address').optional(), {
      description: 'The IP address of this machine at which pods reach it.',
      variable: 'HAMSTER_KUBERNETES_ADDRESS',
    }),
    repository: setting(
      imageName.regex(/^[^@]*\/[^:@]+$/, 'expected a registry and a path, with no tag').optional(),
      { description: 'Where snapshots are pushed, such as `registry.example.com/team/snapshots`.' },
    ),
    pullSecret: setting(objectName.optional(), {
      description: 'The Secret with which the cluster pulls snapshots.',
    }),
    disk: setting(memory.default('20g'), {
      description: "The disk space that a delivery's pod may write.",
    }),
  }),
};

export const BACKEND_NAMES = ['embedded', 'docker', 'kubernetes'] as const;
export type BackendName = (typeof BACKEND_NAMES)[number];

/** A longer delay makes a timer fire at once. */
const seconds = (): z.ZodNumber => z.number().positive().max(2_000_000);

export const environmentSettings = {
  environments: group({
    backend: setting(choice(BACKEND_NAMES).default('embedded'), {
      description:
        "What holds a new environment's sandboxes: `embedded`, `docker` or `kubernetes`.",
      variable: 'HAMSTER_BACKEND',
    }),
    buildTimeout: setting(seconds().default(1800), {
      description: "How long an environment's build may take, in seconds.",
      variable: 'HAMSTER_BUILD_TIMEOUT',
    }),
    deliveryTimeout: setting(seconds().default(4 * 3600), {
      description: 'How long a delivery may run, in seconds.',
    }),
    deliveries: setting(z.int().positive().default(20), {
      description: 'How many deliveries one process runs at once. More wait their turn.',
    }),
    runWait: setting(z.int().min(0).default(30), {
      description: 'How long tests wait for a `run` command to listen on a port, in seconds.',
    }),
  }),
  ...containerSettings,
};
