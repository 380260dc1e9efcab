/** Gives Hamster the inputs named in its arguments, or all, and prints what came of each. */

import fs from 'node:fs';
import { readChecklist } from '../../src/briefs/import/checklist.ts';
import { readTaskMaster } from '../../src/briefs/import/task-master.ts';
import { parseTaskFile } from '../../src/briefs/parse-document.ts';
import { withField } from '../../src/briefs/write/set-field.ts';
import { parseSettingsText } from '../../src/config/settings-file.ts';
import { isDraftPath } from '../../src/draft/paths.ts';
import { readPaste } from '../../src/environments/variables/paste.ts';
import { readReply } from '../../src/model/chat-completions.ts';
import { ReplyProgress } from '../../src/model/wire-format.ts';
import { HamsterError } from '../../src/platform/errors.ts';
import { LineReader } from '../../src/protocols/line-reader.ts';
import { judgeCommand } from '../../src/sandbox/policy/judge.ts';
import { applyPatch } from '../../src/tools/files/apply-patch.ts';

const KB = 1024;
const MB = 1024 * KB;

const fill = (piece: string, bytes: number) => piece.repeat(bytes / piece.length);
const nest = (open: string, close: string, bytes: number, core = '') => {
  const depth = Math.floor(bytes / (open.length + close.length));
  return open.repeat(depth) + core + close.repeat(depth);
};
const numbered = (count: number, line: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => line(index)).join('');

const patch = (text: string, target: string, replaceAll = false) =>
  applyPatch('file', Buffer.from(text), { target, replacement: 'new', replaceAll });

async function command(line: string) {
  const options = { isJail: false, allowedPrograms: [], projectRoot: '/app' };
  const judgement = await judgeCommand(line, { ...options, shell: 'bash' });
  if (judgement.verdict === 'refuse') throw new HamsterError(judgement.reason);
}

const taskFile = (matter: string, body = '') =>
  Buffer.from(`---\ndisplay_id: A-1\ntitle: One\n${matter}\n---\n${body}`);
const task = (matter: string, body?: string) => parseTaskFile('A-1.md', taskFile(matter, body));

function reply(count: number, delta: object) {
  const target = { endpoint: { wireFormat: 'chat', url: 'http://localhost' }, modelId: 'model' };
  const progress = new ReplyProgress({ messages: [], onEvent() {} } as never, target as never);
  const reader = readReply(progress);
  for (let index = 0; index < count; index++) reader.take({ choices: [{ delta }] });
  JSON.stringify(progress.finish(reader.finish()));
}
const call = (json: unknown) => ({ tool_calls: [{ function: { name: 'a', arguments: json } }] });

