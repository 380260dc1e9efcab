import { PassThrough, Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { makeFolder, makeRepo, snapshot } from '../support/folders.ts';
import { isWindows } from '../support/needs.ts';
import { CLONE_HOST, eventually, findPairs, openBench, slashed } from '../support/sandbox.ts';

/** A grandchild that ignores TERM and keeps writing, to the view and to the draft's temporary folder. */
const STUBBORN = `sh -c 'trap "" TERM; while :; do echo >> tick.txt; echo >> "$TMPDIR/tick"; echo ticking; sleep 0.05; done' & wait`;

/** Windows has neither this program nor that file. */
const PRINTF = isWindows
  ? [
      'node',
      '-e',
      'const [, form, ...words] = process.argv; for (const word of words) process.stdout.write(form.replace("%s", () => word))',
    ]
  : ['printf'];
const STDERR = isWindows ? '&2' : '/dev/stderr';

describe.each(findPairs())('$name', (pair) => {
  test('passes on input, both streams and the exit code, and leaves no trace', async () => {
    const root = makeFolder({ a: '1' });
    const before = snapshot(root);
    const { run, pending } = openBench(pair, root);
    const streams = { stdout: '', stderr: '' };
    const result = await run(`cat; echo err >${STDERR}; exit 7`, {
      input: Readable.from(['é in']),
      onOutput: (chunk, stream) => {
        streams[stream] += chunk;
      },
    });
    expect(result).toMatchObject({ code: 7, ending: 'exited', changed: [], notes: [] });
    expect(streams).toEqual({ stdout: 'é in', stderr: 'err\n' });
    expect((await run('', { command: [...PRINTF, '%s', '$HOME *'] })).output).toBe('$HOME *');
    expect((await run('', { command: ['no-such-program'] })).code).toBe(127);
    expect(pending()).toEqual({});
    expect(snapshot(root)).toEqual(before);
  });

  test('hands over every character of an argument, and refuses NUL by name', async () => {
    const { run, sh } = openBench(pair, makeFolder());
    const every = String.fromCodePoint(...Array.from({ length: 400 }, (_, index) => index + 1));
    // All of a command line must fit in 32,767 characters on Windows.
    const words = [
      every,
      '',
      "'; touch ran; '",
      '\nhamster-done\n',
      '🐹'.repeat(isWindows ? 10_000 : 20_000),
    ];
    const chunks: Buffer[] = [];
    const command = [...PRINTF, '[%s]', ...words];
    await run('', { command, onOutput: (chunk) => chunks.push(chunk) });
    expect(Buffer.concat(chunks).toString()).toBe(`[${words.join('][')}]`);
    await expect(run('touch r\0an')).rejects.toThrow('cannot hold a NUL character');
    expect(await sh('ls')).toBe('');
  });

  test('passes on a long input whole, and ends though the input does not', async () => {
    const { run } = openBench(pair, makeFolder());
    const long = Buffer.alloc(3_000_000, 'x');
    expect((await run('wc -c', { input: Readable.from([long]) })).output.trim()).toBe('3000000');
    expect((await run('head -c 1', { input: Readable.from([long]) })).output).toBe('x');
    expect((await run('echo done', { input: new PassThrough() })).output).toBe('done\n');
  });

  test('lets a command interrupt its own programs', async () => {
    const { run } = openBench(pair, makeFolder());
    expect((await run("sh -c 'kill -s INT $$; echo ignored'")).output).not.toContain('ignored');
  });

  test('never waits for input, a pager or an editor', async () => {
    vi.stubEnv('PAGER', 'less');
    vi.stubEnv('EDITOR', 'vi');
    const { run } = openBench(pair, makeRepo());
    const commit = 'git -c user.name=T -c user.email=t@example.com commit --allow-empty';
    const { ending, output } = await run(`cat; git --paginate log; ${commit}`);
    expect(ending).toBe('exited');
    expect(output).toMatch(/Start[\s\S]*empty commit message/);
  });

  test("gives a command neither the project's variables, the API key nor git's location", async () => {
    const root = makeRepo({ a: '1', '.env': 'DB_NAME=live' });
    vi.stubEnv('OPENROUTER_API_KEY', 'sk-or-planted');
    vi.stubEnv('GIT_INDEX_FILE', `${root}/.git/index`);
    const before = snapshot(root);
    const { sh } = openBench(pair, root, { settings: { passEnv: ['OPENROUTER_API_KEY'] } });
    const output = await sh('echo 2 > a; git add a; env');
    expect(output).not.toMatch(/DB_NAME|OPENROUTER_API_KEY|GIT_INDEX_FILE/);
    expect(snapshot(root)).toEqual(before);
  });

  test.each(['timeout', 'cancelled'])('ends the whole tree: %s', async (ending) => {
    const { run, sh, text } = openBench(pair, makeFolder());
    await sh('true');
    const stopper = new AbortController();
    const result = await run(STUBBORN, {
      signal: stopper.signal,
      ...(ending === 'timeout' ? { timeoutMs: 1000 } : { onOutput: () => stopper.abort() }),
    });
    expect(result).toMatchObject({ ending, changed: ['tick.txt'] });
    expect(result.output).toContain('ticking');

    const collected = text('tick.txt');
    const ticks = await sh('cat "$TMPDIR/tick"');
    await sleep(120);
    expect(await sh('cat "$TMPDIR/tick"')).toBe(ticks);
    expect(text('tick.txt')).toBe(collected);
  });

  // Windows has no TERM.
  test.skipIf(isWindows)('lets a stopped command clean up', async () => {
    const { run, pending } = openBench(pair, makeFolder());
    const stopper = new AbortController();
    const command =
      'trap "rm lock; exit" TERM; touch lock; echo ready; while :; do sleep 0.05; done';
    await run(command, { signal: stopper.signal, onOutput: () => stopper.abort() });
    expect(pending()).toEqual({});
  });

  test('runs nothing once cancelled', async () => {
    const { run, pending } = openBench(pair, makeFolder());
    expect((await run('touch a', { signal: AbortSignal.abort() })).ending).toBe('cancelled');
    expect(pending()).toEqual({});
  });

  test('cancels a command that is still waiting for its turn', async () => {
    const { run, runAround, pending } = openBench(pair, makeFolder());
    let ending = '';
    const meanwhile = async () => {
      ({ ending } = await run('touch a', { signal: AbortSignal.timeout(1) }));
    };
    await runAround('true', meanwhile, 'true');
    expect(ending).toBe('cancelled');
    expect(pending()).toEqual({});
  });

  test('stops a command that prints without end, and keeps what it wrote', async () => {
    const { run } = openBench(pair, makeFolder(), { settings: { maxOutputMb: 2 } });
    const result = await run('touch a; echo first; yes');
    expect(result).toMatchObject({ ending: 'output-limit', changed: ['a'] });
    expect(result.output).toMatch(/^first\n[y\n]+\[[\d,]+ characters left out\]\n[y\n]+$/);
    expect(result.notes).toEqual([expect.stringContaining('maxOutputMb')]);
  });

  test('keeps two drafts apart while both run', async () => {
    const first = openBench(pair, makeFolder({ a: 'project' }));
    const second = first.another();
    const { output } = await first.runAround(
      'printf one > a; printf one > "$TMPDIR/x"',
      () => second.sh('cat a > saw; printf two > a; printf two > "$TMPDIR/x"'),
      'cat a "$TMPDIR/x"',
    );
    expect(output).toBe('waiting\noneone');
    expect([first.text('a'), second.text('a'), second.text('saw')]).toEqual([
      'one',
      'two',
      'project',
    ]);
  });

  test("shows a job the draft's edits, and collects what it writes", async () => {
    const { start, sh, edit, sandbox, text, pending } = openBench(
      pair,
      makeFolder({ in: 'one', old: '' }),
    );
    const job = await start(
      'echo started; while :; do cat in > "$TMPDIR/t"; cmp -s "$TMPDIR/t" out || cp "$TMPDIR/t" out; sleep 0.05; done',
    );
    const collects = (content: string) =>
      eventually(async () => {
        await sandbox.collect();
        expect(text('out')).toBe(content);
      });
    await collects('one');
    await edit('in', 'two');
    await edit('old', undefined);
    await sandbox.refresh();
    await collects('two');
    await edit('in', 'one');
    expect(await sh('cat in; test ! -e old')).toBe('one');
    await collects('one');

    expect(job.readOutput()).toBe('started\n');
    expect(job.readOutput()).toBe('');
    expect(job.exit).toBeUndefined();
    await sandbox.settle();
    expect(sandbox.jobs().map(({ exit }) => exit?.code)).toEqual([isWindows ? 1 : 143]);
    expect(pending()).toEqual({ old: 'deleted', out: 'added' });
  });

  test('never writes an edit through a link that a job has left', async () => {
    const outside = makeFolder();
    const { start, edit, sandbox } = openBench(pair, makeFolder());
    const job = await start(
      `ln -s ${slashed(outside)} dist; ln -s ${slashed(outside)} node_modules; echo ready; sleep 60`,
    );
    await eventually(() => expect(job.readOutput()).toContain('ready'));
    await edit('dist/a', 'a');
    await sandbox.refresh();
    expect(snapshot(outside)).toEqual({});
  });
});

test('keeps the head and tail of 600 MB in flat memory', async () => {
  const { run } = openBench(CLONE_HOST, makeFolder());
  const before = process.memoryUsage.rss();
  let most = before;
  const { output, ending } = await run('echo first; yes | head -c 600000000; echo FAILED 3', {
    onOutput: () => {
      most = Math.max(most, process.memoryUsage.rss());
    },
  });
  expect(ending).toBe('exited');
  expect(output).toMatch(/^first\n[y\n]+\[599,9\d\d,\d+ characters left out\]\n[y\n]+FAILED 3\n$/);
  expect(most - before).toBeLessThan(200e6);
});
