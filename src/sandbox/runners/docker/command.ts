/** Follows one command in a container to its end, and ends what it left behind. */

import { setTimeout as sleep } from 'node:timers/promises';
import { endTree, GRACE_MS } from '../end-tree.ts';
import type { Exit, RunningCommand } from '../runner.ts';
import { MARK_VARIABLE, newMark } from '../watchdog.ts';
import type { Container } from './container.ts';
import { type Execution, type ExecutionOptions, execute } from './execution.ts';
import { EVERY_PROCESS, type LimitCounts } from './keeper.ts';

const WATCH_MS = 250;
const POLL_MS = 20;
const CONTAINER_LOST =
  '\nThe container ended under this command. The next command gets a new one.\n';

/** The caller has counted this command in `container.commands`, and counts it out at its exit. */
export async function runCommand(
  container: Container,
  options: ExecutionOptions,
): Promise<RunningCommand> {
  const mark = newMark();
  // This also waits for an earlier command's last signal, which would hit the new one.
  const before = await container.keeper.countLimits();
  const variables = { ...options.variables, [MARK_VARIABLE]: mark };
  const execution = await execute(container.handle, { ...options, variables }, container.isPodman);
  const stopping = new AbortController();

  async function follow(): Promise<Exit> {
    await watch(container, execution, before, stopping.signal);
    const isAlone = container.commands === 1;
    if (execution.pid !== undefined) await end(container, execution.pid, mark);
    const limit = limitReached(before, await container.keeper.countLimits());
    if (container.keeper.isGone) {
      await container.remove();
      options.onOutput(Buffer.from(CONTAINER_LOST), 'stderr');
    }
    const code = await execution.finish();
    // The counts are the container's, so beside other commands only a failure takes the blame.
    return limit && (isAlone || code !== 0) ? { code, limit } : { code };
  }
  return { exited: follow(), stop: () => stopping.abort() };
}

/** Returns when the command has exited, or has to be stopped. */
async function watch(
  container: Container,
  { pid, outputClosed }: Execution,
  before: LimitCounts,
  stopping: AbortSignal,
): Promise<void> {
  const { keeper } = container;
  let counts = before;
  let wake = (): void => {};
  let pause = WATCH_MS;
  stopping.addEventListener('abort', () => wake());
  // The end of output is only a hint: a command may close it early, or leave it to a child.
  void outputClosed.then(() => {
    pause = 0;
    wake();
  });

  while (pid !== undefined && !stopping.aborted && (await keeper.signal([pid], '0'))) {
    const previous = counts;
    counts = await keeper.countLimits();
    if (container.commands === 1 && counts.processes > previous.processes) return;
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, stopping.aborted ? 0 : pause);
      wake = () => {
        clearTimeout(timer);
        resolve();
      };
      pause = Math.min(WATCH_MS, pause + POLL_MS);
    });
  }
}

async function end(container: Container, pid: number, mark: string): Promise<void> {
  const { keeper } = container;
  // With no other command to spare, one signal reaches even the processes that cannot be traced.
  const signalAll = async (name: 'TERM' | 'KILL' | '0'): Promise<boolean> =>
    container.commands === 1 && (await keeper.signal([EVERY_PROCESS], name));

  let isLeft = await signalAll('TERM');
  for (let waited = 0; isLeft && waited < GRACE_MS; waited += POLL_MS) {
    await sleep(POLL_MS);
    isLeft = await signalAll('0');
  }
  if (isLeft) await signalAll('KILL');
  if (isLeft || container.commands > 1) await endTree(pid, keeper.processes(mark));
}

function limitReached(before: LimitCounts, after: LimitCounts): Exit['limit'] {
  if (after.memory > before.memory) return 'memory';
  return after.processes > before.processes ? 'processes' : undefined;
}