const INPUTS = {
  'patch: a miss among a million lines': () => patch(fill('let a = 1;\n', 11 * MB), 'let b'),
  'patch: a miss among blank lines': () => patch(fill('\n', 15 * MB), 'a\nb'),
  'patch: a letter that is everywhere': () => patch(fill('a', 15 * MB), 'a'),
  'patch: all of a letter that is everywhere': () => patch(fill('a', 15 * MB), 'a', true),
  'patch: many matches on one line': () => patch(fill('a,bcdefghijklmnopqrs', MB), 'a', true),
  'patch: a long target that is everywhere': () => patch(fill('a', 8 * MB), fill('a', MB)),
  'patch: a long target that nearly matches everywhere': () =>
    patch(fill('0,0\n', MB), `${fill('0,0\n', 100 * KB)}1\n`),
  'patch: repeated lines in place of repeated lines': () => {
    const [target, replacement] = ['a', 'b'].map(
      (end) => `${end}\n${fill('0\n', 20 * KB)}${end}\n`,
    );
    applyPatch('file', Buffer.from(target), { target, replacement });
  },

  'command: too long': () => command(fill('a', 50 * MB)),
  'command: nested substitutions': () => command(nest('$(', ')', 99_000, 'a')),
  'command: nested quotes': () => command(nest('"$(a ', ')"', 99_000)),
  'command: nested subshells': () => command(nest('( ', ' )', 99_000, 'a')),
  'command: nested defaults': () => command(nest('${a:-', '}', 99_000)),
  'command: nested arithmetic': () => command(`a $((${nest('(', ')', 99_000, '1')}))`),
  'command: nested conditions': () => command(nest('if a; then ', '; fi', 99_000, 'a')),
  'command: a long sum': () => command(`a $((${fill('1+', 99_000)}1))`),
  'command: unclosed braces': () => command(`a ${fill('{', 99_000)}`),
  'command: a long pipeline': () => command(`${fill('a|', 99_000)}a`),
  'command: wrappers': () => command(`${fill('eval ', 99_000)}a`),

  'brief: nested lists': () => task(`a:\n ${nest('[', ']', 60 * KB)}`),
  'brief: aliases of aliases': () =>
    task(`k0:\n  &k0 x\n${numbered(30, (n) => `k${n + 1}:\n  &k${n + 1} [*k${n}, *k${n}]\n`)}`),
  'brief: many fields': () => task(numbered(90_000, (n) => `k${n}: v\n`)),
  'brief: a line of spaces': () => task(`description: a${fill(' ', 60 * KB)}b`),
  'brief: a heading of spaces': () => task('', `#${fill(' ', MB)}\n`),
  'brief: a status set in a line of spaces': () =>
    withField(taskFile(`status: a${fill(' ', 60 * KB)}b`), 'status', 'done'),
  'import: a long checklist': () => readChecklist(Buffer.from(fill('- [ ] a\n', 15 * MB)), 'a'),
  'import: a deep checklist': () =>
    readChecklist(Buffer.from(numbered(3000, (n) => `${'  '.repeat(n)}- [ ] a\n`)), 'a'),
  'import: a line of spaces': () => readChecklist(Buffer.from(`- [ ] a${fill(' ', MB)}b`), 'a'),
  'import: nested subtasks': () =>
    readTaskMaster(
      JSON.parse(`{"tasks":[${nest('{"id":1,"title":"a","subtasks":[', ']}', MB)}]}`),
      {},
      'a',
    ),

  'stream: endless text': () => reply(1e9, { content: 'word ' }),
  'stream: endless spaces': () => reply(1e9, { content: '        ' }),
  'stream: endless arguments': () => reply(1e9, call('"a":1,"b":2,')),
  'stream: nested arguments': () => reply(1, call(JSON.parse(nest('[', ']', MB)))),
  'stream: nested reasoning': () =>
    reply(1, { reasoning_details: [{ a: JSON.parse(nest('[', ']', MB)) }] }),

  'settings: nested lists': () => parseSettingsText(`{"a":${nest('[', ']', 255 * KB)}}`, 'file'),
  'settings: many names': () => parseSettingsText(`{${fill('"a":1,\n', 255 * KB)}}`, 'file'),
  'variables: unclosed quotes': () => readPaste(fill('A="\\"\n', 511 * KB)),
  'path: a name of dots': () => isDraftPath(`${fill('.', 4000)}a`),
  'message: a line with no end': () => {
    const reader = new LineReader(16 * MB, { onLine() {}, onRefusal() {} });
    for (let sent = 0; sent < 1024; sent++) reader.push(Buffer.alloc(MB, 'a'));
    reader.endLine();
  },
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(INPUTS);
for (const name of names) {
  // Written first, so that a crash or a hang shows its input.
  fs.writeSync(1, `${name}: `);
  try {
    await INPUTS[name]();
    fs.writeSync(1, 'taken\n');
  } catch (error) {
    const verdict = error instanceof HamsterError ? 'refused' : 'CRASHED';
    fs.writeSync(1, `${verdict}: ${error.message.slice(0, 120)}\n`);
  }
}
