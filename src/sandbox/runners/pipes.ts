/**
 * Real pipes for a command. Node's own are sockets, which Linux will not open by name, so with
 * those a script's `echo > /dev/stderr` would fail in a draft and nowhere else.
 */

import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Readable } from 'node:stream';
import type { Streams } from './connection.ts';
import { quoteWord } from './shell.ts';

const { O_NONBLOCK, O_RDONLY, O_RDWR, O_WRONLY } = fs.constants;

interface OutputPipe {
  reader: Readable;
  /** The descriptor for the child. The caller closes it once the child has started. */
  writeEnd: number;
}

/** For a command that Node starts. */
export function openOutputPipes(): Record<'stdout' | 'stderr', OutputPipe> {
  const folder = makeFolder();
  const open = (name: string): OutputPipe => ({
    reader: openReader(join(folder, name)),
    writeEnd: fs.openSync(join(folder, name), O_WRONLY),
  });
  try {
    execFileSync('mkfifo', ['stdout', 'stderr'], {
      cwd: folder,
      env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
      stdio: 'ignore',
    });
    return { stdout: open('stdout'), stderr: open('stderr') };
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

/** For a command that a standing shell starts. The names are needed until both have opened them. */
export class NamedPipes {
  private readonly folder = makeFolder();
  private readonly hasInput: boolean;
  private readonly streams: Streams = { stdin: null, stdout: null, stderr: null };

  constructor(hasInput: boolean) {
    this.hasInput = hasInput;
  }

  get makingScript(): string {
    const names = this.hasInput ? 'stdin stdout stderr' : 'stdout stderr';
    return `(cd ${quoteWord(this.folder)} && exec mkfifo ${names})`;
  }

  /** Opens Hamster's ends. `script` then puts the others on a shell's descriptors 5, 6 and 7. */
  open(): { streams: Streams; script: string } {
    const { folder, hasInput, streams } = this;
    const input = hasInput ? join(folder, 'stdin') : '/dev/null';
    const [output, errors] = [join(folder, 'stdout'), join(folder, 'stderr')];
    if (hasInput) {
      // To open it for writing alone, the reader would have to be there first.
      streams.stdin = new Socket({ fd: fs.openSync(input, O_RDWR | O_NONBLOCK), readable: false });
    }
    streams.stdout = openReader(output);
    streams.stderr = openReader(errors);
    const script = `exec 5<${quoteWord(input)} 6>${quoteWord(output)} 7>${quoteWord(errors)}`;
    return { streams, script };
  }

  removeNames(): void {
    fs.rmSync(this.folder, { recursive: true });
  }

  close(): void {
    for (const stream of Object.values(this.streams)) stream?.destroy();
  }
}

function makeFolder(): string {
  return fs.mkdtempSync(resolve(tmpdir(), 'hamster-pipes-'));
}

function openReader(path: string): Readable {
  return new Socket({ fd: fs.openSync(path, O_RDONLY | O_NONBLOCK), writable: false });
}
