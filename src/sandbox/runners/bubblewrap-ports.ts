/** Forwards single ports between the host's loopback and the loopback of a draft's namespace. */

import { once } from 'node:events';
import { connect, createServer, type Server, type Socket } from 'node:net';
import { HamsterError, hasCode } from '../../platform/errors.ts';
import { startProgram } from '../../platform/program.ts';
import type { Namespace } from '../namespace.ts';

/**
 * A Node script that runs inside the namespace. A socket stays in the network where it was made,
 * even after it is sent to another process. So the script either listens on the port and sends that
 * listener to Hamster, or takes a listener from Hamster and forwards its connections to the port.
 */
const FORWARDER = `
const net = require('node:net');
const port = Number(process.argv[1]);
process.on('disconnect', () => process.exit());
process.on('message', (task, listener) => {
  if (task === 'listen') {
    const server = net.createServer().listen(port, () => process.send('ready', server, () => process.exit()));
    return;
  }
  listener.allowHalfOpen = true;
  listener.on('connection', (outer) => {
    const inner = net.connect({ host: 'localhost', port, allowHalfOpen: true, autoSelectFamily: true });
    for (const [a, b] of [[inner, outer], [outer, inner]]) a.on('error', () => b.destroy()).pipe(b);
  });
  process.send('ready');
});
`;

export type ClosePort = () => Promise<void>;

/** Lets commands in the namespace reach `port` of the host. */
export async function forwardService(namespace: Namespace, port: number): Promise<ClosePort> {
  const { exited, server } = await startForwarder(namespace, port, 'listen');
  await exited;
  const sockets = new Set<Socket>();
  Object.assign(server, { allowHalfOpen: true }).on('connection', (inner) => {
    const outer = connect({ host: 'localhost', port, allowHalfOpen: true, autoSelectFamily: true });
    for (const [from, to] of [
      [inner, outer],
      [outer, inner],
    ] as const) {
      sockets.add(from.on('close', () => sockets.delete(from)));
      from.on('error', () => to.destroy()).pipe(to);
    }
  });
  return async () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
}

/** Lets the host's loopback, and no other machine, reach `port` in the namespace. */
export async function publishPort(namespace: Namespace, port: number): Promise<ClosePort> {
  const listener = createServer().listen(port, '127.0.0.1');
  try {
    await once(listener, 'listening');
    const { kill, exited } = await startForwarder(namespace, port, 'serve', listener);
    return () => {
      kill();
      return exited;
    };
  } catch (error) {
    if (!hasCode(error, 'EADDRINUSE', 'EACCES')) throw error;
    throw new HamsterError(`Port ${port} cannot be published: it is in use or reserved.`, {
      hint: 'Stop the program that listens on it, or run the server on another port.',
    });
  } finally {
    listener.close();
  }
}

async function startForwarder(
  namespace: Namespace,
  port: number,
  task: 'listen' | 'serve',
  listener?: Server,
): Promise<{ server: Server; exited: Promise<void>; kill(): void }> {
  const [program = '', ...args] = [
    ...namespace.enter('own'),
    process.execPath,
    '-e',
    FORWARDER,
    `${port}`,
  ];
  const { child, ended } = startProgram(program, args, {
    env: {},
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    detached: true,
  });
  const exited = ended.then(() => {});
  const server = await new Promise<Server>((resolve, reject) => {
    child.on('message', (_, handle) => resolve(handle as Server));
    void exited.then(() =>
      reject(new HamsterError(`Port ${port} could not be opened in the jail.`)),
    );
    child.send(task, listener);
  });
  return { server, exited, kill: () => void child.kill('SIGKILL') };
}
