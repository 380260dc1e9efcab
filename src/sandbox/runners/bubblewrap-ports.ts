/** Carries single ports between the host's loopback and a namespace's own. */

import type { ChildProcess } from 'node:child_process';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Server, Socket } from 'node:net';
import { connect, createServer } from 'node:net';
import { HamsterError, hasCode } from '../../platform/errors.ts';
import type { Namespace } from '../namespace.ts';

/**
 * Runs inside the namespace and hands sockets of it to Hamster, which keep to the network that
 * they were made in. It either listens on a port, or serves a host listener from that port.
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
  const { agent, server } = await startForwarder(namespace, port, 'listen');
  await agent.exited;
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
    const { agent } = await startForwarder(namespace, port, 'serve', listener);
    return () => {
      agent.process.kill('SIGKILL');
      return agent.exited;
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
): Promise<{ agent: { process: ChildProcess; exited: Promise<void> }; server: Server }> {
  const [program = '', ...args] = [
    ...namespace.enter('own'),
    process.execPath,
    '-e',
    FORWARDER,
    `${port}`,
  ];
  const child = spawn(program, args, {
    env: {},
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    detached: true,
  });
  const exited = new Promise<void>((resolve) => child.on('close', () => resolve()));
  const server = await new Promise<Server>((resolve, reject) => {
    const fail = (): void =>
      reject(new HamsterError(`Port ${port} could not be opened in the jail.`));
    child.on('message', (_, handle) => resolve(handle as Server));
    child.on('error', fail).on('close', fail);
    child.send(task, listener);
  });
  return { agent: { process: child, exited }, server };
}
