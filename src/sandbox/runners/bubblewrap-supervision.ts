/** Follows a running jail by its first process: watches its limits, stops it, and sees it gone. */

import { setTimeout as sleep } from 'node:timers/promises';
import { identifyProcess, isAlive } from '../../platform/process-identity.ts';
import { watchLimits } from './bubblewrap-limits.ts';
import type { Connection } from './connection.ts';
import { GRACE_MS, signal } from './end-tree.ts';
import type { Exit, RunnerContext, RunningCommand } from './runner.ts';

/** What a shell reports for a command that SIGKILL ended. */
const KILLED = 137;

interface StartedJail {
  /** Bubblewrap's exit code. Fails if the shell that started it is lost. */
  ended: Promise<number>;
  /** The first line of its status: empty, if it never got that far. */
  reported: string;
  connection: Connection;
}

export function superviseJail(
  { settings }: RunnerContext,
  { ended, reported, connection }: StartedJail,
): RunningCommand {
  const pid = Number(/"child-pid": (\d+)/.exec(reported)?.[1] ?? 0);
  const init = identifyProcess(pid);
  const findInit = (): number | undefined => (isAlive(init) ? pid : undefined);
  const killInit = (): boolean => isAlive(init) && signal(pid, 'SIGKILL');
  const watch = watchLimits(settings.bubblewrap, findInit);
  let killTimer: NodeJS.Timeout | undefined;

  async function waitForAll(): Promise<Exit> {
    const code = await ended.catch(() => KILLED);
    const limit = watch.end();
    // Bubblewrap waits for the jail, unless it was killed itself.
    while (killInit()) await sleep(1);
    clearTimeout(killTimer);
    await connection.close();
    return limit ? { code, limit } : { code };
  }

  /** Signalling bubblewrap itself would end the jail at once, with no time to clean up. */
  function stop(): void {
    if (killTimer || !isAlive(init)) return;
    // The jail gets its process group just before the command starts.
    const delay = signal(-pid, 'SIGTERM') ? GRACE_MS : 0;
    killTimer = setTimeout(killInit, delay);
  }
  return { exited: waitForAll(), stop };
}
