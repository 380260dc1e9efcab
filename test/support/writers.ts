import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { onTestFinished, vi } from 'vitest';

/** Another process that has `file` open. `finish` has it write the rest of its save, and end. */
export async function openElsewhere(file: string, flags: string, start = '') {
  const descriptor = fs.openSync(file, flags);
  if (start) fs.writeSync(descriptor, start);
  const script = 'fs.readFileSync(0).forEach((byte) => fs.writeSync(3, Buffer.of(byte)))';
  const child = spawn(process.execPath, ['--eval', script], {
    stdio: ['pipe', 'ignore', 'inherit', descriptor],
  });
  fs.closeSync(descriptor);
  onTestFinished(() => void child.kill());
  await once(child, 'spawn');
  const finish = async (rest = '') => {
    child.stdin?.end(rest);
    await once(child, 'close');
  };
  return { pid: child.pid, finish };
}

/** Makes each look at the clock find much time gone, so that a wait for writers soon runs out. */
export function hurryWaits() {
  let seconds = 0;
  const spy = vi.spyOn(process, 'uptime').mockImplementation(() => (seconds += 1.6));
  onTestFinished(() => spy.mockRestore());
}

/** Stops the clock of a wait for writers. The promise is kept once a writer has been found. */
export function holdWaits() {
  return new Promise<void>((resolve) => {
    const spy = vi.spyOn(process, 'uptime').mockImplementation(() => {
      const isWait = new Error().stack?.includes('waitForWriters');
      if (isWait && ++looks === 2) resolve();
      return 0;
    });
    let looks = 0;
    onTestFinished(() => spy.mockRestore());
  });
}
