import { execFile } from 'node:child_process';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { expect, it, onTestFinished, vi } from 'vitest';
import { read, shell, write } from '../support/agent.ts';
import { launcher, modelEnv } from '../support/cli.ts';
import { git, makeFolder, makeRepo, readText, writeFiles } from '../support/folders.ts';
import { type Step, startScriptedModel } from '../support/scripted-model.ts';

const built = (path: string) => join(dirname(launcher()), '..', path);
const load = () => import(pathToFileURL(built('dist/library.js')).href);

async function scripted(steps: Step[]) {
  const model = await startScriptedModel(steps);
  onTestFinished(model.close);
  return model;
}

async function open(files: Record<string, string>, steps: Step[] = [], more = {}) {
  const root = makeFolder(files);
  const model = await scripted(steps);
  vi.stubEnv('HAMSTER_HOME', makeFolder());
  const notices: string[] = [];
  const settings = { baseUrl: model.url, model: 'test/model', runner: 'host', ...more };
  const { openDraft } = await load();
  const draft = await openDraft({ cwd: root, settings, onNotice: (text) => notices.push(text) });
  onTestFinished(() => draft.close());
  return { root, draft, notices, openDraft };
}

it('exports only what it promises', async () => {
  expect(Object.keys(await load()).sort()).toEqual(['HamsterError', 'openDraft']);
});

it('has an example that imports the package by name, and runs', async () => {
  const model = await scripted([write('bye.txt', 'Bye\n'), 'Added.']);
  const env = { ...process.env, ...modelEnv(model), HAMSTER_HOME: makeFolder() };
  const args = [built('examples/library.js'), 'say bye'];
  const { stdout } = await promisify(execFile)(process.execPath, args, { env });
  expect(stdout).toContain('write_file bye.txt\nAdded.\ndiff --git a/bye.txt');
  expect(stdout).toContain(
    'Before apply: "Hello\\n"\nAfter apply: "Hello\\nworld\\n"\nAfter undo: "Hello\\n"',
  );
});

it('says that there is no jail, applies chosen paths, and rejects a conflict whole', async () => {
  const { root, draft, notices, openDraft } = await open({ a: '1\n' });
  const ran = await draft.exec('echo 2 > a; echo b > b; echo c > c; exit 4');
  expect(ran).toMatchObject({ exitCode: 4, ending: 'exited', changed: ['a', 'b', 'c'] });
  expect(notices.join('\n')).toMatch(/no jail/i);

  expect(await draft.apply({ paths: [] })).toEqual([]);
  expect(await draft.apply({ paths: ['c'] })).toEqual(['c']);
  writeFiles(root, { a: 'mine\n' });
  const error = await draft.apply().catch((thrown) => thrown);
  expect(error).toBeInstanceOf((await load()).HamsterError);
  expect([error.exitCode, readText(root, 'a')]).toEqual([3, 'mine\n']);

  const again = await openDraft({ cwd: root, id: 'current' });
  onTestFinished(() => again.close());
  expect(await again.changes()).toEqual([
    { path: 'a', kind: 'modified' },
    { path: 'b', kind: 'added' },
  ]);
});

it('warns before it applies a draft that began on another branch', async () => {
  const { openDraft } = await open({});
  const [cwd, notices] = [makeRepo({ a: '1\n' }), [] as string[]];
  const onNotice = (text: string) => notices.push(text);
  const draft = await openDraft({ cwd, settings: { runner: 'host' }, onNotice });
  onTestFinished(() => draft.close());
  await draft.exec('echo 2 > a');
  git(cwd, 'switch', '--create', 'other');
  expect(await draft.apply()).toEqual(['a']);
  expect(notices.at(-1)).toMatch(/began on main, and the project is now on other/);
});

it('reports events and checks, and refuses a question that nobody answers', async () => {
  const steps = [shell('touch x'), 'No.', read('a'), write('a', '2\n'), 'Done.'];
  const { draft } = await open({ a: '1\n' }, steps, { checks: { commands: ['grep 2 a'] } });
  const events: any[] = [];
  await draft.run('first', { onEvent: (event) => events.push(event) });
  expect(events.find(({ type }) => type === 'tool_end')).toMatchObject({ ok: false });
  expect(await draft.changes()).toEqual([]);

  const result = await draft.run('second', { onQuestion: () => true });
  expect(result).toMatchObject({ reason: 'done', answer: 'Done.', checks: 'passed' });
});

it('refuses a call while another is under way, and close cancels that one', async () => {
  const { draft } = await open({});
  const running = draft.exec([process.execPath, '-e', 'setInterval(() => {}, 1000)']);
  await expect(draft.apply()).rejects.toThrow('is busy');
  await draft.close();
  await Promise.allSettled([running]);
  await expect(draft.undo()).rejects.toThrow('is closed');
});

it('names a wrong setting', async () => {
  await expect(open({}, [], { maxSteps: 'many' })).rejects.toThrow(/max-?steps/i);
  await expect(open({}, [], { maxCots: 1 })).rejects.toThrow('maxCots');
});

it('refuses a missing folder, and the home folder without leave', async () => {
  const { root, openDraft } = await open({ a: '' });
  for (const cwd of [join(root, 'none'), join(root, 'a'), homedir()]) {
    await expect(openDraft({ cwd })).rejects.toMatchObject({ exitCode: 2 });
  }
  await expect(openDraft({ cdw: root })).rejects.toThrow('cdw');
  await (await openDraft({ cwd: homedir(), allowHomeFolder: true })).close();
});

it('does nothing on a wrong or unknown option', async () => {
  const { root, draft } = await open({ a: '1\n' });
  await draft.exec('echo 2 > a; echo b > b');
  await expect(draft.apply({ path: ['b'] })).rejects.toThrow('"path"');
  writeFiles(root, { a: 'mine\n' });
  await expect(draft.apply({ take: 'Mine' })).rejects.toThrow('take');
  await expect(draft.exec('echo c > c', { timeout: -1 })).rejects.toThrow('timeout');
  await expect(draft.run('task', { onEvents() {} })).rejects.toThrow('onEvents');
  expect([readText(root, 'a'), (await draft.changes()).length]).toEqual(['mine\n', 2]);
});

it('says that there is no jail before a turn, once', async () => {
  const { draft, notices } = await open({}, ['Hello.']);
  const told = () => notices.filter((text) => text.includes('no jail'));
  await draft.run('hello');
  expect(told()).toHaveLength(1);
  await draft.exec('exit 0');
  expect(told()).toHaveLength(1);
});
