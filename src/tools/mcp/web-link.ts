/** MCP over HTTP: the SDK's transports, with a limit on size and a quick end to a lost answer. */

import { setTimeout as sleep } from 'node:timers/promises';
import {
  type FetchLike,
  INTERNAL_ERROR,
  isJSONRPCRequest,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import type { AuthContext } from '../../auth/auth-context.ts';
import { HamsterError } from '../../platform/errors.ts';
import { explainNetworkFailure, networkFetch } from '../../platform/network.ts';
import { type Link, MAX_MESSAGE_BYTES, TOO_LARGE } from './link.ts';
import type { WebEntry } from './server-entry.ts';
import { StoredLogin } from './stored-login.ts';

export const NO_ANSWER = 'ended the connection without an answer';
const FAREWELL_MS = 500;

export function addressOf({ name, url }: WebEntry): URL {
  const address = URL.canParse(url) ? new URL(url) : undefined;
  if (!address || !/^https?:$/.test(address.protocol)) {
    throw new HamsterError(`The address of the MCP server ${name} is not an http(s) address.`);
  }
  if (address.username || address.password) {
    throw new HamsterError(`The address of the MCP server ${name} holds a user or password.`, {
      hint: 'Give those in an Authorization header.',
    });
  }
  return address;
}

export function hasOwnAuthorization({ headers }: WebEntry): boolean {
  return Object.keys(headers).some((name) => name.toLowerCase() === 'authorization');
}

export function openWebLink(entry: WebEntry, context: AuthContext): Link {
  const address = addressOf(entry);
  const send = boundedFetch(() => {
    link.ending = TOO_LARGE;
    void transport.close();
  });
  const options = {
    requestInit: { headers: entry.headers },
    authProvider: hasOwnAuthorization(entry) ? undefined : new StoredLogin(entry, context),
    fetch: (...request: Parameters<FetchLike>): Promise<Response> =>
      send(...request).catch((error) => {
        link.blocked = explainNetworkFailure(error, address);
        throw error;
      }),
  };
  const transport: Transport =
    entry.type === 'sse'
      ? new SSEClientTransport(address, options)
      : new AnsweringTransport(address, options);

  const link: Link = {
    transport,
    clues: () => [],
    async close() {
      if (transport instanceof AnsweringTransport) {
        const farewell = transport.terminateSession().catch(() => {});
        await Promise.race([farewell, sleep(FAREWELL_MS, undefined, { ref: false })]);
      }
      await transport.close();
    },
  };
  return link;
}

/** A `fetch` whose body fails once one message of it is too large. */
export function boundedFetch(onTooLarge: () => void = () => {}): FetchLike {
  return async (url, init) => {
    const response = await networkFetch(url, init);
    const isEvents = response.headers.get('content-type')?.includes('text/event-stream');
    let bytes = 0;
    const limit = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, stream) {
        bytes += chunk.length;
        if (bytes > MAX_MESSAGE_BYTES) {
          onTooLarge();
          throw new Error(`It ${TOO_LARGE}`);
        }
        if (isEvents && /\n\r?\n/.test(Buffer.from(chunk).toString('latin1'))) bytes = 0;
        stream.enqueue(chunk);
      },
    });
    return response.body ? new Response(response.body.pipeThrough(limit), response) : response;
  };
}

/** Left alone, the SDK waits out its whole time limit for an answer whose stream has ended. */
class AnsweringTransport extends StreamableHTTPClientTransport {
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport['send']>) {
    if (!isJSONRPCRequest(message)) return super.send(message, options);
    const error = { code: INTERNAL_ERROR, message: NO_ANSWER };
    // If the real answer came first, the SDK drops this one.
    const onRequestStreamEnd = (): void =>
      this.onmessage?.({ jsonrpc: '2.0', id: message.id, error });
    return super.send(message, { onRequestStreamEnd, ...options });
  }
}
