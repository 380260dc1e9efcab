/** Streamable HTTP, for this machine alone. */

import { randomUUID } from 'node:crypto';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import {
  localhostHostValidation,
  localhostOriginValidation,
  toNodeHandler,
} from '@modelcontextprotocol/node';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { bearerIn, isSameSecret, listen } from '../http.ts';
import { createServer, MAX_MESSAGE_BYTES, SESSION_HEADER, type Toolset } from './server.ts';

const HOST = '127.0.0.1';
const PATH = '/mcp';

export interface HttpOptions {
  /** 0 takes a free one. */
  port: number;
  token: string;
}

export interface McpListener {
  url: string;
  close(): Promise<void>;
}

export async function listenOnLoopback(
  toolset: Toolset,
  options: HttpOptions,
): Promise<McpListener> {
  const limit = { maxRequestBodySize: MAX_MESSAGE_BYTES };
  const handler = createMcpHandler(() => createServer(toolset), limit);
  const handle = toNodeHandler(handler, limit);
  // A web page can reach loopback, directly or through a name of its own that it rebinds.
  const guards = [localhostHostValidation(), localhostOriginValidation()];

  const server = http.createServer((request, response) => {
    if (!guards.every((passes) => passes(request, response))) return;
    if (!isSameSecret(bearerIn(request.headers.authorization) ?? '', options.token)) {
      response.setHeader('WWW-Authenticate', 'Bearer');
      refuse(response, 401, 'Send the token as "Authorization: Bearer <token>".');
    } else if (request.url?.split('?')[0] === PATH) {
      // A client repeats the id that its handshake got, so its reads are known for its own.
      const isKnown = SESSION_HEADER.toLowerCase() in request.headers;
      if (!isKnown) response.setHeader(SESSION_HEADER, randomUUID());
      void handle(request, response);
    } else refuse(response, 404, `The MCP endpoint is ${PATH}.`);
  });
  const hint = 'Name another, or give --http alone to take a free one.';
  await listen(server, { host: HOST, port: options.port }, hint);

  return {
    url: `http://${HOST}:${(server.address() as AddressInfo).port}${PATH}`,
    async close() {
      server.close();
      server.closeAllConnections();
      await handler.close();
    },
  };
}

function refuse(response: http.ServerResponse, status: number, message: string): void {
  response.writeHead(status, { 'Content-Type': 'application/json' });
  response.end(JSON.stringify({ jsonrpc: '2.0', id: null, error: { code: -32000, message } }));
}
