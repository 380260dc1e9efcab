/** The state that each release wrote still opens whole, and `--json` still has the manual's fields. */

import fs from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { ADDING } from '../environments/support.ts';
import { onBranch, playing, turnOf } from '../ship/support.ts';
import { cliIn, jsonLines, modelEnv } from '../support/cli.ts';
import { readText } from '../support/folders.ts';
import { RELEASES, unpackState } from '../support/release-state.ts';
import { startScriptedModel } from '../support/scripted-model.ts';
import { expectKept, shapeOf } from '../support/surface.ts';
import { writeReleaseState } from './write-release-state.ts';

const ownFile = join(RELEASES, `${manifest.version}.json.br`);

it('has the state of this release; HAMSTER_TEST_RECORD=1 writes it', async () => {
  if (process.env.HAMSTER_TEST_RECORD && !fs.existsSync(ownFile)) await writeReleaseState(ownFile);
  expect(fs.existsSync(ownFile)).toBe(true);
}, 300_000);

async function open(name: string, { root, home, writtenAt } = unpackState(join(RELEASES, name))) {
  const model = await startScriptedModel([], { otherwise: playing(ADDING) });
  onTestFinished(() => model.close());
  // History lasts 30 days, so Hamster's clock is put back to when the state was written.
  const clock = `const{now}=Date;Date.now=()=>now()-${Date.now() - writtenAt}`;
  const NODE_OPTIONS = `--import=data:text/javascript,${encodeURIComponent(clock)}`;
  const { run } = cliIn(root, { ...modelEnv(model), HAMSTER_HOME: home, NODE_OPTIONS });

  const shapes: string[] = [];
  async function text(line: string) {
    const { code, stdout, output } = await run(line.split(' '));
    expect(code, output).toBe(0);
    return stdout;
  }
  async function json(line: string, parse: (text: string) => any = JSON.parse) {
    const value = parse(await text(`${line} --json`));
    shapes.push(...shapeOf(`${line}: `, value));
    return value;
  }
  return { root, run, model, text, json, shapes };
}

it.each(fs.readdirSync(RELEASES))('opens %s', { timeout: 300_000 }, async (name) => {
  const { root, model, text, json, shapes } = await open(name);

  const { settings } = await json('config');
  expect(Object.fromEntries(settings.map(({ key, value }) => [key, value]))).toMatchObject({
    'checks.commands': ['node suite.cjs'],
    maxSteps: 77,
  });
  expect(await text('permissions')).toContain('run on the host: git log');
  expect(await json('env list')).toMatchObject([
    { name: 'app', repos: [{ install: 'echo installed' }] },
  ]);
  expect(await text('env vars app')).toContain('GREETING');
  expect(await text('env logs app')).toContain('installed');
  expect(await json('clean --dry-run')).toMatchObject({ problems: [] });

  expect(await json('status')).toMatchObject({
    changes: [{ path: 'new.txt' }, { path: 'old.txt' }],
    verdict: { status: 'passed' },
  });
  expect(JSON.stringify(await json('history'))).toContain('Change a.txt');
  await json('drafts');
  await json('check');
  expect(await text('exec -- cat dist/out new.txt')).toBe('built\nnew\n');

  await json('run --continue --yes More', jsonLines);
  expect(JSON.stringify(model.requests[0])).toContain('It now says second.');

  await text('undo 2');
  expect(readText(root, 'a.txt')).toBe('first\n');
  expect(await text('diff')).toContain('+second');

  await json('plan demo');
  const events = await json('resume --yes', jsonLines);
  expect(events.at(-1).report.outcome).toBe('shipped');
  expect([onBranch(root, 'one.txt'), onBranch(root, 'two.txt')]).toEqual(['one\n', 'two\n']);
  expect(model.requests.map((request) => turnOf(request).name)).not.toContain('T-1');

  expectKept('json', shapes);
});

it('offers the state of a project that was renamed before the upgrade', async () => {
  const name = '0.1.0.json.br';
  const state = unpackState(join(RELEASES, name));
  const renamed = `${state.root}-renamed`;
  fs.renameSync(state.root, renamed);
  const { run, model, text, json } = await open(name, { ...state, root: renamed });

  expect((await run(['status'])).stderr).toContain('`hamster drafts --adopt` takes them');
  expect(await text('permissions')).not.toContain('git log');
  await text('drafts --adopt');
  expect(await text('permissions')).toContain('run on the host: git log');
  expect(await text('config')).toContain('maxSteps = 77');
  expect(await text('exec -- cat dist/out new.txt')).toBe('built\nnew\n');

  const events = await json('resume --yes', jsonLines);
  expect(events.at(-1).report.outcome).toBe('shipped');
  expect([onBranch(renamed, 'one.txt'), onBranch(renamed, 'two.txt')]).toEqual(['one\n', 'two\n']);
  expect(model.requests.map((request) => turnOf(request).name)).not.toContain('T-1');
});
