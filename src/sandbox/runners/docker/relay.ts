/**
 * Carries ports between the host's loopback and a draft's, through sockets in a shared folder.
 * The inner end has a container of its own, so that no command can stop it or swap its sockets.
 */

import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { HamsterError, hasCode } from '../../../platform/errors.ts';
import { execute } from './command.ts';
import type { Container, ContainerMount } from './container.ts';

const SOCKETS = '/hamster/doors';

/** Each argument is `in:PORT`, from its socket to the port, or `out:PORT`, the other way. */
const IN_NODE = `
const net = require('net');
const open = (route) => new Promise((ready) => {
  const [way, port] = route.split(':');
  const path = './' + port;
  const from = way === 'in' ? { path } : { port, host: '127.0.0.1' };
  const to = way === 'in' ? { port, host: 'localhost', autoSelectFamily: true } : { path };
  net.createServer({ allowHalfOpen: true }, (near) => {
    const far = net.connect({ ...to, allowHalfOpen: true });
    near.on('error', () => far.destroy()).pipe(far).on('error', () => near.destroy()).pipe(near);
  }).listen(from, ready);
});
Promise.all(process.argv.slice(1).map(open)).then(() => console.log('ready'));`;

const IN_PYTHON = `
import asyncio, sys
async def copy(reader, writer):
    while data := await reader.read(65536):
        writer.write(data)
        await writer.drain()
    writer.write_eof()
def joining(connect):
    async def join(reader, writer):
        try:
            far_reader, far_writer = await connect()
            try: await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))
            finally: far_writer.close()
        except OSError: pass
        finally: writer.close()
    return join
def serve(way, port):
    if way == 'in':
        return asyncio.start_unix_server(joining(lambda: asyncio.open_connection('localhost', int(port))), port)
    return asyncio.start_server(joining(lambda: asyncio.open_unix_connection(port)), '127.0.0.1', int(port))
async def main():
    servers = [await serve(*route.split(':')) for route in sys.argv[1:]]
    print('ready', flush=True)
    await asyncio.Event().wait()
asyncio.run(main())`;

const PICK_LANGUAGE = `node=$1 python=$2; shift 2
command -v node > /dev/null && exec node -e "$node" "$@"
command -v python3 > /dev/null && exec python3 -I -c "$python" "$@"
echo 'the image has neither node nor python3'`;

export interface PortRelay {
  container: Container;
  close(): Promise<void>;
}

/** `in` lets the host reach ports of the draft, and `out` lets the draft reach ports of the host. */
export async function openRelay(
  way: 'in' | 'out',
  ports: readonly number[],
  startContainer: (sockets: ContainerMount) => Promise<Container>,
): Promise<PortRelay> {
  if (process.platform !== 'linux') {
    throw new HamsterError('Docker can carry ports to and from a draft only on Linux.', {
      hint: 'Allow the network for the command instead.',
    });
  }
  const folder = fs.mkdtempSync(join(tmpdir(), 'hamster-ports-'));
  const servers: net.Server[] = [];
  let container: Container | undefined;
  async function close(): Promise<void> {
    for (const server of servers) server.close();
    await container?.remove();
    fs.rmSync(folder, { recursive: true, force: true });
  }

  try {
    const unique = [...new Set(ports)];
    for (const port of unique) servers.push(await openOuterEnd(way, port, join(folder, `${port}`)));
    container = await startContainer({ source: folder, target: SOCKETS });
    await openInnerEnd(
      container,
      unique.map((port) => `${way}:${port}`),
    );
    return { container, close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function openOuterEnd(way: 'in' | 'out', port: number, path: string): Promise<net.Server> {
  const to = way === 'in' ? { path } : { port, host: 'localhost' };
  const server = net.createServer({ allowHalfOpen: true }, (near) => {
    const far = net.connect({ ...to, allowHalfOpen: true });
    near.on('error', () => far.destroy()).pipe(far);
    far.on('error', () => near.destroy()).pipe(near);
    // A client that keeps its end open must not keep Hamster from exiting.
    for (const socket of [near, far]) socket.unref();
  });
  try {
    await once(server.listen(way === 'in' ? { port, host: '127.0.0.1' } : { path }), 'listening');
    return server.unref();
  } catch (cause) {
    if (!hasCode(cause, 'EADDRINUSE', 'EACCES')) throw cause;
    throw new HamsterError(`Port ${port} cannot be published: it is in use or reserved.`, {
      hint: 'Stop what is using it, or publish another port.',
      cause,
    });
  }
}

async function openInnerEnd({ handle }: Container, routes: string[]): Promise<void> {
  let output = '';
  await new Promise<void>((resolve, reject) => {
    execute(handle, {
      command: ['/bin/sh', '-c', PICK_LANGUAGE, 'sh', IN_NODE, IN_PYTHON, ...routes],
      folder: SOCKETS,
      variables: {},
      onOutput(chunk) {
        output = `${output}${chunk}`.slice(-2000);
        if (output.endsWith('ready\n')) resolve();
      },
    })
      .then(({ outputClosed }) => outputClosed)
      .then(resolve, reject);
  });
  if (output.endsWith('ready\n')) return;
  throw new HamsterError(`Ports cannot be carried to or from the container: ${output.trim()}`, {
    hint: 'Set docker.image to an image with node or python3, or allow the network for the command.',
  });
}
