/** The Agent Client Protocol's methods, each mapped to its part of Hamster. */

import { pipeline, Readable, Transform, Writable } from 'node:stream';
import type {
  AgentApp,
  AgentCapabilities,
  AgentContext,
  ClientCapabilities,
  SessionModeState,
  Stream,
} from '@agentclientprotocol/sdk';
import {
  agent,
  DEFAULT_MAX_MESSAGE_BYTES,
  methods,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
} from '@agentclientprotocol/sdk';
import manifest from '../../../package.json' with { type: 'json' };
import { MODE_MEANING } from '../../commands/settings.ts';
import { MODES } from '../../config/modes.ts';
import type { Mode } from '../../config/sections/agent.ts';
import { describeError, UsageError } from '../../platform/errors.ts';
import { headline } from '../../platform/wording.ts';
import { LineReader } from '../line-reader.ts';
import type { ConnectedEditor } from './channel.ts';
import { authenticate, authMethodsFor } from './sign-in.ts';
import type { Thread } from './thread.ts';
import { listThreads, type OpenSetup, Threads } from './threads.ts';

export interface EditorServerOptions {
  openSetup: OpenSetup;
  /** The folder for a request that names none. */
  cwd: string;
  /** For what belongs to no thread. Editors keep it in their log. */
  log(text: string): void;
  signal: AbortSignal;
}

const CAPABILITIES: AgentCapabilities = {
  loadSession: true,
  promptCapabilities: { image: true, embeddedContext: true },
  mcpCapabilities: { http: true, sse: true },
  sessionCapabilities: { list: {}, resume: {}, close: {} },
};

const INVALID_PARAMS = -32602;
const INTERNAL_ERROR = -32603;

/** Serves until the editor goes or `signal` aborts, then stops all work. */
export async function serveEditor(stream: Stream, options: EditorServerOptions): Promise<void> {
  const threads = new Threads(options.openSetup);
  const connection = buildAgent(threads, options).connect(stream);
  if (options.signal.aborted) connection.close();
  options.signal.addEventListener('abort', () => connection.close());
  await connection.closed;
  await threads.closeAll();
}

function buildAgent(threads: Threads, { cwd, log }: EditorServerOptions): AgentApp {
  const { session } = methods.agent;
  let capabilities: ClientCapabilities = {};
  const editorAt = (client: AgentContext): ConnectedEditor => ({ client, capabilities });

  /**
   * The greeting follows the response, since an editor drops updates for a thread that it does not
   * know.
   */
  const greetSoon = (thread: Thread): void => {
    setImmediate(() =>
      withReadableErrors(async () => thread.greet()).catch(({ message }) => log(message)),
    );
  };

  return agent({ name: 'hamster' })
    .onRequest(methods.agent.initialize, ({ params }) => {
      capabilities = params.clientCapabilities ?? {};
      return {
        protocolVersion: PROTOCOL_VERSION,
        agentInfo: { name: 'hamster', title: 'Hamster', version: manifest.version },
        agentCapabilities: CAPABILITIES,
        authMethods: authMethodsFor(capabilities),
      };
    })
    .onRequest(methods.agent.authenticate, ({ params, signal }) =>
      withReadableErrors(async () => {
        await authenticate(params.methodId, await threads.setupIn(cwd), { say: log, signal });
      }),
    )
    .onRequest(session.new, ({ params, client, signal }) =>
      withReadableErrors(async () => {
        const thread = await threads.create(editorAt(client), params, signal);
        greetSoon(thread);
        return { sessionId: thread.id, modes: modeState(thread.mode) };
      }),
    )
    .onRequest(session.load, ({ params, client, signal }) =>
      withReadableErrors(async () => {
        const thread = await threads.reopen(editorAt(client), params, signal);
        await thread.replay();
        greetSoon(thread);
        return { modes: modeState(thread.mode) };
      }),
    )
    .onRequest(session.resume, ({ params, client, signal }) =>
      withReadableErrors(async () => {
        const thread = await threads.reopen(editorAt(client), params, signal);
        greetSoon(thread);
        return { modes: modeState(thread.mode) };
      }),
    )
    .onRequest(session.list, ({ params }) =>
      withReadableErrors(async () => {
        const folder = params.cwd ?? cwd;
        return listThreads((await threads.setupIn(folder)).project, folder, params.cursor ?? '0');
      }),
    )
    .onRequest(session.close, ({ params }) =>
      withReadableErrors(() => threads.close(params.sessionId)),
    )
    .onRequest(session.setMode, ({ params }) =>
      withReadableErrors(async () => {
        threads.get(params.sessionId).mode = readMode(params.modeId);
      }),
    )
    .onRequest(session.prompt, ({ params, signal }) =>
      withReadableErrors(async () => ({
        stopReason: await threads.get(params.sessionId).prompt(params.prompt, signal),
      })),
    )
    .onNotification(session.cancel, ({ params }) => threads.find(params.sessionId)?.cancel());
}

/** Editors show an error's message, and the SDK's own would be a bare "Internal error". */
async function withReadableErrors<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof RequestError) throw error;
    if (process.env.HAMSTER_DEBUG) console.error(error);
    const code = error instanceof UsageError ? INVALID_PARAMS : INTERNAL_ERROR;
    throw new RequestError(code, describeError(error));
  }
}

const NAMES: Record<Mode, string> = { draft: 'Draft', ask: 'Ask', plan: 'Plan' };

function modeState(currentModeId: Mode): SessionModeState {
  const availableModes = MODES.map((id) => ({
    id,
    name: NAMES[id],
    description: MODE_MEANING[id],
  }));
  return { currentModeId, availableModes };
}

function readMode(id: string): Mode {
  const mode = MODES.find((known) => known === id);
  if (mode) return mode;
  throw new UsageError(`There is no mode "${headline(id)}".`, `The modes are ${MODES.join(', ')}.`);
}

/** The SDK's stream, kept from any line so long that it would close the connection. */
export function streamOnPipes(input: Readable, output: Writable): Stream {
  const reader = new LineReader(DEFAULT_MAX_MESSAGE_BYTES, {
    onLine: (line) => lines.push(Buffer.concat([line, Buffer.from('\n')])),
    onRefusal: (response) => output.write(`${JSON.stringify(response)}\n`),
  });
  const lines: Transform = new Transform({
    transform(chunk, _, done) {
      reader.push(chunk);
      done();
    },
    flush(done) {
      reader.endLine();
      done();
    },
  });
  // A failure reaches the SDK through `lines`, and its hanging up closes `input`.
  pipeline(input, lines, () => {});
  return ndJsonStream(Writable.toWeb(output), Readable.toWeb(lines));
}
