/** One process started in a container, with its streams. */

import { type Duplex, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type Docker from 'dockerode';
import type { Command, Launch } from '../runner.ts';
import type { Variables } from '../variables.ts';
import { pipeInput } from './podman.ts';

export interface ExecutionOptions extends Pick<Launch, 'input' | 'onOutput'> {
  command: Command;
  folder: string;
  variables: Variables;
}

export interface Execution {
  /** Its id in the container, which is also its session's. Undefined if it never ran. */
  pid: number | undefined;
  outputClosed: Promise<void>;
  /** Call it once the process is gone. */
  finish(): Promise<number>;
}

/** The engine tells only the id that a process has outside, so the first line gives the inner one. */
const ANNOUNCE = 'echo $$; ';
const ENTER = 'cd "$1" || exit 126; shift';
const RUN_PROGRAM = `${ENTER}; exec "$@"`;
const RUN_LINE = `${ENTER}
command -v bash > /dev/null && exec bash --noprofile --norc -c -- "$1"
exec /bin/sh -c -- "$1"`;

const NOT_RUN = 126;
const KILLED = 137;
const DRAIN_MS = 5000;

export async function execute(
  container: Docker.Container,
  { command, folder, variables, input, onOutput }: ExecutionOptions,
  isPodman = false,
): Promise<Execution> {
  const [script, words] =
    typeof command === 'string' ? [RUN_LINE, [command]] : [RUN_PROGRAM, command];
  const Env = Object.entries(variables).map(([name, value]) => `${name}=${value}`);
  const pipe = input && isPodman ? pipeInput(container, Env) : undefined;
  const start = pipe ? pipe.make + ANNOUNCE + pipe.open : ANNOUNCE;
  // New files and folders get the modes that they would get in the user's terminal.
  const umask = process.platform === 'win32' ? '' : `umask ${process.umask().toString(8)}; `;
  const stdin = input !== undefined && !pipe;
  const exec = await container.exec({
    Cmd: ['/bin/sh', '-c', start + umask + script, 'sh', folder, ...words],
    Env,
    AttachStdin: stdin,
    AttachStdout: true,
    AttachStderr: true,
  });
  const stream = await exec.start({ hijack: true, stdin });
  const outputClosed = new Promise<void>((resolve) => {
    for (const event of ['error', 'end', 'close']) stream.on(event, () => resolve());
  });
  const announced = forwardOutput(container.modem, stream, onOutput);
  const pid = await Promise.race([announced, outputClosed.then(() => undefined)]);
  const inlet = pipe && pid !== undefined ? await pipe.attach() : stream;
  input?.pipe(inlet);

  async function finish(): Promise<number> {
    input?.unpipe(inlet);
    await Promise.race([outputClosed, sleep(DRAIN_MS, undefined, { ref: false })]);
    stream.destroy();
    inlet.destroy();
    const code = await exitCode(exec);
    // A shell that never gave its id has not run the command, whatever it exits with.
    return pid === undefined && code === 0 ? NOT_RUN : code;
  }
  return { pid, outputClosed, finish };
}

/** Resolves with the announced id. If the engine could not start the process, it prints why. */
function forwardOutput(
  modem: Docker['modem'],
  stream: Duplex,
  onOutput: Launch['onOutput'],
): Promise<number> {
  return new Promise((resolve) => {
    let isAnnounced = false;
    const stdout = sink((chunk) => {
      const [line = ''] = isAnnounced ? [] : (/^\d+\n/.exec(chunk.toString('latin1', 0, 12)) ?? []);
      isAnnounced ||= line !== '';
      if (line) resolve(Number(line));
      if (chunk.length > line.length) onOutput(chunk.subarray(line.length), 'stdout');
    });
    const stderr = sink((chunk) => onOutput(chunk, 'stderr'));
    modem.demuxStream(stream, stdout, stderr);
  });
}

function sink(onChunk: (chunk: Buffer) => void): Writable {
  return new Writable({
    write(chunk: Buffer, _, done) {
      onChunk(chunk);
      done();
    },
  });
}

/** The engine learns of an exit a moment after the output ends, and forgets it with the container. */
async function exitCode(exec: Docker.Exec): Promise<number> {
  for (const began = performance.now(); performance.now() - began < DRAIN_MS; await sleep(10)) {
    const state = await exec.inspect().catch(() => undefined);
    if (!state?.Running) return state?.ExitCode ?? KILLED;
  }
  return KILLED;
}
