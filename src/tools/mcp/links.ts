/** The two ways to reach an MCP server: a program's standard streams, and HTTP. */

import { PassThrough } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { FetchLike, JSONRPCMessage, Transport } from '@modelcontextprotocol/client';
import {
  deserializeMessage,
  INTERNAL_ERROR,
  isJSONRPCRequest,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  serializeMessage,
} from '@modelcontextprotocol/client';
import { getDefaultEnvironment } from '@modelcontextprotocol/client/stdio';
import type { AuthContext } from '../../auth/auth-context.ts';
import { HamsterError } from '../../platform/errors.ts';
import { explainNetworkFailure, networkFetch } from '../../platform/network.ts';
import { formatSize } from '../../platform/wording.ts';
import { resolveBatchFile, type StartedCommand, spawnTree } from '../../sandbox/index.ts';
import { type LinkState, NO_ANSWER } from './failure.ts';
import { hasOwnAuthorization, type ProgramEntry, type WebEntry } from './server-entry.ts';
import { StoredLogin } from './stored-login.ts';

export const MAX_MESSAGE_BYTES = 10 * 1024 * 1024;
const TOO_LARGE = `sent a message of more than ${formatSize(MAX_MESSAGE_BYTES)}`;

/** A transport, with what it knows of its own failure. */
export interface McpLink extends LinkState {
  transport: Transport;
  /** Settles when nothing of it is left. */
  close(): Promise<void>;
}

const NEWLINE = 0x0a;
const NOT_FOUND = 127;
/** Many servers log a little to the wrong stream and still work. */
const MOST_STRAY_LINES = 1000;
const KEPT_ERROR_BYTES = 8192;
/** For a server to end by itself once its input has, as `docker run` must. */
const EXIT_GRACE_MS = 300;

/**
 * MCP on a program's standard streams. The SDK's own transport ends only the process that it began,
 * and none when Hamster is killed, so the server behind an `npx` would live on.
 */
export class ProgramLink implements McpLink, Transport {
  readonly transport: Transport = this;
  ending: string | undefined;
  onmessage: Transport['onmessage'];
  onclose: Transport['onclose'];

  private readonly entry: ProgramEntry;
  private readonly folder: string;
  private readonly input = new PassThrough();
  private program: StartedCommand | undefined;
  private line: Buffer[] = [];
  private lineBytes = 0;
  /** Lines since the last message that are not the protocol. */
  private strays: string[] = [];
  private errors = Buffer.alloc(0);
  private isClosed = false;

  constructor(entry: ProgramEntry, folder: string) {
    this.entry = entry;
    this.folder = folder;
  }

  async start(): Promise<void> {
    const { command, args } = this.entry;
    const env = { ...getDefaultEnvironment(), ...this.entry.env };
    const invocation = await resolveBatchFile({ program: command, args }, env);
    if (this.isClosed) return;
    this.program = spawnTree({
      ...invocation,
      cwd: this.folder,
      env,
      input: this.input,
      onOutput: (chunk, stream) => (stream === 'stdout' ? this.read(chunk) : this.keep(chunk)),
    });
    void this.program.exited.then(({ code }) => this.end(`exited with code ${code}`));
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (!this.isClosed) this.input.write(serializeMessage(message));
  }

  details(): string[] {
    const errors = this.errors.toString().trim();
    const details = errors ? [`Its last error output:\n${errors}`] : [];
    if (this.ending?.endsWith(` ${NOT_FOUND}`) && this.entry.command.includes(' ')) {
      details.push('The command is one program. Give each of its arguments as a word of its own.');
    }
    const [stray] = this.strays;
    return stray ? [`It printed text that is not MCP: ${stray}`, ...details] : details;
  }

  async close(): Promise<void> {
    this.end(undefined);
    this.input.end();
    await Promise.race([this.program?.exited, sleep(EXIT_GRACE_MS, undefined, { ref: false })]);
    this.program?.stop();
    await this.program?.exited;
  }

  private end(ending: string | undefined): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.ending = ending;
    this.line = [];
    this.onclose?.();
  }

  private giveUp(ending: string): void {
    this.end(ending);
    this.program?.stop();
  }

  private keep(chunk: Buffer): void {
    this.errors = Buffer.concat([this.errors, chunk]).subarray(-KEPT_ERROR_BYTES);
  }

  private read(chunk: Buffer): void {
    for (let start = 0; start < chunk.length && !this.isClosed; ) {
      const end = chunk.indexOf(NEWLINE, start) + 1 || chunk.length;
      this.line.push(chunk.subarray(start, end));
      this.lineBytes += end - start;
      start = end;
      if (this.lineBytes > MAX_MESSAGE_BYTES) this.giveUp(TOO_LARGE);
      else if (chunk[end - 1] === NEWLINE) this.finishLine();
    }
  }

  private finishLine(): void {
    const text = Buffer.concat(this.line.splice(0)).toString().trim();
    this.lineBytes = 0;
    const message = toMessage(text);
    if (message) {
      this.strays = [];
      this.onmessage?.(message);
    } else if (this.strays.push(text.slice(0, 200)) > MOST_STRAY_LINES) {
      this.giveUp('does not speak MCP');
    }
  }
}

function toMessage(text: string): JSONRPCMessage | undefined {
  try {
    return deserializeMessage(text);
  } catch {
    return undefined;
  }
}

const SESSION_END_MS = 500;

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

/** MCP over HTTP: the SDK's transports, with a limit on size and a quick end to a lost answer. */
export function openWebLink(entry: WebEntry, context: AuthContext): McpLink {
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

  const link: McpLink = {
    transport,
    details: () => [],
    async close() {
      if (transport instanceof AnsweringTransport) {
        const ending = transport.terminateSession().catch(() => {});
        await Promise.race([ending, sleep(SESSION_END_MS, undefined, { ref: false })]);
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
