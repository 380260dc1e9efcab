/**
 * Stops a jail that takes too much memory or starts too many processes. An ordinary user has no
 * cgroup to rely on, so the jail's own `/proc` is read at short intervals.
 */

import fs from 'node:fs';
import { freemem, totalmem } from 'node:os';
import type { Settings } from '../../config/settings.ts';
import type { Exit } from './runner.ts';

const POLL_MS = 100;
const MEGABYTE = 1024 * 1024;

export interface Watch {
  /** Ends the watch, and tells which limit stopped the jail, if one did. */
  end(): Exit['limit'];
}

/** `findInit` gives the host's id of the jail's first process, once the jail is set up. */
export function watchLimits(
  { memoryMb, processes }: Settings['bubblewrap'],
  findInit: () => number | undefined,
): Watch {
  const maxBytes = memoryMb ? memoryMb * MEGABYTE : totalmem() * 0.75;
  let limit: Exit['limit'];
  const timer = setInterval(() => {
    const init = findInit();
    if (init === undefined) return;
    try {
      limit ??= findExceeded(init, maxBytes, processes);
      // The kernel ends every process of the jail along with its first.
      if (limit) process.kill(init, 'SIGKILL');
    } catch {
      // The jail has just ended.
    }
  }, POLL_MS);
  return {
    end() {
      clearInterval(timer);
      return limit;
    },
  };
}

function findExceeded(init: number, maxBytes: number, maxProcesses: number): Exit['limit'] {
  const proc = `/proc/${init}/root/proc`;
  // Until the jail is set up, this is still the host's list of processes.
  if (fs.readlinkSync(`${proc}/1/ns/pid`) !== fs.readlinkSync(`/proc/${init}/ns/pid`)) return;
  const pids = fs.readdirSync(proc).filter((name) => /^\d+$/.test(name));
  if (pids.length > maxProcesses) return 'processes';
  // The jail cannot hold more than the whole machine does, which takes one reading and not one each.
  if (totalmem() - freemem() <= maxBytes) return;

  const total = (file: string, fields: RegExp): number =>
    pids.reduce((sum, pid) => sum + readBytes(`${proc}/${pid}/${file}`, fields), 0);
  // The quick figure counts pages that forks share more than once. The slow one does not.
  const isOver =
    total('status', /^Rss(?:Anon|Shmem):\s+(\d+)/gm) > maxBytes &&
    total('smaps_rollup', /^Pss_(?:Anon|Shmem):\s+(\d+)/gm) > maxBytes;
  return isOver ? 'memory' : undefined;
}

function readBytes(file: string, fields: RegExp): number {
  try {
    const found = [...fs.readFileSync(file, 'latin1').matchAll(fields)];
    return found.reduce((sum, [, kilobytes]) => sum + Number(kilobytes) * 1024, 0);
  } catch {
    return 0;
  }
}
