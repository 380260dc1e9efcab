import { spawnSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { GRACE_MS, guestCommand } from '../../../src/environments/backends/docker/guest-program.ts';
import { dialScript } from '../../../src/environments/backends/kubernetes/callback.ts';

function start(connect: string, timeoutMs: number, env = process.env) {
  const [, ...args] = guestCommand(connect, timeoutMs);
  return spawnSync(process.execPath, args, { env, encoding: 'utf8' });
}

it('ends by itself at the time limit', () => {
  expect(start('setInterval(() => {}, 1000);', 1 - GRACE_MS).status).toBe(124);
});

it('says that an image has no git', () => {
  expect(start('', 1000, { PATH: '/nowhere' })).toMatchObject({ stderr: 'it has no git.\n' });
});

it('holds nothing that Kubernetes would expand', () => {
  expect(guestCommand(dialScript({ host: '::1', port: 1 }), 1).join(' ')).not.toContain('$');
});
