/**
 * Stops a jail that takes too much memory or starts too many processes. An ordinary user has no
 * cgroup to rely on, so the jail's own `/proc` is read at short intervals.
 */

import fs from 'node:fs';
import { freemem, totalmem } from 'node:os';
import type { Settings } from '../../config/settings.ts';
import { readProcFile } from './process-table.ts';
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

  // Files in `/dev/shm` are memory too, and a process shows only those pages that it has mapped.
  // They share a file system with `/dev`, which a command cannot remove.
  const { blocks, bfree, bsize } = fs.statfsSync(`/proc/${init}/root/dev`);
  const inFiles = (blocks - bfree) * bsize;
  const heldBy = (file: string, prefix: string): number => {
    const texts = pids.map((pid) => readProcFile(`${proc}/${pid}/${file}`)).join('');
    return sumBytes(texts, `${prefix}Anon`) + Math.max(sumBytes(texts, `${prefix}Shmem`), inFiles);
  };
  // The quick figure counts pages that forks share more than once. The slow one does not.
  const isOver = heldBy('status', 'Rss') > maxBytes && heldBy('smaps_rollup', 'Pss_') > maxBytes;
  return isOver ? 'memory' : undefined;
}

function sumBytes(texts: string, field: string): number {
  const found = [...texts.matchAll(new RegExp(`^${field}:\\s+(\\d+)`, 'gm'))];
  return found.reduce((sum, [, kilobytes]) => sum + Number(kilobytes) * 1024, 0);
}
