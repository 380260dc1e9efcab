/**
 * A shell that waits for scripts. It starts a program several times sooner than Node, which has to
 * copy its page tables for each.
 */

import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { HamsterError } from '../platform/errors.ts';
import { Queue } from '../platform/queue.ts';
import { coverInheritedDescriptors } from './inherited-descriptors.ts';
import { SYSTEM_PATH } from './programs.ts';

const DONE = 'hamster-done';
/** Ends the shell's whole process group once its input ends. `&` alone would give it no input. */
const START_GUARD = '{ { read -r _ <&3; kill -s KILL 0; } & } 3<&0';
const END_GUARD = 'kill -s KILL $!; wait $! 2>/dev/null';

/** The variables that such a shell hands on: those it is given, and those that shells add. */
export const SHELL_VARIABLES = ['PATH', 'LC_ALL', 'PWD', 'OLDPWD', 'SHLVL', '_'];

export class StandingShell {
  /** Whether a script that may take long is running. */
  isOccupied = false;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly lines: AsyncIterator<string>;
  private readonly closed: Promise<void>;
  private readonly answers = new Queue();
  private errors = '';

  /** `program` and `args` lead up to the shell, as `nsenter … --` does. */
  constructor([program = '', ...args]: readonly string[]) {
    // A session of its own keeps Ctrl-C from it. It ends with its input, and so with Hamster.
    this.child = spawn(program, [...args, '/bin/sh'], {
      cwd: '/',
      env: { PATH: `${SYSTEM_PATH}:${process.env.PATH}`, LC_ALL: 'C' },
      detached: true,
      stdio: ['pipe', 'pipe', 'pipe', ...coverInheritedDescriptors()],
    }) as ChildProcessWithoutNullStreams;
    const noteError = (error: unknown): void => {
      this.errors += String(error);
    };
    const { stdin, stdout, stderr } = this.child.on('error', noteError);
    this.lines = createInterface({ input: stdout })[Symbol.asyncIterator]();
    this.closed = new Promise((resolve) => this.child.on('close', () => resolve()));
    stderr.on('data', noteError);
    // If the shell is gone, its own error says why.
    stdin.on('error', () => {});
  }

  get isFree(): boolean {
    return !this.isOccupied && this.child.exitCode === null && this.child.signalCode === null;
  }

  /** The first thing that the shell or its programs have complained of. */
  get complaint(): string {
    return this.errors.trim().split('\n')[0] ?? '';
  }

  /** Runs `script` after those asked before, and returns the lines that it printed. */
  ask(script: string): Promise<string[]> {
    this.child.stdin.write(`${script}; echo ${DONE}\n`);
    return this.answers.add(() => this.readAnswer());
  }

  /**
   * The same for a script that may take long, during which nothing else may be asked. It runs in
   * the foreground, since a shell makes its background programs ignore SIGINT.
   */
  async occupy(script: string): Promise<string[]> {
    this.isOccupied = true;
    try {
      return await this.ask(`${START_GUARD}; ${script}; ${END_GUARD}`);
    } finally {
      this.isOccupied = false;
    }
  }

  keepProcessAlive(isKept: boolean): void {
    const { child } = this;
    const handles = [child, ...([child.stdin, child.stdout, child.stderr] as Socket[])];
    for (const handle of handles) handle[isKept ? 'ref' : 'unref']();
  }

  close(): Promise<void> {
    this.child.stdin.end();
    return this.closed;
  }

  private async readAnswer(): Promise<string[]> {
    const answer: string[] = [];
    for (let line = await this.lines.next(); !line.done; line = await this.lines.next()) {
      if (line.value === DONE) return answer;
      answer.push(line.value);
    }
    await this.closed;
    throw new HamsterError(this.complaint || `${this.child.spawnfile} ended without a word.`, {
      hint: 'Run `hamster doctor` to see what this system lacks.',
    });
  }
}
