import { expect, it } from 'vitest';
import { stateOf } from '../../../src/environments/backends/kubernetes/job.ts';

const container = (state: object) => ({ containerStatuses: [{ state }] });

it.each([
  [{ phase: 'Pending' }, false, undefined],
  [
    { conditions: [{ reason: 'Unschedulable', message: 'No CPU' }] },
    false,
    'Unschedulable: No CPU',
  ],
  [container({ waiting: { reason: 'ContainerCreating' } }), false, undefined],
  [container({ waiting: { reason: 'ErrImagePull', message: 'EOF' } }), false, 'ErrImagePull: EOF'],
  [
    container({ waiting: { reason: 'ImagePullBackOff', message: 'x' } }),
    true,
    'ImagePullBackOff: x',
  ],
  [
    container({ terminated: { reason: 'OOMKilled', exitCode: 137 } }),
    true,
    'OOMKilled (exit code 137)',
  ],
  [{ phase: 'Failed', reason: 'Evicted', message: 'Disk' }, true, 'Evicted: Disk'],
])('reads a pod with the status %j', (status, isOver, text) => {
  expect(stateOf({ status } as never)).toEqual({ isOver, text });
});
