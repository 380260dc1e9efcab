/** Uses the built Hamster as a person would, and keeps the state that this leaves. */

import fs from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { Project } from '../../src/draft/project.ts';
import { PermissionRules } from '../../src/tools/permission/rules.ts';
import { latch, playing, repoWith, turnOf } from '../ship/support.ts';
import { patch, write } from '../support/agent.ts';
import { SUITE } from '../support/checks.ts';
import { cliIn, modelEnv } from '../support/cli.ts';
import { makeFolder } from '../support/folders.ts';
import { packState } from '../support/release-state.ts';
import { startScriptedModel } from '../support/scripted-model.ts';

export async function writeReleaseState(file: string) {
  const base = makeFolder();
  const [root, home] = [join(base, 'project'), join(base, 'home')];
  const files = {
    'a.txt': 'first\n',
    'old.txt': 'old\n',
    'suite.cjs': SUITE,
    '.gitignore': 'dist\n',
  };
  fs.renameSync(repoWith([{}, { after: [1] }], files), root);

  const workers = { 'T-1': [write('one.txt', 'one\n')], 'T-2': [latch().before('Never sent.')] };
  const chat = [patch('a.txt', 'first', 'second'), 'It now says second.'];
  const model = await startScriptedModel(chat, { otherwise: playing(workers) });
  onTestFinished(() => model.close());
  const { run, start } = cliIn(root, { ...modelEnv(model), HAMSTER_HOME: home });
  const hamster = async (...args: string[]) => {
    const { code, output } = await run(args);
    expect(code, output).toBe(0);
  };

  const settings = { runner: 'host', view: { kind: 'clone' }, storage: { autoClean: false } };
  fs.mkdirSync(home);
  fs.writeFileSync(join(home, 'config.json'), JSON.stringify(settings));
  await hamster('config', 'set', 'checks.commands', '["node suite.cjs"]');
  await hamster('config', 'set', 'maxSteps', '77', '--project');
  await new PermissionRules(Project.open(root, home)).add(['run on the host: git log']);
  await hamster('env', 'create', 'app', '--repo', '.', '--install', 'echo installed');
  await run(['env', 'vars', 'app', '-'], { input: 'GREETING=made-up-value' });

  await hamster('run', '--yes', 'Change a.txt');
  await hamster('apply');
  await hamster('exec', '--', 'rm old.txt; echo new > new.txt; mkdir dist; echo built > dist/out');
  await hamster('check');

  const ship = start(['ship', 'demo', '--yes']);
  const isAsked = () => model.requests.some((request) => turnOf(request).name === 'T-2');
  await expect.poll(isAsked, { timeout: 100_000 }).toBe(true);
  ship.child.kill('SIGKILL');
  await ship.finished;
  packState(base, file);
}
