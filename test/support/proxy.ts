/**
 * A company's proxy, on loopback. It alone knows the made-up hosts that it is given, and opens
 * their TLS with certificates of its own authority. It connects to nothing but their mocks.
 *
 *     const proxy = await startProxy({ hosts: { 'api.example.test': mock.url } });
 *     // With `proxy.variables` set, https://api.example.test/v1 is /v1 of the mock.
 */

import http from 'node:http';
import { connect, type Socket } from 'node:net';
import { createServer } from 'node:tls';
import { RequestError, Server } from 'proxy-chain';
import { onTestFinished, vi } from 'vitest';
import { makeAuthority } from './authority.ts';

export interface ProxyOptions {
  /** Each made-up host, with the address or port of the plain http mock that stands for it. */
  hosts?: Record<string, string | number>;
  /** `user:password`, which the proxy then insists on. */
  login?: string;
  /** Whether a tunnel may go to any port. As with Squid, the default is only 443. */
  tunnelsAnywhere?: boolean;
  /** Whether the proxy itself is reached over TLS. */
  isSecure?: boolean;
  /** What is wrong with the certificates of the hosts. */
  flaw?: 'expired' | 'other name';
}

/** Call it inside a test. The proxy stops when that test ends. */
export async function startProxy(options: ProxyOptions = {}) {
  const { hosts = {}, login, tunnelsAnywhere, isSecure, flaw } = options;
  const authority = makeAuthority();
  /** Such as `CONNECT api.example.test:443` and `GET http://example.test/`, refused or not. */
  const requests: string[] = [];

  const tunnelTo = (host: string, port: number, mockPort: number) => {
    const relay = (socket: Socket) => {
      const mock = connect(mockPort, '127.0.0.1');
      socket.on('error', () => {}).on('close', () => mock.destroy());
      mock.on('error', () => socket.destroy());
      socket.pipe(mock).pipe(socket);
    };
    const names = [flaw === 'other name' ? 'other.test' : host];
    const secure = createServer(authority.issue(names, { isExpired: flaw === 'expired' }), relay);
    // proxy-chain hands a tunnel only to an HTTP server.
    return http
      .createServer()
      .removeAllListeners('connection')
      .on('connection', port === 443 ? (socket) => secure.emit('connection', socket) : relay);
  };

  const server = new Server({
    host: '127.0.0.1',
    port: 0,
    ...(isSecure && { serverType: 'https', httpsOptions: authority.issue(['127.0.0.1']) }),
    prepareRequestFunction({ request, username, password, hostname, port, isHttp }) {
      requests.push(`${request.method} ${request.url}`);
      if (login && login !== `${username}:${password}`) return { requestAuthentication: true };
      if (!isHttp && port !== 443 && !tunnelsAnywhere) throw new RequestError('Denied', 403);
      const mock = hosts[hostname];
      if (mock === undefined) throw new RequestError('No such host', 502);
      const mockPort = typeof mock === 'number' ? mock : Number(new URL(mock).port);
      if (!isHttp) return { customConnectServer: tunnelTo(hostname, port, mockPort) };
      const createConnection = () => connect(mockPort, '127.0.0.1');
      return { httpAgent: Object.assign(new http.Agent(), { createConnection }) };
    },
  });
  await server.listen();
  onTestFinished(() => server.close(true));

  const host = `127.0.0.1:${server.port}`;
  const credentials = login ? `${login.split(':').map(encodeURIComponent).join(':')}@` : '';
  const url = `${isSecure ? 'https' : 'http'}://${credentials}${host}`;
  const variables = { HTTPS_PROXY: url, HTTP_PROXY: url, NODE_EXTRA_CA_CERTS: authority.file };
  return { url, host, hosts, requests, authority, variables };
}

/** A proxy that this process itself takes, until the test ends. */
export async function useProxy(options: ProxyOptions = {}) {
  const proxy = await startProxy(options);
  for (const [name, value] of Object.entries(proxy.variables)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  return proxy;
}
