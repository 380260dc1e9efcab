/** Commands with no jail, in lines that bash, PowerShell and CMD all read alike. It needs no git. */

import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, it } from 'vitest';
import { isGrowing } from '../sandbox/runners/launching.ts';
import { cliIn } from '../support/cli.ts';
import { makeFolder, readText, snapshot, writeFiles } from '../support/folders.ts';
import { has, isWindows } from '../support/needs.ts';
import { CLONE_HOST, eventually, openBench, slashed } from '../support/sandbox.ts';

const ON_HOST = { HAMSTER_RUNNER: 'host' };

function project(script: string, files = {}, env = {}) {
  const root = makeFolder({ 'do.cjs': `const fs = require('node:fs');\n${script}`, ...files });
  const cli = cliIn(root, { ...ON_HOST, ...env });
  const pending = async () =>
    Object.fromEntries((await cli.json(['status'])).changes.map(({ path, kind }) => [path, kind]));
  return { ...cli, root, pending };
}

it('runs a line, and gives its output and its exit code', async () => {
  const { run, pending } = project(`console.log('é 🐹'); console.error('err'); process.exit(3)`);
  const failed = await run(['exec', 'node do.cjs']);
  expect([failed.code, failed.stdout]).toEqual([3, 'é 🐹\n']);
  expect(failed.stderr).toContain('err\n');
  expect((await run(['exec', 'no-such-program'])).code).not.toBe(0);
  expect((await run(['exec', '--', 'no-such-program', 'a'])).code).toBe(127);

  expect((await run(['exec', 'echo ran > proof'])).code).toBe(0);
  expect(await pending()).toEqual({ proof: 'added' });
});

it('never reports a success for lines that it did not run', async () => {
  const { run } = project('process.exit(3)');
  expect((await run(['exec', 'echo first\nnode do.cjs'])).code).not.toBe(0);
});

it('hands a program its arguments and its input as they are', async () => {
  const { run } = project(
    `console.log(JSON.stringify([...process.argv.slice(2), fs.readFileSync(0, 'utf8')]))`,
  );
  const words = ['a b', '"', '%PATH%', '$HOME', 'a&b', 'c\\', ''];
  const { stdout } = await run(['exec', '--', 'node', 'do.cjs', ...words], { input: 'in' });
  expect(JSON.parse(stdout)).toEqual([...words, 'in']);
});

it.runIf(isWindows)('starts a batch file such as npm by its bare name', async () => {
  const tools = makeFolder({ 'tool.cmd': '@echo ran %1\r\n@exit /b 4\r\n' });
  const { run } = project('', {}, { PATH: tools + delimiter + process.env.PATH, Path: undefined });
  const { code, stdout } = await run(['exec', '--', 'tool', 'a']);
  expect([code, stdout]).toEqual([4, expect.stringMatching(/^ran .*a/)]);
});

it.runIf(isWindows)("points a batch file that names the project at the draft's code", async () => {
  const { root, run } = project(`fs.writeFileSync('code', 'draft')`, { code: 'real' });
  const lines = [join(root, 'code'), slashed(join(root, 'code'))].map(
    (path) => `@node -p "fs.readFileSync(process.argv[1])+[]" ${path}\r\n`,
  );
  writeFiles(root, { 'node_modules/.bin/tool.cmd': lines.join('') });
  await run(['exec', 'node do.cjs']);
  const { stdout } = await run(['exec', '--', 'cmd', '/c', 'node_modules\\.bin\\tool.cmd']);
  expect(stdout).toBe('draft\ndraft\n');
});

