/** Finds the live processes that one command started, wherever they have moved since. */

import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { HamsterError } from '../../platform/errors.ts';
import { readStatus } from '../../platform/process-identity.ts';
import { describeFailure } from '../../platform/wording.ts';

export interface ProcessRow {
  pid: number;
  parent: number;
  /** The session on Linux, else the process group. */
  leader: number;
  /** Whether it inherited the command's mark, which outlasts `setsid` and a dead parent. */
  isMarked: boolean;
}

export interface TreeRoot {
  pid: number;
  /** In the kernel's ticks. No older process can belong to the tree. */
  startTime: number;
  /** A `NAME=value` that only this command's environment holds. */
  mark: string;
}

/** The processes that `leader` leads, the marked and the `known` ones, and their descendants. */
export function selectTree(
  table: readonly ProcessRow[],
  leader: number,
  known: readonly number[],
): number[] {
  const belongs = (row: ProcessRow): boolean =>
    row.leader === leader || row.isMarked || known.includes(row.pid);
  const members = new Set(table.filter(belongs).map((row) => row.pid));
  // A set's iterator also visits what is added on the way.
  for (const member of members) {
    for (const row of table) {
      if (row.parent === member) members.add(row.pid);
    }
  }
  return [...members];
}

export function readProcessTable(root: TreeRoot): ProcessRow[] {
  return process.platform === 'linux' ? readProc(root) : askPs('/bin/ps', root.mark);
}

/** A `ps` that fails throws: an empty table would say that every process has ended. */
export function askPs(program: string, mark: string): ProcessRow[] {
  const args = ['-xEww', '-o', 'pid=,ppid=,pgid=,stat=,command='];
  const { error, status, signal, stdout, stderr } = spawnSync(program, args, {
    encoding: 'latin1',
    maxBuffer: Number.POSITIVE_INFINITY,
  });
  if (status === 0) return parsePsListing(stdout, mark);
  throw new HamsterError(`ps failed: ${error?.message ?? describeFailure(stderr, status, signal)}`);
}

/** Reads lines of `pid ppid pgid state command environment`, as macOS prints them. */
export function parsePsListing(listing: string, mark: string): ProcessRow[] {
  return [...listing.matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z\s]\S* (.*)$/gm)].map(
    ([, pid, parent, leader, command = '']) => ({
      pid: Number(pid),
      parent: Number(parent),
      leader: Number(leader),
      isMarked: command.includes(mark),
    }),
  );
}

function readProc({ startTime, mark }: TreeRoot): ProcessRow[] {
  const rows: ProcessRow[] = [];
  for (const pid of fs.readdirSync('/proc').map(Number).filter(Number.isInteger)) {
    const status = readStatus(pid);
    if (!status || status.isZombie || status.startTime < startTime) continue;
    rows.push({
      pid,
      parent: status.parent,
      leader: status.session,
      isMarked: readProcFile(`/proc/${pid}/environ`).includes(mark),
    });
  }
  return rows;
}

/** Empty if the process has gone, or is another user's. */
export function readProcFile(file: string): string {
  try {
    return fs.readFileSync(file, 'latin1');
  } catch {
    return '';
  }
}
