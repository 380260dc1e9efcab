import { execFile } from 'node:child_process';
import { win32 } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { HamsterError } from '../../platform/errors.ts';
import { type ProcessRow, readProcessTable, selectTree, type TreeRoot } from './process-table.ts';

/** Time between TERM and KILL, in which a program can remove its lock files. */
export const GRACE_MS = 500;
/** A process that is stuck in the kernel cannot be killed, and must not hang Hamster. */
const GIVE_UP_MS = 10_000;
const POLL_MS = 15;
/** The exit code of `taskkill` for a process that has ended already. */
const NO_SUCH_PROCESS = 128;

/** The processes of this machine, or of a container. */
export interface Processes {
  list(): Promise<ProcessRow[]>;
  /** A negative target is a process group. */
  signal(targets: number[], name: 'TERM' | 'KILL'): Promise<void>;
}

/**
 * Ends every process of the command that `leader` began, and settles when they are gone. If they
 * cannot be listed, it ends the leader's group and rejects.
 */
export async function endTree(leader: number, processes: Processes): Promise<void> {
  try {
    await endListed(leader, processes);
  } finally {
    // A process that forks and exits can slip between two readings, but not past a group signal.
    await processes.signal([-leader], 'KILL');
  }
}

async function endListed(leader: number, processes: Processes): Promise<void> {
  const began = performance.now();
  let members = selectTree(await processes.list(), leader, []);
  // One signal each: many programs take a second TERM as an order to skip their clean-up.
  await processes.signal(members, 'TERM');

  while (members.length > 0 && performance.now() - began < GIVE_UP_MS) {
    await sleep(POLL_MS);
    members = selectTree(await processes.list(), leader, members);
    if (performance.now() - began > GRACE_MS) await processes.signal([-leader, ...members], 'KILL');
  }
}

export function endLocalTree(root: TreeRoot): Promise<void> {
  return endTree(root.pid, {
    list: async () => readProcessTable(root),
    async signal(targets, name) {
      for (const target of targets) signal(target, `SIG${name}`);
    },
  });
}

/** False if the target has gone already, or runs as another user. */
export function signal(target: number, name: NodeJS.Signals): boolean {
  try {
    return process.kill(target, name);
  } catch {
    return false;
  }
}

/** By its full path, since Windows looks for a bare name in the working folder first. */
export function taskkillCommand(pid: number, env: NodeJS.ProcessEnv): [string, string[]] {
  const program = win32.join(env.SystemRoot ?? 'C:\\Windows', 'System32', 'taskkill.exe');
  return [program, ['/PID', String(pid), '/T', '/F']];
}

export function endWindowsTree(pid: number): Promise<void> {
  const [program, args] = taskkillCommand(pid, process.env);
  return new Promise((resolve, reject) => {
    execFile(program, args, { windowsHide: true }, (error) => {
      if (!error || error.code === NO_SUCH_PROCESS) resolve();
      else reject(new HamsterError(`taskkill failed: ${error.message.trim()}`));
    });
  });
}