it('collects, applies and undoes each kind of change', async () => {
  const { root, run, pending } = project(
    `fs.writeFileSync('edited', 'new\\r\\n'); fs.rmSync('gone'); fs.renameSync('src', 'lib');
     fs.mkdirSync('new/é deep', { recursive: true }); fs.writeFileSync('new/é deep/a', 'a');`,
    { edited: 'old\r\n', gone: '', 'src/in/a.js': 'a' },
  );
  const before = snapshot(root);
  expect((await run(['exec', 'node do.cjs'])).code).toBe(0);
  const changes = {
    edited: 'modified',
    gone: 'deleted',
    'lib/in/a.js': 'added',
    'new/é deep/a': 'added',
    'src/in/a.js': 'deleted',
  };
  expect(await pending()).toMatchObject(changes);
  expect(
    (await run(['exec', '--', 'node', '-p', 'fs.readFileSync("lib/in/a.js")+""'])).stdout,
  ).toBe('a\n');
  expect(snapshot(root)).toEqual(before);

  expect((await run(['apply'])).code).toBe(0);
  expect(fs.readdirSync(root).sort()).toEqual(['do.cjs', 'edited', 'lib', 'new']);
  expect([readText(root, 'edited'), readText(root, 'new/é deep/a')]).toEqual(['new\r\n', 'a']);
  expect(await pending()).toEqual({});
  expect((await run(['undo'])).code).toBe(0);
  expect(snapshot(root)).toEqual(before);
});

it("keeps ignored output in the draft, and shows the user's later saves", async () => {
  const { root, run, pending } = project(
    `fs.mkdirSync('node_modules/a', { recursive: true }); fs.appendFileSync('node_modules/a/log', fs.readFileSync('in'));
     console.log(fs.readFileSync('node_modules/a/log', 'utf8'))`,
    { in: '1' },
  );
  await run(['exec', 'node do.cjs']);
  writeFiles(root, { in: '2' });
  expect((await run(['exec', 'node do.cjs'])).stdout).toBe('12\n');
  expect(await pending()).toEqual({});
  expect(fs.existsSync(join(root, 'node_modules'))).toBe(false);
});

it('hides a secret file and a secret variable', async () => {
  const script = `console.log(fs.existsSync('api/.env'), process.env.SHOP_TOKEN)`;
  const { run } = project(script, { 'api/.env': 'TOKEN=planted' }, { SHOP_TOKEN: 'planted' });
  expect((await run(['exec', 'node do.cjs'])).stdout).toBe('false undefined\n');
});

const TICKER = `
  if (process.argv[2]) setInterval(() => { fs.appendFileSync(process.env.TICKS, '.'); console.log('tick'); }, 20);
  else { fs.writeFileSync('begun', ''); require('node:child_process').spawnSync(process.execPath, ['do.cjs', 'child'], { stdio: 'inherit' }); }`;

const endsTrees =
  !isWindows ||
  has('taskkill', /\/T\b/.test(`${spawnSync('taskkill', ['/?']).stdout}`), "Wine's has no /T");

it.runIf(endsTrees)('ends the whole tree of a command that is stopped', async () => {
  const TICKS = join(makeFolder(), 'ticks');
  const { run, pending } = openBench(CLONE_HOST, project(TICKER).root);
  const stopper = new AbortController();
  const stopping = { signal: stopper.signal, onOutput: () => stopper.abort() };
  const { ending, output } = await run('node do.cjs', { variables: { TICKS }, ...stopping });
  expect([ending, output]).toEqual(['cancelled', expect.stringMatching(/^(tick\n)+$/)]);
  expect(await isGrowing(TICKS)).toBe(false);
  expect(pending()).toEqual({ begun: 'added' });
});

it('shows a command a file that an edit made, and applies and undoes it', async () => {
  const { root } = project(`fs.writeFileSync('new', fs.readFileSync('new'))`);
  const before = snapshot(root);
  const { run, edit, draft, state } = openBench(CLONE_HOST, root);
  await edit('new', 'made');
  expect(await run('node do.cjs')).toMatchObject({ code: 0, changed: [] });
  const hamster = cliIn(root, { ...ON_HOST, HAMSTER_HOME: state });
  expect((await hamster.run(['apply', '--draft', draft.id])).code).toBe(0);
  expect(readText(root, 'new')).toBe('made');
  expect((await hamster.run(['undo', '--draft', draft.id])).code).toBe(0);
  expect(snapshot(root)).toEqual(before);
});

it("collects a killed Hamster's command", async () => {
  const script = `fs.writeFileSync('begun', ''); console.log('written'); setInterval(() => console.log(), 20)`;
  const { start, pending } = project(script);
  const { child, output, finished } = start(['exec', 'node do.cjs']);
  await eventually(() => expect(output()).toContain('written'));
  child.kill('SIGKILL');
  await finished;
  expect(await pending()).toEqual({ begun: 'added' });
});
