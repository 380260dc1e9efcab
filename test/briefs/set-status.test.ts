import fs from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { readPlan } from '../../src/briefs/read-plan.ts';
import { rewritePlanFile, setTaskStatus } from '../../src/briefs/write/save.ts';
import { withField } from '../../src/briefs/write/set-field.ts';
import { Project } from '../../src/draft/project.ts';
import { makeFolder, readText, saveByRename, snapshot } from '../support/folders.ts';
import { briefFiles, FOLDER } from './plans.ts';

const PATH = `${FOLDER}/tasks/A-1-task.md`;

it.each([
  ['---\nstatus: "todo"\n---\nstatus: "todo"\n', '---\nstatus: "done"\n---\nstatus: "todo"\n'],
  ['---\r\nStatus:  In Progress \r\n---\r\n\xff', '---\r\nStatus:  "done" \r\n---\r\n\xff'],
  ["---\nstatus: 'todo' # soon\n---", '---\nstatus: "done" # soon\n---'],
  ['---\nstatus: todo #soon\n---', '---\nstatus: "done" #soon\n---'],
  ['---\nstatus: # soon\n---', '---\nstatus: "done" # soon\n---'],
  ['---\nstatus:\ntitle: x\n---', '---\nstatus: "done"\ntitle: x\n---'],
  ['---\nsync:\n  status: ok\n---\n', '---\nsync:\n  status: ok\nstatus: "done"\n---\n'],
  ['\n---\r\n---\r\n', '\n---\r\nstatus: "done"\r\n---\r\n'],
  ['\xef\xbb\xbf# Title\r\n', '\xef\xbb\xbf---\r\nstatus: "done"\r\n---\r\n# Title\r\n'],
])('changes only the status of %j', (before, after) => {
  expect(withField(Buffer.from(before, 'latin1'), 'status', 'done').toString('latin1')).toBe(after);
});

it('leaves a file that it cannot change safely, and says so', async () => {
  const root = makeFolder({ [PATH]: '---\nstatus: >\n  todo\n---\n' });
  const before = snapshot(root);
  const project = Project.open(root, makeFolder());
  await expect(setTaskStatus(project, { path: PATH }, 'done')).rejects.toThrow(`${PATH} was not`);
  await expect(setTaskStatus(project, { path: 'gone.md' }, 'done')).rejects.toThrow('it is gone');
  expect(snapshot(root)).toEqual(before);
});

it('keeps the mode, and a save made meanwhile', async () => {
  const root = makeFolder({ [PATH]: '---\nstatus: todo\n---\n' });
  let isSaved = false;
  await rewritePlanFile(Project.open(root, makeFolder()), PATH, (content) => {
    if (!isSaved) saveByRename(root, PATH, '---\nstatus: todo\n---\nMine\n');
    fs.chmodSync(join(root, PATH), 0o664);
    isSaved = true;
    return withField(content, 'status', 'done');
  });
  expect(snapshot(join(root, FOLDER, 'tasks'))).toEqual({
    'A-1-task.md': '664 ---\nstatus: "done"\n---\nMine\n',
  });
});

it('keeps all of eight updates made together', async () => {
  const ids = Array.from({ length: 8 }, (_, index) => `A-${index + 1}`);
  const root = makeFolder(briefFiles(Object.fromEntries(ids.map((id) => [id, {}]))));
  const project = Project.open(root, makeFolder());
  const tasks = () => readPlan(root).briefs[0]?.tasks ?? [];
  await Promise.all([
    ...tasks().map((task) => setTaskStatus(project, task, 'done')),
    rewritePlanFile(project, PATH, (content) => withField(content, 'priority', 'low')),
  ]);
  expect(tasks().map(({ status }) => status)).toEqual(ids.map(() => 'done'));
  expect(readText(root, PATH)).toContain('priority: "low"');
});
