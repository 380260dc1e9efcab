import type { Readable, Writable } from 'node:stream';
import {
  INVALID_REQUEST,
  type JSONRPCMessage,
  PARSE_ERROR,
  parseJSONRPCMessage,
  type Transport,
} from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { parseJson } from '../../platform/parse-json.ts';
import { LineReader } from '../line-reader.ts';
import { createServer, MAX_MESSAGE_BYTES, type Toolset } from './server.ts';

export interface Pipes {
  input: Readable;
  output: Writable;
  log(text: string): void;
  signal: AbortSignal;
}

/** Serves until the client goes or `signal` aborts. */
export async function serveOnPipes(toolset: Toolset, pipes: Pipes): Promise<void> {
  const transport = new LineTransport(pipes.input, pipes.output);
  const onerror = ({ message }: Error): void => pipes.log(message);
  const handle = serveStdio(() => createServer(toolset), { transport, onerror });
  await new Promise((resolve) => {
    pipes.input.once('end', resolve).once('close', resolve);
    pipes.signal.addEventListener('abort', resolve);
    if (pipes.signal.aborted) resolve(undefined);
  });
  await handle.close();
}

/** Replaces the SDK's transport, which sends no error for a malformed line. */
class LineTransport implements Transport {
  onmessage?: Transport['onmessage'];
  onclose?: Transport['onclose'];
  private readonly input: Readable;
  private readonly output: Writable;

  constructor(input: Readable, output: Writable) {
    this.input = input;
    this.output = output;
  }

  async start(): Promise<void> {
    const reader = new LineReader(MAX_MESSAGE_BYTES, {
      onLine: (line) => this.receive(line.toString().trim()),
      onRefusal: (response) => void this.send(response),
    });
    this.input.on('data', (chunk: Buffer) => reader.push(chunk));
  }

  async send(message: object): Promise<void> {
    this.output.write(`${JSON.stringify(message)}\n`);
  }

  async close(): Promise<void> {
    this.input.destroy();
    this.onclose?.();
  }

  private receive(line: string): void {
    if (line === '') return;
    const value = parseJson(line);
    let message: JSONRPCMessage;
    try {
      message = parseJSONRPCMessage(value);
    } catch {
      if (value === undefined) this.refuse(PARSE_ERROR, 'The line is not JSON.');
      else this.refuse(INVALID_REQUEST, 'It is not a JSON-RPC 2.0 message.', Object(value).id);
      return;
    }
    this.onmessage?.(message);
  }

  private refuse(code: number, message: string, given?: unknown): void {
    const id = typeof given === 'string' || typeof given === 'number' ? given : null;
    void this.send({ jsonrpc: '2.0', id, error: { code, message } });
  }
}
