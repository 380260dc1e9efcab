/** `--json` still has every field, for the commands that `release.test.ts` does not run. */

import fs from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { ADDING, sourceWith } from '../environments/support.ts';
import { latch, playing, repoWith, turnOf } from '../ship/support.ts';
import { call, patch, write } from '../support/agent.ts';
import { NPM_SUITE } from '../support/checks.ts';
import { cliIn, jsonLines, launcher, modelEnv } from '../support/cli.ts';
import { git, makeRepo, writeFiles } from '../support/folders.ts';
import { type ScriptOptions, startScriptedModel } from '../support/scripted-model.ts';
import { expectKept, shapeOf } from '../support/surface.ts';

async function recorderIn(root: string, options: ScriptOptions = {}) {
  const model = await startScriptedModel([], options);
  onTestFinished(() => model.close());
  const cli = cliIn(root, { ...modelEnv(model), HAMSTER_RUNNER: 'host' });
  const shapes: string[] = [];
  const recording =
    (parse: (text: string) => any) =>
    async (command: string, ...more: string[]) => {
      const { stdout, output } = await cli.run([...command.split(' '), ...more, '--json']);
      expect(stdout, output).not.toBe('');
      const value = parse(stdout);
      shapes.push(...shapeOf(`${command}: `, value));
      return value;
    };
  return { ...cli, model, shapes, json: recording(JSON.parse), lines: recording(jsonLines) };
}

it('keeps the JSON of set-up', async () => {
  const { json, run, shapes } = await recorderIn(makeRepo());
  await run(['mcp', 'add', 'own', '--', process.execPath, launcher(), 'mcp', 'serve']);
  await run(['mcp', 'add', 'broken', '--', process.execPath, '--version']);
  const { servers } = await json('mcp list');
  expect(servers.map(({ status }) => status).sort()).toEqual(['failed', 'ready']);
  await json('doctor');
  await json('setup');
  await json('whoami');
  expectKept('json-set-up', shapes);
});

it('keeps the JSON of plans', async () => {
  const root = makeRepo({ 'a.js': 'x\n', 'todo.md': '- [ ] One\n  - [ ] Part\n' });
  const { json, run, model, shapes } = await recorderIn(root, { otherwise: 'In a.js:1, b.js:2.' });
  const tasks = [
    { id: '1', title: 'Write CSV', body: 'In src/csv.js.' },
    { id: '2', title: 'Add the route', body: '', depends_on: ['1'] },
    { id: '3', title: 'Quote fields', body: 'In src/csv.js.' },
  ];
  model.push(call('write_brief', { title: 'Export', body: 'Why.', tasks }));
  await json('init');
  await json('brief new', 'export');
  await run(['apply']);
  await json('brief import', 'todo.md');
  expect((await json('brief list')).briefs).toHaveLength(2);
  await json('brief show', 'export');
  await json('plan', 'export', '--review', 'eng');
  await json('ask', 'where?');
  await json('chat', 'where?');
  expectKept('json-plans', shapes);
});

it('keeps the JSON of reviews, QA, retros and attempts', async () => {
  const root = makeRepo({ ...NPM_SUITE, 'a.txt': 'good\n' });
  git(root, 'switch', '--quiet', '--create', 'topic');
  writeFiles(root, { 'a.txt': 'bad\n' });
  git(root, 'commit', '--quiet', '--all', '--message=Break it (#1)');
  const { json, lines, model, shapes } = await recorderIn(root, { otherwise: 'Done.' });

  const finding = { category: 'race', path: 'a.txt', line: 1, problem: 'Bad.', fix: 'Mend it.' };
  model.push(JSON.stringify({ findings: [finding, { ...finding, path: 'none.txt' }] }));
  const { findings } = await json('review');
  await json('review', '--acknowledge', findings[0].id);
  expect((await json('qa')).status).toBe('failed');
  model.push(patch('a.txt', 'bad', 'better'));
  expect((await json('qa', '--fix', '--yes')).status).toBe('passed');
  await json('retro');
  await lines('run', '--attempts', '2', '--yes', 'Look');
  await lines('run', '--draft', 'none', 'Look');
  expectKept('json-reviews', shapes);
});

it('keeps the JSON of ships', async () => {
  const root = repoWith([{}, { after: [1] }]);
  const { lines, shapes } = await recorderIn(root, { otherwise: playing(ADDING) });
  expect((await lines('ship', 'demo', '--yes')).at(-1).report.outcome).toBe('shipped');
  await lines('ship', 'none');
  expectKept('json-ships', shapes);
});

it('keeps the JSON of environments and deliveries', async () => {
  const root = sourceWith({}, [{}, { after: [1] }]);
  const gate = latch();
  const script = { ...ADDING, 'T-2': [gate.before(write('two.txt', 'two\n'))] };
  const { json, lines, model, shapes } = await recorderIn(root, { otherwise: playing(script) });
  writeFiles(root, { '.env.test': 'GREETING=made-up-value\n' });

  await json('env create', 'app', '--repo', '.', '--repo-name', 'api', '--install', 'echo done');
  await json('env vars', 'app', '.env.test');
  await json('env vars', 'app');
  await json('env edit', 'app', '--build', 'true', '--test', 'true');
  await json('env reset', 'app');
  await json('env show', 'app');
  await lines('env logs', 'app');

  const delivering = lines('deliver', 'demo', '--env', 'app');
  const isAsked = () => model.requests.some((request) => turnOf(request).name === 'T-2');
  await expect.poll(isAsked, { timeout: 100_000 }).toBe(true);
  const [first] = await json('deliveries list');
  await json('deliveries cancel', first.id);
  await delivering;
  gate.open();
  const { id, status } = (await lines('deliveries retry', first.id)).at(-1).delivery;
  expect(status).toBe('shipped');
  await lines('deliveries follow', id);
  for (const name of ['show', 'diff', 'push', 'pr']) await json(`deliveries ${name}`, id);
  await json('deliveries list');
  await json('env delete', 'app');
  expectKept('json-deliveries', shapes);
});

it('has a record for each command that takes --json', () => {
  const folder = 'test/fixtures/surface';
  const read = (name: string) => fs.readFileSync(`${folder}/${name}`, 'utf8');
  const records = fs.readdirSync(folder).filter((name) => name.startsWith('json'));
  const recorded = records.map(read).join('');
  const commands = read('commands.txt').match(/(?<=^hamster ).+(?= --json$)/gm);
  expect(commands.filter((name) => !new RegExp(`^${name}[ :]`, 'm').test(recorded))).toEqual([]);
});
