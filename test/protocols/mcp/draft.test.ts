import fs from 'node:fs';
import { homedir } from 'node:os';
import { describe, expect, it } from 'vitest';
import { applyDraft } from '../../../src/draft/apply.ts';
import { stepHistory } from '../../../src/draft/undo.ts';
import { PAGE_SIZE, pageOf } from '../../../src/protocols/mcp/served-tool.ts';
import { RECEIPT } from '../../../src/protocols/plugin/write-tree.ts';
import { PermissionRules } from '../../../src/tools/permission/rules.ts';
import { schemaOf } from '../../../src/tools/tool.ts';
import { tools } from '../../../src/tools/tools.ts';
import { openSetup } from '../../../src/workspace/setup.ts';
import { NO_BAD, repoWith } from '../../ship/support.ts';
import { editDraft, pendingPaths, shown } from '../../support/drafts.ts';
import {
  git,
  makeFolder,
  makeRepo,
  numberedLines,
  readText,
  saveByRename,
  snapshot,
  writeFiles,
} from '../../support/folders.ts';
import { serveIn } from './client.ts';

const file = (filepath: string, content?: string) => ({ filepath, content });
const checks = { commands: [NO_BAD] };

describe('the six tools', () => {
  it("have the names and arguments of Hamster's own", async () => {
    const { client } = await serveIn(makeFolder());
    const listed = (await client.listTools()).tools;
    for (const { name, parameters } of tools.map(schemaOf)) {
      expect(listed.find((tool) => tool.name === name)?.inputSchema).toMatchObject(
        JSON.parse(JSON.stringify(parameters)),
      );
    }
  });

  it('work in a draft that becomes the current one at the first change', async () => {
    const root = makeRepo({ 'a.txt': 'one\n', 'gone.txt': 'x\n' });
    const before = snapshot(root);
    const { text, data, current } = await serveIn(root, { yes: true });
    expect(await text('read_file', { filepath: 'a.txt', start_line: null })).toContain('one');
    expect(current()).toBeUndefined();

    const patch = { filepath: 'a.txt', target_text: 'one', replacement_text: 'two' };
    await text('edit_file_patch', patch);
    await text('write_file', { filepath: 'gone.txt', delete: true });
    const ran = await text('run_sandbox_command', { command: 'git grep -h two > b.txt' });
    expect(ran).toMatch(/changed: b.txt.*\n\[.*(host|jail)/s);
    expect(await text('search_codebase', { query: 'two' })).toBe('a.txt:1:two\nb.txt:1:two');
    expect(await text('draft_diff', { paths: ['a.txt'] })).toMatch(/-one\n\+two\n$/);
    expect(await data('draft_status')).toMatchObject({ draft: current().id, runner: 'host' });
    expect(pendingPaths(current())).toEqual(['a.txt', 'b.txt', 'gone.txt']);
    expect(snapshot(root)).toEqual(before);
  });

  it('replace no file unread, and merge with a save made after the read', async () => {
    const root = makeFolder({ 'a.txt': numberedLines(9) });
    const { text, refusal, current } = await serveIn(root);
    const mine = file('a.txt', numberedLines(9, { 1: 'agent' }));
    expect(await refusal('write_file', mine)).toContain('you have not read it');

    await text('read_file', file('a.txt'));
    saveByRename(root, 'a.txt', numberedLines(9, { 9: 'user' }));
    await text('write_file', mine);
    await applyDraft(current());
    expect(readText(root, 'a.txt')).toBe(numberedLines(9, { 1: 'agent', 9: 'user' }));
  });

  it('do not count a read that was sent together with the write', async () => {
    const { attempt } = await serveIn(makeFolder({ 'a.txt': 'one\n' }));
    const [, written] = await Promise.all([
      attempt('read_file', file('a.txt')),
      attempt('write_file', file('a.txt', 'blind\n')),
    ]);
    expect(written).toMatchObject({ isError: true, text: expect.stringContaining('not read it') });
  });

  it('take effect in order, each as a step that the user can undo, and tell of that', async () => {
    const { text, current } = await serveIn(makeFolder({ 'a.txt': '0\n' }));
    const step = (from: number) => ({ target_text: `${from}`, replacement_text: `${from + 1}` });
    await Promise.all(
      [0, 1, 2].map((from) => text('edit_file_patch', { filepath: 'a.txt', ...step(from) })),
    );
    await stepHistory(current(), 'undo');
    expect(shown(current(), 'a.txt')).toBe('2\n');
    expect(await text('read_file', file('a.txt'))).toMatch(/^\[From Hamster: The user undid/);
    expect(await text('read_file', file('a.txt'))).not.toContain('From Hamster');
  });

  it('stop a command that the client cancels, and go on', async () => {
    const { attempt, text } = await serveIn(makeFolder({ 'a.txt': 'one\n' }), { yes: true });
    const command = 'node -e "setInterval(() => {}, 1000)"';
    const signal = AbortSignal.timeout(500);
    const running = attempt('run_sandbox_command', { command, timeout: 3000 }, { signal });
    await expect(running).rejects.toThrow();
    expect(await text('read_file', file('a.txt'))).toContain('one');
  });

  it('answer bad calls with the cause', async () => {
    const { refusal, attempt } = await serveIn(makeFolder());
    expect(await refusal('read_file', {})).toContain('Wrong arguments for read_file. filepath');
    expect(await refusal('write_file', file('../out.txt', 'x'))).toContain('outside the project');
    expect(await refusal('draft_diff', { path: 'a' })).toMatch(/"path".*It takes: paths, page/s);
    await expect(attempt('rm_rf')).rejects.toMatchObject({ code: -32602 });
  });
});

describe('permission', () => {
  it('is refused with the flag that would give it, unless the user saved a rule', async () => {
    const { refusal, text, setup } = await serveIn(makeRepo(), { settings: { checks } });
    const call = { command: 'git status' };
    expect(await refusal('run_sandbox_command', call)).toMatch(/only the user.*--yes/);
    expect(await refusal('web_search', { query: 'x' })).toContain('--yes');
    expect(await text('run_checks')).toMatch(/unverified.*--yes/s);
    expect(await text('run_qa', { mode: 'full' })).toMatch(/--yes.*QA is unverified/s);

    await new PermissionRules(setup.project).add(['run on the host: git status']);
    expect(await text('run_sandbox_command', call)).toContain('[exit 0]');
  });

  it('never opens a secret, even with --yes', async () => {
    const root = makeRepo({ '.env': 'KEY=hunter2hunter2\n', 'a.txt': 'one\n' });
    const { refusal, text, current } = await serveIn(root, { yes: true });
    expect(await refusal('read_file', file('.env'))).toContain('Only a person');
    writeFiles(root, { '.env': 'KEY=hunter3hunter3\n' });
    expect(await text('read_changes', { base: 'HEAD' })).toMatch(/Not shown \(secret\): .env$/);
    expect(await text('ask_hamster', { question: 'hunter3' })).not.toContain('hunter3hunter3');
    await text('write_file', file('b.txt', ''));
    await editDraft(current(), { '.env': 'KEY=hunter4hunter4\n' });
    expect(await text('draft_diff')).not.toContain('hunter');
  });

  it('follows the mode in every tool', async () => {
    const root = repoWith([{}]);
    const before = snapshot(root);
    const planning = await serveIn(root, { settings: { mode: 'plan' }, yes: true });
    const update = { brief: 'demo', task: 'T-1', status: 'done' };
    expect(await planning.refusal('write_file', file('a.txt', 'x'))).toContain('Plan mode');
    expect(await planning.refusal('update_task', update)).toContain('Plan mode');
    expect(await planning.text('plan_brief', { brief: 'demo' })).toContain('Wave 1');

    const asking = await serveIn(root, { settings: { mode: 'ask' } });
    expect(await asking.refusal('read_file', file('.'))).toContain('--yes');
    expect(await asking.refusal('read_brief', { brief: 'demo' })).toContain('--yes');
    expect(snapshot(root)).toEqual(before);
  });
});

describe('apply', () => {
  it('is no tool, though questions are answered yes', async () => {
    const { attempt } = await serveIn(makeFolder(), { yes: true });
    await expect(attempt('apply_draft')).rejects.toThrow('There is no tool');
  });

  it('needs --allow-apply, passing checks and no conflict', async () => {
    const root = makeRepo({ 'a.txt': 'one\n' });
    const leave = { yes: true, allowApply: true, settings: { checks } };
    const { text, refusal, data } = await serveIn(root, leave);
    await text('write_file', file('b.txt', 'bad\n'));
    expect(await text('run_checks')).toMatch(/^Checks failed.*new/s);
    expect((await data('draft_status')).verdict.status).toBe('failed');
    expect(await refusal('apply_draft')).toContain('fails the checks');

    await text('write_file', file('b.txt', 'good\n'));
    writeFiles(root, { 'b.txt': 'mine\n' });
    expect(await refusal('apply_draft')).toMatch(/conflict/i);
    expect(readText(root, 'b.txt')).toBe('mine\n');

    git(root, 'clean', '--force');
    git(root, 'switch', '--create', 'other');
    expect(await text('apply_draft')).toMatch(/project is now on other\.\nApplied 1 change/);
    expect(readText(root, 'b.txt')).toBe('good\n');
  });
});

it('goes on in an earlier draft by a flag or a call, and else in a new one', async () => {
  const root = makeFolder();
  const { text, home, current } = await serveIn(root);
  await text('write_file', file('a.txt', 'one\n'));
  const { id } = current();

  const next = await serveIn(root, { home });
  expect(await next.data('draft_status')).toMatchObject({ changes: [], otherDrafts: [id] });
  expect(await next.text('open_draft', { id })).toContain('A a.txt');
  expect(await next.refusal('write_file', file('a.txt', 'two\n'))).toContain('not read it');
  for (const flags of [{ continue: true }, { draft: id.slice(0, 6) }]) {
    const again = await serveIn(root, { home, ...flags });
    expect((await again.data('draft_status')).draft).toBe(id);
  }
});

it('gives a change to review, and a retro', async () => {
  const { text } = await serveIn(makeRepo({ 'a.txt': 'one\n' }));
  await text('write_file', file('b.txt', 'first\nsecond\n'));
  await text('write_file', file('c.bin', '\0'));
  expect(await text('read_changes')).toMatch(/\(binary\): c.bin.*b.txt \(added\).* 2 \+second/s);
  expect(await text('draft_diff')).toContain('[c.bin: added; a binary file, so not shown]');
  expect(await text('take_retro', { period: 14 })).toContain('14 days');
});

it('cuts a long result into pages that lose nothing', () => {
  const text = `${numberedLines(5000)}${'x'.repeat(PAGE_SIZE + 5)}`;
  const pages = [1, 2, 3, 4, 5].map((page) => pageOf(text, page).replace(/\n\[page .*\]$/, ''));
  expect(pages.join('')).toBe(text);
  expect(pageOf(text)).toMatch(/\d\n\n\[page 1 of 5; go on with page=2\]$/);
  expect(() => pageOf(text, 6)).toThrow('only 5 pages');
});

it('has the agent name the project, once, only if the server was started in none', async () => {
  const [root, other] = [makeRepo({ 'a.txt': 'one\n' }), makeRepo()];
  const inProject = await serveIn(root);
  await expect(inProject.attempt('open_project', { folder: other })).rejects.toThrow('no tool');

  const env = { HAMSTER_HOME: makeFolder() };
  for (const cwd of [homedir(), makeFolder({ [RECEIPT]: '' })]) {
    const { text, refusal } = await serveIn(cwd, {
      openSetup: (folder) => openSetup({ cwd: folder, env }),
    });
    expect(await refusal('read_file', file('.'))).toContain('Call open_project');
    expect(await refusal('open_project', { folder: homedir() })).toContain('whole home folder');
    expect(await refusal('open_project', { folder: `${root}/a.txt` })).toContain('not a folder');
    const keys = fs.mkdtempSync(`${homedir()}/.keys`);
    expect(await refusal('open_project', { folder: keys })).toContain('programs keep');
    await text('open_project', { folder: root });
    expect(await refusal('open_project', { folder: other })).toContain(`works in ${root}`);
    expect(await text('read_file', file('a.txt'))).toContain('one');
  }
});

it("applies no draft that it opened by itself, which may be the user's", async () => {
  const root = makeFolder();
  const { text, home, current } = await serveIn(root);
  await text('write_file', { filepath: 'b.txt', content: 'b\n' });
  const { id } = current();

  const stranger = await serveIn(root, { home, allowApply: true });
  await stranger.text('open_draft', { id });
  expect(await stranger.refusal('apply_draft')).toContain(`hamster apply --draft ${id}`);
  expect(fs.readdirSync(root)).toEqual([]);

  const named = await serveIn(root, { home, allowApply: true, draft: id });
  await named.text('open_draft', { id });
  expect(await named.text('apply_draft')).toContain('b.txt');
});

it.each([
  ['run_checks', {}],
  ['run_sandbox_command', { command: 'exit 1' }],
])('tells the user that %s has no jail', async (name, args) => {
  const log: string[] = [];
  const settings = { checks: { commands: ['exit 0'] } };
  const served = await serveIn(makeFolder(), {
    yes: true,
    settings,
    log: (text) => log.push(text),
  });
  await served.text('write_file', { filepath: 'b.txt', content: 'b\n' });
  await served.attempt(name, args);
  expect(log.join()).toContain('no jail');
});

it('does not mark as read-only a tool that can spend the key', async () => {
  const { tools } = await (await serveIn(makeFolder())).client.listTools();
  const spenders = tools.filter(({ name }) => ['ask_hamster', 'start_ship'].includes(name));
  expect(spenders.map(({ annotations }) => annotations.readOnlyHint)).toEqual([false, false]);
});
