import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { openDocker } from '../../../src/environments/backends/docker.ts';
import { sourceWith } from '../../environments/support.ts';
import { write } from '../../support/agent.ts';
import { hasDocker, testDocker } from '../../support/docker.ts';
import { conforms } from './conformance.ts';
import { worksFromTheBundle } from './from-the-bundle.ts';
import {
  containersOf,
  engine,
  newId,
  openBackend,
  running,
  type Subject,
  sleeper,
  VALUE,
} from './support.ts';

const docker: Subject = { open: openDocker, settings: () => ({}), remainsOf: containersOf };

/** The private engine, behind a TCP port. */
async function serveRemotely() {
  const server = createServer({ allowHalfOpen: true }, (near) => {
    const far = connect({ path: testDocker.socket, allowHalfOpen: true });
    for (const end of [near, far]) end.on('error', () => [near.destroy(), far.destroy()]);
    near.pipe(far).pipe(near);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  vi.stubEnv('DOCKER_HOST', `tcp://127.0.0.1:${(server.address() as AddressInfo).port}`);
  return server;
}

describe.runIf(hasDocker())('the Docker backend', () => {
  conforms('docker', docker);
  worksFromTheBundle('docker', docker);

  it('confines a delivery, keeps values out of the image, and reports a lost container', async () => {
    const sleep = sleeper();
    const settings = { containers: { memory: '1g' } };
    const script = { 'T-1': [running(sleep.command)] };
    const { build, begin } = await openBackend(docker, script, settings);
    const install = 'test -n "$API_TOKEN" && touch /etc/installed';
    const built = await build([{ name: 'app', source: sourceWith(), install }]);
    const { id, report } = await begin(built);
    await sleep.started();

    const container = engine().getContainer(`hamster-${id}`);
    const facts = await container.inspect();
    expect(facts).toMatchObject({
      Config: { User: '1000:1000' },
      HostConfig: { NetworkMode: 'none', Memory: 1024 ** 3, CapDrop: ['ALL'] },
      Mounts: [],
    });
    expect(JSON.stringify(facts)).not.toContain(VALUE);
    await container.kill();
    await expect(report).rejects.toThrow('The container ended before its work was done');

    const saved = await engine().getImage(built.snapshot.address).get();
    const layers = Buffer.concat(await saved.toArray());
    expect([layers.includes('etc/installed'), layers.includes(VALUE)]).toEqual([true, false]);
  });

  it('works on a remote engine, and says when that cannot be reached', async () => {
    const { build, begin } = await openBackend(docker, { 'T-1': [write('one.txt', 'one\n')] });
    const server = await serveRemotely();
    const built = await build([{ name: 'app', source: sourceWith() }]);
    const { id, report } = await begin(built);
    expect(await report).toMatchObject({ outcome: 'shipped' });
    expect(await containersOf(id)).toEqual([]);

    server.close();
    await expect((await begin(built)).report).rejects.toThrow(/Docker at tcp:.* failed: \w/);
  });

  it('says what an image lacks', async () => {
    const { build, remainsOf } = await openBackend(docker);
    const [id, image] = [newId(), `no-node:${newId()}`];
    const blank = await engine().createContainer({ Image: testDocker.image, Cmd: ['true'] });
    const [repo, tag] = image.split(':');
    await blank.commit({ repo, tag, changes: 'ENV PATH=/nowhere' });
    await blank.remove();
    await expect(
      build([{ name: 'app', source: sourceWith() }], { id, image }),
    ).rejects.toMatchObject({
      message: expect.stringMatching(/does not start in no-node.*node/),
      hint: expect.stringContaining('Node 20.19'),
    });
    expect(await remainsOf(id)).toEqual([]);
  });
});
