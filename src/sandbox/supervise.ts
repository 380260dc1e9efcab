/** Starts a command and ends it at its time limit, its output limit, a disk that is nearly full, or a cancel. */

import type { BoundedOutput } from './bounded-output.ts';
import type { DiskGuard } from './disk-guard.ts';
import type { Exit, Launch, Runner } from './runners/runner.ts';
import type { CommandRequest, CommandResult } from './sandbox-api.ts';

/** A longer delay makes a timer fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export type Outcome = Exit & Pick<CommandResult, 'ending'>;

export interface Supervision extends Pick<CommandRequest, 'timeoutMs' | 'onOutput'> {
  signal: AbortSignal;
  output: BoundedOutput;
  maxOutputBytes: number;
  disk: DiskGuard;
}

export async function supervise(
  runner: Runner,
  launch: Omit<Launch, 'onOutput'>,
  { timeoutMs, signal, output, maxOutputBytes, disk, onOutput }: Supervision,
): Promise<{ outcome: Promise<Outcome> }> {
  let ending: Outcome['ending'] = 'exited';
  let stop: (() => void) | undefined;
  const end = (reason: Outcome['ending']): void => {
    if (ending !== 'exited') return;
    ending = reason;
    stop?.();
  };

  let bytes = 0;
  const running = await runner.start({
    ...launch,
    onOutput(chunk, stream) {
      bytes += chunk.length;
      output.add(chunk, stream);
      onOutput?.(chunk, stream);
      if (bytes > maxOutputBytes) end('output-limit');
    },
  });
  const cancel = (): void => end('cancelled');
  if (signal.aborted) cancel();
  stop = () => running.stop();
  if (ending !== 'exited') stop();

  signal.addEventListener('abort', cancel);
  const delay = Math.min(timeoutMs ?? MAX_TIMER_MS, MAX_TIMER_MS);
  const timer = setTimeout(() => end('timeout'), delay);
  const stopWatching = disk.watch(() => end('disk-limit'));
  const outcome = running.exited
    .then((exit): Outcome => {
      // A very fast writer may have run into the end of the disk between two looks.
      const hasFilledDisk = ending === 'exited' && exit.code !== 0 && disk.room < 0;
      return { ...exit, ending: hasFilledDisk ? 'disk-limit' : ending };
    })
    .finally(() => {
      clearTimeout(timer);
      stopWatching();
      signal.removeEventListener('abort', cancel);
      output.end();
    });
  return { outcome };
}
