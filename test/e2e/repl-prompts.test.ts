import { join } from 'node:path';
import { expect, it } from 'vitest';
import { readText, snapshot } from '../support/folders.ts';
import { KEY } from '../support/terminal.ts';
import {
  held,
  IDLE,
  lastMessage,
  openRepl,
  prepare,
  QUESTION,
  REVIEW,
  run,
  write,
} from './repl-support.ts';

const patch = { filepath: 'a.txt', target_text: 'alpha', replacement_text: 'beta' };
const edit = { calls: [{ name: 'edit_file_patch', args: patch }] };

it.each([
  ['', 'yes and 1 more'],
  ['yes ', 'and 1 more'],
  ['yes and 1 more', ''],
])('applies nothing when the review opens between %j and %j', async (before, after) => {
  const last = held('Done.');
  const { repl, project } = await openRepl([edit, last.step]);
  await repl.enter('go', '• Edit');
  await repl.press(...before);
  last.release();
  await repl.waitFor(REVIEW);
  await repl.press(...after, KEY.enter);

  await repl.waitFor('› yes and 1 more\n─ Not sent');
  expect(repl.screen()).toContain('1 pending');
  expect(readText(project, 'a.txt')).toBe('alpha\n');
});

it('shows an edit before it is made, and takes no stray key or paste for an answer', async () => {
  const { repl, model } = await openRepl([edit, 'I see.'], { args: ['--mode', 'ask'] });
  await repl.enter('go', QUESTION);
  await repl.press(KEY.enter, KEY.enter, KEY.up, KEY.enter);
  repl.paste('y');
  await repl.press(KEY.enter, ...'es and 1 more', KEY.enter);
  await repl.waitFor(/› yes and 1 more\n─ Not sent.*\n.*1% ctx/);
  expect(repl.picture()).toMatchInlineSnapshot(`
    " o.---.o     Hamster
    ( • ᴥ • )
     (")_(")     Your files change only when you apply.

    › go

    ? Make this edit in the draft?
      a.txt

      1 - alpha
      1 + beta

      y  Yes, once
      a  Always edit a.txt
      n  No
      r  No, and tell the model why

    › yes and 1 more
    ─ Not sent. Enter again sends it; Tab goes to the prompt ──────────────────────
    model · ask mode · no jail · 0 pending · 1% ctx · $0.0010"
  `);

  await repl.press(KEY.tab, 'r', KEY.enter);
  await repl.waitFor('Why not');
  await repl.enter('use gamma', /I see.\n\n› yes and 1 more/);
  expect(lastMessage(model)).toContain('Permission denied: use gamma');
  expect(repl.screen()).toContain('0 pending');
});

it('shows all of a command that is taller than the window, and Esc refuses it', async () => {
  const command = `echo first${'\n'.repeat(40)}echo last`;
  const { repl, model } = await openRepl([run(command)], { rows: 16 });
  await repl.enter('go', QUESTION);
  expect(repl.scrollback()).toContain(`  echo first${'\n'.repeat(40)}  echo last`);
  expect(repl.screen()).toMatch(/This question is \d+ lines long/);
  await repl.press(KEY.escape);
  await repl.waitFor(/cancelled\n\nInterrupted/);
  expect(model.requests).toHaveLength(1);
});

it('opens the review after a change, applies from it, and lets a follow-up pass it', async () => {
  const { repl, project } = await openRepl([edit, 'One.', write('b.txt', 'b\n'), 'Two.']);
  await repl.enter('go', REVIEW);
  await repl.press(...'also b', KEY.enter, KEY.enter);
  await repl.waitFor(/Two.[\s\S]*2 files[\s\S]*Tab into the review/);
  await repl.press('a');
  await repl.waitFor('Apply 2 files');
  await repl.enter('', /Applied 2 changes[\s\S]*0 pending/);
  expect(readText(project, 'a.txt')).toBe('beta\n');
});

it('hands back a sentence that begins with a key of the review', async () => {
  const { repl, project } = await openRepl([edit, 'Done.']);
  await repl.enter('go', REVIEW);
  for (const sentence of ['a test', 'also this', 'do it', 'can you', 'explain', 'rename it']) {
    await repl.press(...sentence);
    await repl.waitFor(`› ${sentence}\n`);
    await repl.press(KEY.ctrl('u'));
  }
  expect(readText(project, 'a.txt')).toBe('alpha\n');
  expect(repl.screen()).toContain('[x] M a.txt');
});

