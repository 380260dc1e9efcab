/**
 * Real pipes for a command. Node's own are sockets, which Linux will not open by name, so with
 * those a script's `echo > /dev/stderr` would fail in a draft and nowhere else.
 */

import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Readable, Writable } from 'node:stream';

const { O_NONBLOCK, O_RDONLY, O_RDWR, O_WRONLY } = fs.constants;

interface OutputPipe {
  reader: Readable;
  /** The descriptor for the child. The caller closes it once the child has started. */
  writeEnd: number;
}

/** For a command that Node starts. */
export function openOutputPipes(): Record<'stdout' | 'stderr', OutputPipe> {
  const folder = fs.mkdtempSync(resolve(tmpdir(), 'hamster-pipes-'));
  const open = (name: string): OutputPipe => ({
    reader: openReader(join(folder, name)),
    writeEnd: fs.openSync(join(folder, name), O_WRONLY),
  });
  try {
    execFileSync('mkfifo', ['stdout', 'stderr'], {
      cwd: folder,
      env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    return { stdout: open('stdout'), stderr: open('stderr') };
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

/** Reads a named pipe, whose writer may come later. */
export function openReader(path: string): Readable {
  return new Socket({ fd: fs.openSync(path, O_RDONLY | O_NONBLOCK), writable: false });
}

/** Writes to a named pipe, whose reader may come later, but must do so before the end. */
export function openWriter(path: string): Writable {
  return new Socket({ fd: fs.openSync(path, O_RDWR | O_NONBLOCK), readable: false });
}
