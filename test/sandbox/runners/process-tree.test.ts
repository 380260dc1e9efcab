import { spawn } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import { describe, expect, it } from 'vitest';
import {
  askPs,
  endTree,
  parsePsListing,
  selectTree,
  taskkillCommand,
} from '../../../src/sandbox/runners/end-tree.ts';
import { spawnTree, type TreeOptions } from '../../../src/sandbox/runners/process-tree.ts';
import { fakeProgram } from '../../support/fake-programs.ts';
import { makeFolder } from '../../support/folders.ts';
import { bundleScript, isGrowing, until } from './launching.ts';

const onLinux = process.platform === 'linux';

/** Ignores TERM, and ends by itself if a failing test leaves it behind. */
const TICKER = `trap '' TERM; i=0
while [ $i -lt 1200 ]; do echo tick >> tick.log; sleep 0.05; i=$((i + 1)); done`;
const AWAIT_TICK = 'until [ -f tick.log ]; do sleep 0.02; done';

function start(line: string, rest: Partial<TreeOptions> = {}) {
  const cwd = makeFolder({ 'ticker.sh': TICKER });
  const output = { stdout: '', stderr: '' };
  const running = spawnTree({
    program: 'sh',
    args: ['-c', line],
    cwd,
    env: process.env,
    onOutput: (chunk, stream) => {
      output[stream] += chunk;
    },
    ...rest,
  });
  return { ...running, output, cwd, log: join(cwd, 'tick.log') };
}

describe.skipIf(process.platform === 'win32')('a process tree', () => {
  it('delivers both streams whole, and the exit code', async () => {
    const { exited, output } = start('head -c 3000000 /dev/zero; echo err >&2; exit 3');
    expect(await exited).toEqual({ code: 3 });
    expect([output.stdout.length, output.stderr]).toEqual([3_000_000, 'err\n']);
  });

  it('lets a script open its streams by name', async () => {
    const { exited, output } = start('echo out > /dev/stdout; echo err > /dev/stderr');
    await exited;
    expect(output).toEqual({ stdout: 'out\n', stderr: 'err\n' });
  });

  it('has empty input and no terminal', async () => {
    const { exited, output } = start('cat; (: < /dev/tty) 2> /dev/null || echo none');
    await exited;
    expect(output.stdout).toBe('none\n');
  });

  it('reads the input that it is given, and need not read to the end', async () => {
    const reader = start('cat', { input: Readable.from(['a', 'b']) });
    await reader.exited;
    expect(reader.output.stdout).toBe('ab');
    expect(await start('true', { input: new PassThrough() }).exited).toEqual({ code: 0 });
  });

  it('reports a signal as a shell does', async () => {
    expect(await start('kill -KILL $$').exited).toEqual({ code: 137 });
  });

  it.each([
    [{ program: 'no-such-program' }, 127, 'no-such-program: command not found\n'],
    [{ program: './ticker.sh' }, 126, './ticker.sh: permission denied\n'],
    [{ cwd: '/no/such/folder' }, 126, '/no/such/folder: no such folder\n'],
  ])('explains a failure to start: %o', async (options, code, message) => {
    const { exited, output } = start('', options);
    expect(await exited).toEqual({ code });
    expect(output.stderr).toBe(message);
  });

  it('gives a stopped command the chance to clean up', async () => {
    const { exited, stop, output } = start(`trap 'echo tidy; exit' TERM; echo up; sleep 60 & wait`);
    await until(() => output.stdout);
    stop();
    await exited;
    expect(output.stdout).toBe('up\ntidy\n');
  });

  const strays = [
    '(sh ticker.sh &)',
    '(env -i /bin/sh ticker.sh &)',
    ...(onLinux ? ['(setsid sh ticker.sh &)'] : []),
  ];

  it.each(strays)('ends %s on a stop', async (stray) => {
    const { exited, stop, log } = start(`${stray}; sleep 60`);
    await until(() => existsSync(log));
    stop();
    expect(await exited).toEqual({ code: 143 });
    expect(await isGrowing(log)).toBe(false);
  });

  it.each(strays)('ends %s on a normal exit', async (stray) => {
    const { exited, log } = start(`${stray}; ${AWAIT_TICK}`);
    expect(await exited).toEqual({ code: 0 });
    expect(await isGrowing(log)).toBe(false);
  });

  it('leaves other commands running', async () => {
    const other = start('sh ticker.sh');
    await until(() => existsSync(other.log));
    await start('sleep 60 &').exited;
    await expect.poll(() => isGrowing(other.log), { timeout: 30_000 }).toBe(true);
    other.stop();
    await other.exited;
  });

  it.runIf(onLinux)('does not wait for a pipe that an untraceable process holds', async () => {
    const stray = `env -i setsid /bin/sh -c 'echo $$ > tick.log; exec sleep 300'`;
    const { exited, log } = start(`(${stray} &); until [ -s tick.log ]; do sleep 0.02; done`);
    expect(await exited).toEqual({ code: 0 });
    process.kill(Number(readFileSync(log, 'utf8')), 'SIGKILL');
  });

  it('dies when Hamster is killed', async () => {
    const cwd = makeFolder({ 'ticker.sh': TICKER.replace('1200', '4000') });
    const line = `${strays.join('; ')}; sh ticker.sh`;
    const script = await bundleScript(`
      import { spawnTree } from 'src/sandbox/runners/process-tree.ts';
      const args = ['-c', ${JSON.stringify(line)}];
      spawnTree({ program: 'sh', args, cwd: '.', env: process.env, onOutput() {} });`);
    const hamster = spawn(process.execPath, [script], { cwd, stdio: 'ignore' });
    const log = join(cwd, 'tick.log');
    await until(async () => existsSync(log) && (await isGrowing(log)));
    hamster.kill('SIGKILL');
    await expect.poll(() => isGrowing(log), { timeout: 30_000 }).toBe(false);
  });
});

describe('finding a tree on other systems', () => {
  it('follows groups, marks and parents in a macOS listing, and skips zombies', () => {
    const listing = [
      '  100     1   100 Ss   bash -c x ID=mark',
      '  101     1   100 S    sleep 1',
      '  102     1   102 Ss   daemon ID=mark',
      '  104   103   104 R+   grandchild',
      '  103   102   103 S    child',
      '  105   100   100 Z    (sleep)',
      '  200     1   200 S    editor ID=other',
    ].join('\n');
    const tree = selectTree(parsePsListing(listing, 'mark'), 100, []);
    expect(tree.sort()).toEqual([100, 101, 102, 103, 104]);
  });

  it("ends a Windows tree with the system's own taskkill", () => {
    expect(taskkillCommand(42, { SystemRoot: 'D:\\Win' })).toEqual([
      'D:\\Win\\System32\\taskkill.exe',
      ['/PID', '42', '/T', '/F'],
    ]);
  });
});

it.skipIf(process.platform === 'win32')(
  'ends the group, and says why no more, if ps gives no answer',
  async () => {
    const ps = fakeProgram('ps', 'kill -KILL $$');
    const sent: unknown[] = [];
    const ending = endTree(7, {
      list: async () => askPs(ps, 'mark'),
      signal: async (targets, name) => void sent.push([targets, name]),
    });
    await expect(ending).rejects.toThrow('ps failed: It was killed by SIGKILL.');
    expect(sent).toEqual([[[-7], 'KILL']]);
  },
);