it('offers the install after a lockfile is applied, and runs it only on a yes', async () => {
  const { repl } = await openRepl([write('uv.lock', '1\n'), 'Done.']);
  await repl.enter('go', REVIEW);
  await repl.press('a', KEY.enter);
  await repl.waitFor(/Run `uv sync --inexact`[\s\S]*❯ No/);
  await repl.enter('', /to update your[\s\S]*Ask for a change/);
});

it('says once that there is no jail, before the first command, even one that asks nothing', async () => {
  const { repl } = await openRepl([run('node -v'), 'Seen.']);
  await repl.enter('!echo one', /with no jail[\s\S]*│ one/);
  await repl.enter('go', QUESTION);
  expect(repl.scrollback().match(/with no jail/g)).toHaveLength(1);
});

it.each([
  ['r', 'TOKEN=[masked TOKEN]'],
  ['e', 'TOKEN=example'],
  ['n', 'ENOENT'],
])('asks about .env once, at the first command: %s gives %s', async (key, seen) => {
  const show = run('node show.cjs');
  const files = {
    '.gitignore': '.env\n',
    '.env': 'TOKEN=real-value\n',
    '.env.example': 'TOKEN=example\n',
    'show.cjs': "console.log(require('node:fs').readFileSync('.env', 'utf8'))",
  };
  const { repl, model, start } = await openRepl([show, 'Seen.'], { files });
  await repl.enter('go', /What should commands get for .env[\s\S]*Type n, e, r/);
  await repl.enter(key, 'Type y');
  await repl.enter('y', 'Seen.');
  expect(lastMessage(model)).toContain(seen);

  const next = start();
  await next.waitFor(IDLE);
  await next.enter('!echo again', '│ again');
});

it.each([
  ['y', 'token is [masked SHOP_TOKEN]'],
  ['n', 'SHOP_TOKEN is not set'],
])('offers once to pass a variable that a command failed for: %s gives %s', async (key, seen) => {
  const files = {
    'need.sh':
      'test -n "$SHOP_TOKEN" && echo "token is $SHOP_TOKEN" && exit\necho "SHOP_TOKEN is not set"; exit 1\n',
  };
  const env = { SHOP_TOKEN: 'planted-value' };
  const { repl, model, cli } = await openRepl([run('sh need.sh'), 'Seen.'], { files, env });
  await repl.enter('!sh need.sh', /Pass SHOP_TOKEN to commands\?[\s\S]*Type n, y/);
  await repl.enter(key, key === 'y' ? 'Commands get it from now on' : '→ No');
  await repl.enter('go', QUESTION);
  await repl.enter('y', 'Seen.');
  await repl.waitFor(IDLE);
  expect(lastMessage(model)).toContain(seen);
  expect(repl.scrollback().match(/Pass SHOP_TOKEN/g)).toHaveLength(1);
  expect((await cli.run(['exec', 'sh need.sh'])).code).toBe(key === 'y' ? 0 : 1);
});

it('guides a first run to a model, and then does the task that was waiting', async () => {
  const env = { OPENROUTER_API_KEY: undefined, HAMSTER_BASE_URL: undefined };
  const { start, model } = await prepare(['Hello.'], { env });
  const repl = start({ args: ['say hello'] });
  await repl.waitFor('❯ Paste an API key');
  await repl.enter('machine', 'Which server?');
  await repl.enter('another', 'Its address');
  await repl.enter(model.url, 'Which model?');
  await repl.enter('test/', '› say hello\n\nHello.');
});

it('hides a key that is typed at its prompt', async () => {
  const { repl, cli } = await openRepl();
  await repl.enter('/set-key', 'It stays hidden');
  repl.paste('plain-secret');
  await repl.waitFor('› ••••••••••••');
  await repl.enter('', /The key works[\s\S]*Ask for a change/);
  expect(repl.raw() + JSON.stringify(snapshot(join(cli.home, 'projects')))).not.toContain(
    'plain-secret',
  );
});

it('asks before /apply writes what was rejected in the review', async () => {
  const { repl, project } = await openRepl([edit, 'Done.']);
  await repl.enter('go', REVIEW);
  await repl.press(KEY.tab, 'x');
  await repl.enter('/apply', 'This includes what you rejected in a.txt');
  await repl.press(KEY.escape);
  await repl.waitFor('Nothing was applied.');
  expect(readText(project, 'a.txt')).toBe('alpha\n');
});

it("keeps a key in a command's argument from the model, and counts the command's cost", async () => {
  const { repl, model } = await openRepl(['No.']);
  await repl.enter('/ask is sk-or-v1-0123456789abcdef valid?', /ctx · \$0\.0010/);
  expect(lastMessage(model)).toContain('is [key] valid?');
});
