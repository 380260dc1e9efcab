/** Follows a running jail by its first process: watches its limits, stops it, and sees it gone. */

import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { unlessMissing } from '../../platform/errors.ts';
import { identifyProcess, isAlive } from '../../platform/process-identity.ts';
import { watchLimits } from './bubblewrap-limits.ts';
import type { Connection } from './connection.ts';
import { GRACE_MS } from './end-tree.ts';
import type { Exit, RunnerContext, RunningCommand } from './runner.ts';

interface StartedJail {
  /** Bubblewrap's exit code. */
  ended: Promise<number>;
  /** The file in which bubblewrap names the jail's first process. */
  report: string;
  connection: Connection;
}

export function superviseJail(
  { settings }: RunnerContext,
  { ended, report, connection }: StartedJail,
): RunningCommand {
  let init: string | undefined;
  let hasEnded = false;
  let killTimer: NodeJS.Timeout | undefined;
  const findInit = (): number | undefined => {
    const text = init || hasEnded ? '' : unlessMissing(() => fs.readFileSync(report, 'utf8'));
    const pid = /"child-pid": (\d+),/.exec(text ?? '')?.[1];
    if (pid) init = identifyProcess(Number(pid));
    return init && isAlive(init) ? Number.parseInt(init, 10) : undefined;
  };
  const watch = watchLimits(settings.bubblewrap, findInit);

  async function waitForAll(): Promise<Exit> {
    const code = await ended;
    // Bubblewrap waits for the jail, unless it was killed itself.
    if (code > 128) signal(findInit(), 'SIGKILL');
    hasEnded = true;
    clearTimeout(killTimer);
    const limit = watch.end();
    while (findInit() !== undefined) await sleep(1);
    await connection.close();
    fs.rmSync(report, { force: true });
    return limit ? { code, limit } : { code };
  }

  /** Signalling bubblewrap itself would end the jail at once, with no time to clean up. */
  async function stop(): Promise<void> {
    while (!hasEnded && findInit() === undefined) await sleep(1);
    const pid = findInit();
    if (hasEnded || killTimer || pid === undefined) return;
    // The jail gets its process group just before the command starts.
    const delay = signal(-pid, 'SIGTERM') ? GRACE_MS : 0;
    killTimer = setTimeout(() => signal(findInit(), 'SIGKILL'), delay);
  }

  return { exited: waitForAll(), stop: () => void stop() };
}

function signal(target: number | undefined, name: NodeJS.Signals): boolean {
  try {
    return target !== undefined && process.kill(target, name);
  } catch {
    return false;
  }
}
