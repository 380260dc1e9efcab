import fs from 'node:fs';
import { delimiter, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { checkNode } from '../../src/operations/doctor/diagnose.ts';
import { cliIn } from '../support/cli.ts';
import { hasDocker, testDocker } from '../support/docker.ts';
import { makeFolder, makeRepo, snapshot, writeFiles } from '../support/folders.ts';
import { hasOverlay } from '../support/sandbox.ts';

async function examine(cli: ReturnType<typeof cliIn>) {
  const { code, stdout } = await cli.run(['doctor', '--json']);
  const { ok, findings } = JSON.parse(stdout);
  return { code, ok, ...Object.fromEntries(findings.map((item: any) => [item.name, item])) };
}

it('reports a working system, shows no key, and leaves nothing behind', async () => {
  const root = makeRepo({ a: '1' });
  const cli = cliIn(root, { OPENROUTER_API_KEY: 'sk-or-planted' });
  const before = snapshot(root);
  const report = await examine(cli);
  expect(report).toMatchObject({ code: 0, ok: true, project: { detail: root } });
  for (const name of ['node', 'git', 'ripgrep', 'settings', 'state', 'key', 'host runner']) {
    expect(report[name].status, name).toBe('ok');
  }
  expect(report['docker runner']).toMatchObject({ status: 'unavailable', fix: expect.any(String) });
  expect(JSON.stringify(report)).not.toContain('planted');
  expect([snapshot(root), fs.readdirSync(cli.home)]).toEqual([before, []]);
});

it.skipIf(!hasOverlay())('says that auto picks the overlay in a jail', async () => {
  const { stdout } = await cliIn(makeFolder()).run(['doctor']);
  expect(stdout).toMatch(/^ok +auto +Commands run in a bubblewrap jail, in the overlay view/m);
});

it.skipIf(!hasDocker())('tries Docker with the image of a devcontainer.json', async () => {
  const root = makeFolder({ '.devcontainer.json': `// Ours\n{ "image": "${testDocker.image}" }` });
  const report = await examine(cliIn(root, { DOCKER_HOST: testDocker.host }));
  expect(report['docker runner']).toMatchObject({ status: 'ok' });
});

describe.skipIf(process.platform !== 'linux')('with a bwrap that may not make namespaces', () => {
  const refusal = 'bwrap: Creating new namespace failed: Permission denied';
  const stubs = makeFolder({ bwrap: `#!/bin/sh\necho '${refusal}' >&2\nexit 1\n` });
  fs.chmodSync(join(stubs, 'bwrap'), 0o755);
  const PATH = `${stubs}${delimiter}${process.env.PATH}`;

  it('gives the cause and the fix, and warns that auto has no jail', async () => {
    const { code, stdout } = await cliIn(makeFolder(), { PATH }).run(['doctor']);
    expect(code).toBe(0);
    expect(stdout).toMatch(
      new RegExp(`^unavailable +bubblewrap runner +${refusal}\n +Fix: .*sudo `, 'm'),
    );
    expect(stdout).toMatch(new RegExp(`^unavailable +overlay view +${refusal}`, 'm'));
    expect(stdout).toMatch(/^warning +auto +Commands run on the host.*\n +Not using bubblewrap/m);
  });

  it('fails when the settings name that runner', async () => {
    const report = await examine(cliIn(makeFolder(), { PATH, HAMSTER_RUNNER: 'bubblewrap' }));
    expect(report).toMatchObject({
      code: 1,
      ok: false,
      'your choice': { status: 'failed', detail: expect.stringContaining(refusal) },
    });
  });
});

it('names a broken settings file, and checks the rest', async () => {
  const cli = cliIn(makeFolder());
  writeFiles(cli.home, { 'config.json': '{ "runner": ' });
  expect(await examine(cli)).toMatchObject({
    code: 1,
    settings: { status: 'failed', detail: expect.stringContaining('config.json') },
    'host runner': { status: 'ok' },
  });
});

it('works in the home folder, with no git and no key', async () => {
  const home = makeFolder();
  expect(await examine(cliIn(home, { HOME: home, USERPROFILE: home, PATH: home }))).toMatchObject({
    code: 0,
    project: { status: 'warning' },
    git: { status: 'warning', fix: expect.stringContaining('Install git') },
    key: { status: 'warning', fix: expect.stringContaining('hamster set-key') },
  });
});

it('says so when the state folder cannot be written', async () => {
  const HAMSTER_HOME = join(makeFolder({ file: '' }), 'file', 'state');
  expect(await examine(cliIn(makeFolder(), { HAMSTER_HOME }))).toMatchObject({
    code: 1,
    state: { status: 'failed', fix: expect.stringContaining('HAMSTER_HOME') },
  });
});

it('compares versions of Node by number', () => {
  const statuses = ['18.20.4', '20.9.0', '20.19.0', '100.0.0'].map((v) => checkNode(v).status);
  expect(statuses).toEqual(['failed', 'failed', 'ok', 'ok']);
  // Node 21, and 22 at first, lack what 20.19 has.
  const between = ['21.7.3', '22.2.0', '22.12.0'].map((v) => checkNode(v).status);
  expect(between).toEqual(['failed', 'failed', 'ok']);
});
