import fs from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { cliIn } from '../support/cli.ts';
import { makeFolder, makeRepo, readText } from '../support/folders.ts';
import { IDLE, prepare } from './repl-support.ts';

const IN_A_CLONE = { HAMSTER_RUNNER: 'host', HAMSTER_VIEW: 'clone' };

it("brings along a renamed project's output, and what a killed command left in its clone", async () => {
  const root = makeRepo({ 'a.txt': 'alpha\n', '.gitignore': 'dist\n' });
  const { run, start } = cliIn(root, IN_A_CLONE);
  await run(['exec', '--', 'mkdir dist; echo built > dist/out']);
  const killed = start(['exec', '--', 'echo more >> a.txt; echo ready; sleep 600']);
  await expect.poll(killed.output, { timeout: 60_000 }).toContain('ready\n');
  killed.child.kill('SIGKILL');
  await killed.finished;

  const cwd = join(makeFolder(), 'renamed');
  fs.renameSync(root, cwd);
  const seen = await run(['exec', '--', 'cat a.txt dist/out; basename "$PWD"'], { cwd });
  expect(seen.stdout, seen.stderr).toBe('alpha\nmore\nbuilt\nrenamed\n');
  expect(seen.stderr).toContain(`This project was at ${root}.`);
  await run(['apply'], { cwd });
  expect(readText(cwd, 'a.txt')).toBe('alpha\nmore\n');
});

it('offers the drafts of a project that moved across disks wherever they are looked for', async () => {
  const { project, cli, start } = await prepare();
  await cli.run(['exec', '--', 'echo more >> a.txt']);
  const cwd = join(makeFolder(), 'moved');
  fs.cpSync(project, cwd, { recursive: true });
  fs.rmSync(project, { recursive: true });
  const offersIn = async (...args: string[]) =>
    (await cli.run(args, { cwd })).stderr.split('Hamster still has').length - 1;

  expect([await offersIn('status'), await offersIn('drafts')]).toEqual([1, 1]);
  const repl = start({ cwd });
  await repl.waitFor('Hamster still has 1 draft (1 pending change)');
  await repl.waitFor(IDLE);
  repl.type('/exit\r');
  await repl.exited;

  await cli.run(['drafts', '--dismiss'], { cwd });
  expect([await offersIn('status'), await offersIn('drafts')]).toEqual([0, 0]);
  expect((await cli.run(['drafts', '--adopt'], { cwd })).stdout).toMatch(/^\* \w+ .* 1 pending/);
  await cli.run(['apply'], { cwd });
  expect(readText(cwd, 'a.txt')).toBe('alpha\nmore\n');
});
