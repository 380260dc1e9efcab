import fs from 'node:fs';
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { startSpareShell, takeOwnerShell } from '../../src/sandbox/namespace-shell.ts';
import { commandLineOf, descendants } from '../support/process-list.ts';
import { eventually, hasBubblewrap } from '../support/sandbox.ts';

async function takeShell() {
  const shell = takeOwnerShell();
  onTestFinished(() => shell.close());
  return Number(await shell.ask('echo $$'));
}

function startSpare() {
  startSpareShell();
  return eventually(() => {
    const shells = descendants().filter(({ line }) => line === '/bin/sh\0');
    expect(shells).toHaveLength(1);
    return shells[0]?.pid ?? 0;
  });
}

const seeEnded = (pid: number) => eventually(() => expect(commandLineOf(pid)).toBe(''));

describe.runIf(hasBubblewrap())('a spare shell', () => {
  beforeEach(async () => {
    await takeOwnerShell().close();
    await takeOwnerShell().close();
  });
  afterEach(() => {
    vi.restoreAllMocks();
    vi.useRealTimers();
  });

  test('serves one namespace, and no second', async () => {
    const spare = await startSpare();
    expect(await takeShell()).toBe(spare);
    expect(await takeShell()).not.toBe(spare);
  });

  test('is not used once a disk has been mounted', async () => {
    const spare = await startSpare();
    const mounts = fs.readFileSync('/proc/self/mountinfo', 'latin1');
    vi.spyOn(fs, 'readFileSync').mockReturnValueOnce(`${mounts}9 1 8:1 / /mnt rw - ext4 a rw\n`);
    expect(await takeShell()).not.toBe(spare);
    await seeEnded(spare);
  });

  test('is replaced if it was killed', async () => {
    const spare = await startSpare();
    const [bubblewrap] = descendants();
    process.kill(spare, 'SIGKILL');
    await eventually(() => expect(fs.existsSync(`/proc/${bubblewrap?.pid}`)).toBe(false));
    expect(await takeShell()).not.toBe(spare);
  });

  test('ends after a minute without use', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout'] });
    const spare = await startSpare();
    vi.advanceTimersByTime(60_000);
    await seeEnded(spare);
  });
});
