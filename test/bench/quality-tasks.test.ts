import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { filesIn, readTasks } from '../../bench/quality/read-tasks.js';
import { writeFiles } from '../../bench/quality/run-task.js';
import { makeFolder } from '../support/folders.ts';

const TASKS = 'bench/quality/tasks';

it('finds every task', () => {
  const names = readTasks(TASKS).map(({ name }) => name);
  expect(names.sort()).toEqual(readdirSync(TASKS).sort());
});

it.each(readTasks(TASKS))('$name fails as it starts, and passes with its solution', (task) => {
  const cwd = makeFolder();
  const runTests = () => spawnSync(task.test, { cwd, shell: true, encoding: 'utf8' });
  writeFiles(cwd, [...task.start, ...task.hidden]);
  expect(runTests()).toMatchObject({ status: 1, stdout: expect.stringMatching(/fail [1-9]/) });

  writeFiles(cwd, filesIn(`${TASKS}/${task.name}/solution`));
  expect(runTests()).toMatchObject({ status: 0, stdout: expect.stringMatching(/pass [1-9]/) });
});

describe("the layout of Aider's polyglot benchmark", () => {
  function exercise(language: string, solution: string, test: string, files: object) {
    const all = {
      '.meta/config.json': `\ufeff${JSON.stringify({ files: { solution: [solution], test: [test] } })}`,
      '.meta/example': 'answer',
      '.approaches/loop/snippet.txt': 'answer',
      '.docs/instructions.md': 'Do it.\r\n',
      '.docs/introduction.md': 'Why.',
      [solution]: 'stub',
      ...files,
    };
    const inFolder = ([path, text]) => [`${language}/exercises/practice/sum/${path}`, text];
    return readTasks(makeFolder(Object.fromEntries(Object.entries(all).map(inFolder))))[0];
  }
  const paths = (files) => files.map(({ path }) => path).sort();

  it('gives the statement and the stub, and hides tests and answers', () => {
    const files = { 'go.mod': '', 'sum_test.go': '', 'cases_test.go': '' };
    const task = exercise('go', 'sum.go', 'sum_test.go', files);
    expect(task).toMatchObject({ name: 'go/sum', test: 'go test ./...' });
    expect(task.prompt).toMatch(/^Why\.\n\nDo it\.\n\nWrite your solution in sum\.go/);
    expect(paths(task.start)).toEqual(['go.mod', 'sum.go']);
    expect(paths(task.hidden)).toEqual(['cases_test.go', 'sum_test.go']);
  });

  it.each([
    ['javascript', 'xtest("a", exit(1)); xit("b")', 'test("a", exit(1)); it("b")'],
    ['java', '@Disabled("Remove to run")\n@Test\n@Disabled\n', '\n@Test\n\n'],
  ])('turns on the tests that %s skips', (language, before, after) => {
    expect(exercise(language, 'stub', 'spec', { spec: before }).hidden[0].content).toBe(after);
  });
});

it('names a folder with no tasks, and a task with no tests', () => {
  expect(() => readTasks(makeFolder())).toThrow('holds no NAME/task.md');
  expect(() => readTasks(makeFolder({ 'a/task.md': 'Do.' }))).toThrow('has no tests');
});
