import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { describeProblems, isActionable } from '../../src/briefs/brief.ts';
import { readPlan } from '../../src/briefs/read-plan.ts';
import { makeFolder } from '../support/folders.ts';
import { briefFiles, briefOf, FOLDER, markdown, planOf, type TaskFields } from './plans.ts';

const TYPED = `${FOLDER}/tasks/typed.md`;
const withTyped = (text: string | Buffer) => ({
  ...briefFiles({ 'A-1': {}, 'A-2': {} }),
  [TYPED]: text,
});

it('reads a synced plan', () => {
  const plan = planOf({
    '.hamster/.state.json': '{"account_slug": "acme", "account_id": "a1"}',
    '.hamster/other/methods/old.md': '# Old',
    '.hamster/acme/methods/tests.md': markdown({ title: 'Tests' }, 'Test first.'),
    '.hamster/acme/blueprints/api.md': 'REST.',
    [`${FOLDER}/spec.md`]: '# Spec',
    [`${FOLDER}/tasks/.#A-9-task.md`]: '\0',
    ...briefFiles({
      'A-10': { title: 'Index - Notes', entity_id: 'e10', parent_task_id: '' },
      'A-9': { status: 'done', priority: 'high', parent_task_id: null },
      'A-11': { parent_task_id: 'E10', depends_on: ['A-12'] },
      'A-12': { parent_task_id: 'A-10' },
      'A-13': { parent_task_id: 'A-12' },
    }),
  });
  expect(plan).toMatchObject({
    account: 'acme',
    methods: [{ title: 'Tests', body: 'Test first.' }],
    blueprints: [{ title: 'api' }],
    briefs: [{ slug: 'search', title: 'Search', spec: { title: 'Spec' }, problems: [] }],
  });
  expect(plan.briefs[0]?.tasks).toMatchObject([
    { id: 'A-9', status: 'done', priority: 'high', subtasks: [] },
    { title: 'Index', status: 'todo', subtasks: [{ id: 'A-12' }, { id: 'A-11' }, { id: 'A-13' }] },
  ]);
});

describe('a hand-typed task', () => {
  const clean =
    '---\ntitle: "Fix #12: it"\ndisplay_id: "A-3"\nstatus: "in_progress"\ndepends_on: ["A-1", "A-2"]\n---\nOne\nTwo\n';
  it.each([
    ['CRLF and a BOM', `\ufeff${clean.replaceAll('\n', '\r\n')}`],
    ['no quotes', clean.replaceAll('"', '')],
    ['blank lines', `\n\n${clean.replace(/"\n/g, '"  \n\n')}`],
    ['a block list', clean.replace('["A-1", "A-2"]', '\n  - A-1\n  - a-2')],
    ['a comment', clean.replace('"in_progress"', 'in_progress #since Monday')],
    [
      'other spellings',
      '---\nTitle: Fix #12: it\nDisplay ID: a-3\nSTATUS: In Progress\ndependsOn: a-1, a-2\n---\nOne\nTwo',
    ],
  ])('reads like a clean one with %s', (_, text) => {
    expect(briefOf(withTyped(text)).tasks[2]).toEqual({
      path: TYPED,
      id: 'A-3',
      title: 'Fix #12: it',
      status: 'in_progress',
      dependsOn: ['A-1', 'A-2'],
      body: 'One\nTwo',
      subtasks: [],
    });
  });

  it('needs no front matter, and its files may have capitals', () => {
    const brief = briefOf({ [`${FOLDER}/Brief.MD`]: '# Go', [`${FOLDER}/Tasks/a-1-x.md`]: '# Do' });
    expect(brief).toMatchObject({ title: 'Go', tasks: [{ id: 'A-1', title: 'Do' }] });
    expect(isActionable(brief)).toBe(true);
  });
});

