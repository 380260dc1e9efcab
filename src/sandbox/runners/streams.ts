/** Carries a running command's input and output. */

import fs from 'node:fs';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { setImmediate as afterPendingReads } from 'node:timers/promises';
import { outputOf, runProgramSync } from '../../platform/program.ts';
import type { Launch } from './runner.ts';

/** How long output may stay open after a command's end: `> >(tee log)` needs a moment. */
const LINGER_MS = 200;

export interface StandardStreams {
  stdin: Writable | null;
  stdout: Readable | null;
  stderr: Readable | null;
}

export class CommandStreams {
  private readonly input: Launch['input'];
  private readonly streams: StandardStreams;
  private readonly outputClosed: Promise<unknown>;

  constructor({ input, onOutput }: Pick<Launch, 'input' | 'onOutput'>, streams: StandardStreams) {
    this.input = input;
    this.streams = streams;
    // A command need not read all of its input.
    if (streams.stdin) input?.pipe(streams.stdin.on('error', () => {}));
    const closings = (['stdout', 'stderr'] as const).map((name) => {
      const output = streams[name]?.on('data', (chunk: Buffer) => onOutput(chunk, name));
      return output && finished(output);
    });
    this.outputClosed = Promise.allSettled(closings);
  }

  /** For a command that has ended: sends no more input, and waits a moment for the last output. */
  async linger(): Promise<void> {
    const { stdin } = this.streams;
    if (stdin) this.input?.unpipe(stdin.destroy());
    let timer: NodeJS.Timeout | undefined;
    const timeUp = new Promise((resolve) => {
      timer = setTimeout(resolve, LINGER_MS);
    });
    await Promise.race([this.outputClosed, timeUp.then(() => afterPendingReads())]);
    clearTimeout(timer);
  }

  /**
   * Waits for the last output, and then closes the streams, since a process that could not be found
   * may still hold them open.
   */
  async close(): Promise<void> {
    await this.linger();
    this.streams.stdout?.destroy();
    this.streams.stderr?.destroy();
  }
}

const { O_NONBLOCK, O_RDONLY, O_RDWR, O_WRONLY } = fs.constants;

interface OutputPipe {
  reader: Readable;
  /** The descriptor for the child. The caller closes it once the child has started. */
  writeEnd: number;
}

/**
 * Opens real pipes for a command that Node starts. Node's own are sockets, which Linux will not
 * open by name, so a script's `echo > /dev/stderr` would fail in a draft and nowhere else.
 */
export function openOutputPipes(): Record<'stdout' | 'stderr', OutputPipe> {
  const folder = fs.mkdtempSync(resolve(tmpdir(), 'hamster-pipes-'));
  const open = (name: string): OutputPipe => ({
    reader: openReader(join(folder, name)),
    writeEnd: fs.openSync(join(folder, name), O_WRONLY),
  });
  try {
    const env = { PATH: `/usr/bin:/bin:${process.env.PATH}` };
    outputOf('mkfifo', runProgramSync('mkfifo', ['stdout', 'stderr'], { cwd: folder, env }));
    return { stdout: open('stdout'), stderr: open('stderr') };
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

/** Reads a named pipe, whose writer may come later. */
export function openReader(path: string): Readable {
  return new Socket({ fd: fs.openSync(path, O_RDONLY | O_NONBLOCK), writable: false });
}

/**
 * Writes to a named pipe. Its reader may open it later, but must do so before this writer closes.
 */
export function openWriter(path: string): Writable {
  return new Socket({ fd: fs.openSync(path, O_RDWR | O_NONBLOCK), readable: false });
}
