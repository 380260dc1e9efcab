/**
 * Runs one command in a container, follows it to its end, and ends the processes that it left
 * behind.
 */

import { randomUUID } from 'node:crypto';
import { type Duplex, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type Docker from 'dockerode';
import { endTree, GRACE_MS } from '../end-tree.ts';
import { MARK_VARIABLE, newMark } from '../process-tree.ts';
import type { CommandLine, Exit, Launch, StartedCommand } from '../runner.ts';
import type { CommandVariables } from '../variables.ts';
import { type Container, EVERY_PROCESS, type LimitCounts } from './container.ts';

const WATCH_MS = 250;
const POLL_MS = 20;
const CONTAINER_LOST =
  '\nThe container ended under this command. The next command gets a new one.\n';

/**
 * The caller must add this command to `container.commands` first, and subtract it once it has
 * exited.
 */
export async function runCommand(
  container: Container,
  options: ExecutionOptions,
): Promise<StartedCommand> {
  const mark = newMark();
  // This also waits for an earlier command's last signal, which would hit the new one.
  const before = await container.control.countLimits();
  const variables = { ...options.variables, [MARK_VARIABLE]: mark };
  const execution = await execute(container.handle, { ...options, variables }, container.isPodman);
  const stopping = new AbortController();

  async function follow(): Promise<Exit> {
    await waitForEnd(container, execution, before, stopping.signal);
    const isAlone = container.commands === 1;
    if (execution.pid !== undefined) await endProcesses(container, execution.pid, mark);
    const limit = limitReached(before, await container.control.countLimits());
    if (container.control.isGone) {
      await container.remove();
      options.onOutput(Buffer.from(CONTAINER_LOST), 'stderr');
    }
    const code = await execution.finish();
    // The counts cover the whole container, so while other commands run, only a command that failed
    // is said to have reached the limit.
    return limit && (isAlone || code !== 0) ? { code, limit } : { code };
  }
  return { exited: follow(), stop: () => stopping.abort() };
}

/** Returns when the command has exited, or has to be stopped. */
async function waitForEnd(
  container: Container,
  { pid, outputClosed }: Execution,
  before: LimitCounts,
  stopping: AbortSignal,
): Promise<void> {
  const { control } = container;
  let counts = before;
  let wake = (): void => {};
  let pause = WATCH_MS;
  stopping.addEventListener('abort', () => wake());
  // The end of output is only a hint: a command may close it early, or leave it to a child.
  void outputClosed.then(() => {
    pause = 0;
    wake();
  });

  while (pid !== undefined && !stopping.aborted && (await control.signal([pid], '0'))) {
    const previous = counts;
    counts = await control.countLimits();
    if (container.commands === 1 && counts.processes > previous.processes) return;
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, stopping.aborted ? 0 : pause);
      wake = () => {
        clearTimeout(timer);
        resolve();
      };
      pause = Math.min(WATCH_MS, pause + POLL_MS);
    });
  }
}

async function endProcesses(container: Container, pid: number, mark: string): Promise<void> {
  const { control } = container;
  // When no other command is running, one signal to every process reaches even those that cannot be
  // traced to this command.
  const signalAll = async (name: 'TERM' | 'KILL' | '0'): Promise<boolean> =>
    container.commands === 1 && (await control.signal([EVERY_PROCESS], name));

  let isLeft = await signalAll('TERM');
  for (let waited = 0; isLeft && waited < GRACE_MS; waited += POLL_MS) {
    await sleep(POLL_MS);
    isLeft = await signalAll('0');
  }
  if (isLeft) await signalAll('KILL');
  if (isLeft || container.commands > 1) await endTree(pid, control.processes(mark));
}

function limitReached(before: LimitCounts, after: LimitCounts): Exit['limit'] {
  if (after.memory > before.memory) return 'memory';
  return after.processes > before.processes ? 'processes' : undefined;
}

export interface ExecutionOptions extends Pick<Launch, 'input' | 'onOutput'> {
  command: CommandLine;
  folder: string;
  variables: CommandVariables;
}

/** One process that was started in a container. */
export interface Execution {
  /** Its id in the container, which is also its session's. Undefined if it never ran. */
  pid: number | undefined;
  outputClosed: Promise<void>;
  /** Closes the streams and returns the exit code. Call it once the process is gone. */
  finish(): Promise<number>;
}

/**
 * The engine reports only a process's id on the host, so the shell prints its id in the container
 * as the first line of output.
 */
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
  const inputTarget = pipe && pid !== undefined ? await pipe.attach() : stream;
  input?.pipe(inputTarget);

  async function finish(): Promise<number> {
    input?.unpipe(inputTarget);
    await Promise.race([outputClosed, sleep(DRAIN_MS, undefined, { ref: false })]);
    stream.destroy();
    inputTarget.destroy();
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

/**
 * Podman drops the last output of a process that ends before it has read all its input. So the
 * command has no input attached, and reads a named pipe that a second process fills.
 */
function pipeInput(container: Docker.Container, Env: string[]): InputPipe {
  const pipe = `/tmp/.input-${randomUUID()}`;
  return {
    make: `mkfifo -m 600 ${pipe} || exit 126; `,
    open: `exec < ${pipe}; rm ${pipe}; `,
    async attach() {
      const Cmd = ['/bin/sh', '-c', `exec cat > ${pipe}`];
      const exec = await container.exec({ Cmd, Env, AttachStdin: true, AttachStdout: true });
      const stream = await exec.start({ hijack: true, stdin: true });
      return stream.on('error', () => {}).resume();
    },
  };
}

export interface InputPipe {
  /** What the command's shell runs before it gives its id, and after. */
  make: string;
  open: string;
  /** Call it once the pipe is made. */
  attach(): Promise<Duplex>;
}