describe('a problem is named with its file', () => {
  it.each([
    ['---\ntitle: x\n', 'its front matter has no closing ---'],
    ['---\ntitle: "x\ndisplay_id: A-3\n---', 'its front matter is not YAML'],
    ['---\ntitle: x\ntitle: y\n---', 'its front matter is not YAML'],
    ['---\ntitle: x\n---', 'it has no display_id'],
    ['---\ndisplay_id: A-3\n---', 'it has no title'],
    ['---\ntitle: x\ndisplay_id: 3\n---', 'its display_id has "3" in place of an id'],
    [
      '---\ntitle: x\ndisplay_id: a-1\n---',
      `its display_id A-1 is also that of ${FOLDER}/tasks/A-1`,
    ],
    ['---\ntitle: x\ndisplay_id: A-3\nstatus: later\n---', 'its status is "later", and must be'],
    ['---\ntitle: x\ndisplay_id: A-3\ndepends_on: [A-1\n---', 'its depends_on has "[A-1"'],
    ['---\ntitle: x\ndisplay_id: A-3\ndepends: A-1\n---', 'its field depends should be called'],
    ['---\ntitle: x\ndisplay_id: A-3\ndepends_on: A-7\n---', 'it depends on A-7, and no task has'],
    ['---\ntitle: x\ndisplay_id: A-3\nparent_task_id: e9\n---', 'its parent_task_id e9 names no'],
    ['---\ntitle: x\ndisplay_id: A-3\nparent_task_id: A-3\n---', 'its parent_task_id leads back'],
    [Buffer.from('# Wide', 'utf16le'), 'it is not UTF-8 text'],
    [Buffer.alloc(1024 * 1024 + 1, 'x'), 'it is over the limit of 1 MB'],
  ])('%#', (text, message) => {
    const { problems } = briefOf(withTyped(text));
    expect(problems).toEqual([{ path: TYPED, message: expect.stringContaining(message) }]);
  });

  const problemsOf = (tasks: Record<string, TaskFields>) =>
    describeProblems(briefOf(briefFiles(tasks)).problems).replaceAll(`${FOLDER}/tasks/`, '');

  it('for a cycle, and not for what only waits on it', () => {
    const on = (id: string) => ({ depends_on: [id] });
    expect(problemsOf({ 'A-1': on('A-2'), 'A-2': on('A-3'), 'A-3': on('A-2') })).toBe(
      'A-2-task.md: depends_on goes round in a cycle: A-2 → A-3 → A-2.\n' +
        'A-3-task.md: depends_on goes round in a cycle: A-2 → A-3 → A-2.',
    );
    expect(problemsOf({ 'A-1': on('A-1') })).toContain('A-1 → A-1');
    expect(
      problemsOf({ 'A-1': on('A-3'), 'A-2': on('A-1'), 'A-3': { parent_task_id: 'A-2' } }),
    ).toContain('make a cycle: A-1 → A-2 → A-1');
  });

  it('for a link to anything but Markdown in the project', () => {
    const root = makeFolder({ ...briefFiles({}), '.env': 'KEY=1', 'STYLE.md': '# Style' });
    const methods = join(root, '.hamster/acme/methods');
    fs.mkdirSync(methods);
    fs.symlinkSync(join(root, '.env'), join(methods, 'env.md'));
    fs.symlinkSync(join(makeFolder({ 'a.md': '# Mine' }), 'a.md'), join(methods, 'out.md'));
    fs.symlinkSync(join(root, 'STYLE.md'), join(methods, 'style.md'));
    expect(readPlan(root)).toMatchObject({
      methods: [{ title: 'Style' }],
      problems: [
        { path: '.hamster/acme/methods/env.md' },
        { path: '.hamster/acme/methods/out.md' },
      ],
    });
  });

  it('for briefs outside an account', () => {
    const { problems } = planOf(briefFiles({}, {}, '.hamster/briefs/search'));
    expect(describeProblems(problems)).toContain(".hamster/briefs: it belongs in an account's");
  });
});

it("waits for another brief's task only until it is done", () => {
  const other = briefFiles({ 'B-1': {}, 'B-2': { status: 'done' } }, {}, `${FOLDER}-base`);
  const brief = briefOf({ ...briefFiles({ 'A-1': { depends_on: ['B-1', 'B-2'] } }), ...other });
  expect(brief.problems).toEqual([]);
  expect(brief.waitsFor).toMatchObject([{ message: expect.stringContaining('B-1 of the brief') }]);
});

it.each(['.hamster/.state.json', '.hamster/acme/.state.json'])(
  'checks the account of %s',
  (path) => {
    const files = { ...briefFiles({}), [path]: '\ufeff{"account_slug":"acme","account_id":"a1"}' };
    expect(planOf(files, { HAMSTER_ACCOUNT_ID: 'a1' }).briefs).toHaveLength(1);
    expect(() => planOf(files, { HAMSTER_ACCOUNT_ID: 'b2' })).toThrow(`${path} is for account a1`);
    expect(() => planOf({ ...files, [path]: '{' })).toThrow(`${path} cannot be read`);
    expect(() => planOf({ ...files, [path]: '{"account_slug":"../x"}' })).toThrow('a wrong value');
  },
);
