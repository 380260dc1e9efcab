/** Calls in both directions over the one stream between Hamster and a container. */

import { type Readable, Writable } from 'node:stream';
import type { CancellationToken, MessageConnection } from 'vscode-jsonrpc/node';
import {
  CancellationTokenSource,
  createMessageConnection,
  ResponseError,
  StreamMessageReader,
  StreamMessageWriter,
} from 'vscode-jsonrpc/node';
import * as z from 'zod';
import { ModelError, type ModelErrorKind } from '../../../model/model.ts';
import { explain, HamsterError } from '../../../platform/errors.ts';
import { formatSize } from '../../../platform/wording.ts';

export interface LinkStreams {
  input: Readable;
  output: Writable;
}

export interface LinkMethod<Params, Result> {
  name: string;
  params: z.ZodType<Params>;
  result: z.ZodType<Result>;
}

export const MESSAGE_BYTES = 64 * 1024 * 1024;

const faultSchema = z.object({
  hint: z.string().optional(),
  kind: z.string().optional(),
  limit: z.number().optional(),
});

/** A container runs the repo's code, which could speak in its name. So all that comes is parsed. */
export class GuestLink {
  private readonly connection: MessageConnection;
  private readonly closing = new AbortController();
  readonly closed = this.closing.signal;
  /** Set if this side hung up because the other broke a rule. */
  breach: HamsterError | undefined;

  constructor({ input, output }: LinkStreams) {
    let unread = 0;
    const decode = async (bytes: Uint8Array): Promise<never> => {
      unread = 0;
      return JSON.parse(new TextDecoder().decode(bytes)) as never;
    };
    const reader = new StreamMessageReader(input, { contentTypeDecoder: { name: 'json', decode } });
    reader.partialMessageTimeout = 0;
    reader.onError(() => this.refuse('something that is no message'));
    // A failed write must not reject inside the library, where nothing could catch it.
    const sink = new Writable({ write: (chunk, _, done) => output.write(chunk, () => done()) });
    this.connection = createMessageConnection(reader, new StreamMessageWriter(sink));
    this.connection.listen();

    input.on('data', (chunk: Buffer) => {
      unread += chunk.length;
      if (unread > MESSAGE_BYTES) this.refuse(`a message of over ${formatSize(MESSAGE_BYTES)}`);
    });
    for (const event of ['error', 'end', 'close']) input.on(event, () => this.close());
    output.on('error', () => this.close());
    this.closed.addEventListener('abort', () => input.destroy());
    if (input.destroyed || input.readableEnded) this.close();
  }

  /** The handler's signal aborts when the caller's does, or the link closes. */
  serve<Params, Result>(
    { name, params }: LinkMethod<Params, Result>,
    handle: (params: Params, signal: AbortSignal) => Result | Promise<Result>,
  ): void {
    if (this.closed.aborted) return;
    this.connection.onRequest<unknown, unknown>(name, async (given, token: CancellationToken) => {
      const call = new AbortController();
      const abort = (): void => call.abort();
      token.onCancellationRequested(abort);
      this.closed.addEventListener('abort', abort);
      try {
        return { value: await handle(params.parse(given.value), call.signal) };
      } catch (thrown) {
        const { message, hint, kind, limit } = explain(thrown) as ModelError;
        return new ResponseError(1, message, { hint, kind, limit });
      } finally {
        this.closed.removeEventListener('abort', abort);
      }
    });
  }

  /** Calls arrive in order. An abort is passed on, and the answer is still awaited. */
  async call<Params, Result>(
    { name, result }: LinkMethod<Params, Result>,
    value: Params,
    signal?: AbortSignal,
  ): Promise<Result> {
    signal?.throwIfAborted();
    const source = new CancellationTokenSource();
    const cancel = (): void => source.cancel();
    signal?.addEventListener('abort', cancel);
    try {
      const answer = await this.connection.sendRequest(name, { value }, source.token);
      return result.parse((answer as { value?: unknown }).value);
    } catch (error) {
      signal?.throwIfAborted();
      throw error instanceof ResponseError ? revive(error) : error;
    } finally {
      signal?.removeEventListener('abort', cancel);
    }
  }

  /** For a call that needs no answer. If it is lost, the link is too, and that is reported. */
  tell<Params>(method: LinkMethod<Params, void>, value: Params): void {
    this.call(method, value).catch(() => {});
  }

  close(): void {
    this.closing.abort();
    this.connection.dispose();
  }

  private refuse(what: string): void {
    if (!this.closed.aborted) this.breach = new HamsterError(`The sandbox sent ${what}.`);
    this.close();
  }
}

/** The agent compacts its history, or gives up, by the kind of a model's error. */
function revive({ message, data }: ResponseError<unknown>): HamsterError {
  const { kind, ...details } = faultSchema.safeParse(data).data ?? {};
  if (kind) return new ModelError(kind as ModelErrorKind, message, details);
  return new HamsterError(message, details);
}
