/**
 * A shell that waits for scripts. It starts a program several times sooner than Node, which has to
 * copy its page tables for each.
 */

import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { HamsterError, unlessMissing } from '../platform/errors.ts';
import { Queue } from '../platform/queue.ts';
import { SCRATCH } from './overlays.ts';
import { requireProgram, SYSTEM_PATH } from './programs.ts';

const DONE = 'hamster-done';
/** Ends the shell's whole process group once its input ends. `&` alone would give it no input. */
const START_GUARD = '{ { read -r _ <&3; kill -s KILL 0; } & } 3<&0';
const END_GUARD = 'kill -s KILL $!; wait $! 2>/dev/null';

/** The variables that such a shell hands on: those it is given, and those that shells add. */
export const SHELL_VARIABLES = ['PATH', 'LC_ALL', 'PWD', 'OLDPWD', 'SHLVL', '_'];

export class NamespaceShell {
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

/* HEADER-OF-JOINED-FILE
 * Keeps from a jail the descriptors that Hamster's own parent left open, such as an editor's logs
 * and sockets. Node stops only low numbers from passing to a child, and bubblewrap none.
 */

const CLOSE_ON_EXEC = 0o2000000;

let covers: (number | 'ignore')[] | undefined;

/** What follows the standard three in `stdio`. Node cannot close one, so each becomes `/dev/null`. */
export function coverInheritedDescriptors(): (number | 'ignore')[] {
  // All that Node opens later is closed when a child starts.
  covers ??= makeCovers(fs.readdirSync('/proc/self/fd').map(Number).filter(passesToChildren));
  return covers;
}

function passesToChildren(descriptor: number): boolean {
  const facts = unlessMissing(() => fs.readFileSync(`/proc/self/fdinfo/${descriptor}`, 'utf8'));
  const flags = /^flags:\s+(\d+)/m.exec(facts ?? '')?.[1];
  return descriptor > 2 && flags !== undefined && !(Number.parseInt(flags, 8) & CLOSE_ON_EXEC);
}

function makeCovers(inherited: number[]): (number | 'ignore')[] {
  if (inherited.length === 0) return [];
  const nothing = fs.openSync('/dev/null', 'r');
  return Array.from({ length: Math.max(...inherited) - 2 }, (_, index) =>
    inherited.includes(index + 3) ? nothing : 'ignore',
  );
}

/* HEADER-OF-JOINED-FILE
 * Starts the shells that hold namespaces. Each serves one, once. A process that runs many commands
 * starts the next one's while it waits for the last.
 */

/** A spare keeps its copy of each mount in use, even of a disk that the user has since ejected. */
const SPARE_MS = 60_000;

/**
 * Bubblewrap rather than `unshare`: it raises the loopback, and one AppArmor profile covers all.
 * With `--die-with-parent` it would end before Hamster's pipes close, which a starting jail relies on.
 */
const NAMESPACE_ARGUMENTS = [
  ...['--unshare-user', '--uid', '0', '--gid', '0', '--cap-add', 'ALL'],
  ...['--unshare-net', '--dev-bind', '/', '/', '--tmpfs', SCRATCH, '--'],
];

let spare: { shell: NamespaceShell; facts: string; expiry: NodeJS.Timeout } | undefined;
let taken = 0;

/** A shell in a new namespace, which sees the mounts that this process sees. */
export function takeOwnerShell(): NamespaceShell {
  taken++;
  if (!spare?.shell.isFree || spare.facts !== readInheritedState()) dropSpare();
  const shell = spare?.shell ?? startOwnerShell();
  clearTimeout(spare?.expiry);
  spare = undefined;
  shell.keepProcessAlive(true);
  return shell;
}

/** For a moment with nothing else to do. One command alone is no sign that another will follow. */
export function startSpareShell(): void {
  if (spare || taken < 2) return;
  try {
    const facts = readInheritedState();
    spare = { shell: startOwnerShell(), facts, expiry: setTimeout(dropSpare, SPARE_MS).unref() };
    spare.shell.keepProcessAlive(false);
  } catch {
    // The command that needs a holder will meet the same error, and report it.
  }
}

function dropSpare(): void {
  clearTimeout(spare?.expiry);
  void spare?.shell.close();
  spare = undefined;
}

function startOwnerShell(): NamespaceShell {
  return new NamespaceShell([requireProgram('bwrap'), ...NAMESPACE_ARGUMENTS]);
}

/** What a holder takes from this process, as it was when it started. */
function readInheritedState(): string {
  return `${process.env.PATH}\n${process.umask()}\n${fs.readFileSync('/proc/self/mountinfo', 'latin1')}`;
}
