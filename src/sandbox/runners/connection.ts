/** Carries a running command's input and output. */

import type { Readable, Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { setImmediate as afterPendingReads } from 'node:timers/promises';
import type { Launch } from './runner.ts';

/** How long output may stay open after a command's end: `> >(tee log)` needs a moment. */
const LINGER_MS = 200;

export interface Streams {
  stdin: Writable | null;
  stdout: Readable | null;
  stderr: Readable | null;
}

export class Connection {
  private readonly input: Launch['input'];
  private readonly streams: Streams;
  private readonly outputClosed: Promise<unknown>;

  constructor({ input, onOutput }: Pick<Launch, 'input' | 'onOutput'>, streams: Streams) {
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

  /** Lingers, and then lets go: a process that could not be found may still hold the pipes. */
  async close(): Promise<void> {
    await this.linger();
    this.streams.stdout?.destroy();
    this.streams.stderr?.destroy();
  }
}
