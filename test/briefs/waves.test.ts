import fc from 'fast-check';
import { expect, it } from 'vitest';
import type { Task } from '../../src/briefs/brief.ts';
import { namedFiles } from '../../src/briefs/named-files.ts';
import { planWaves } from '../../src/briefs/waves.ts';
import { countCases } from '../support/seeded.ts';
import { briefFiles, briefOf, type TaskFields } from './plans.ts';

const wavesOf = (tasks: Record<string, TaskFields>) =>
  planWaves(briefOf(briefFiles(tasks))).map((wave) =>
    Object.fromEntries(wave.map(({ task, orderings }) => [task.id, orderings])),
  );

it('orders by dependency, then by overlap, and gives each reason', () => {
  expect(
    wavesOf({
      'A-1': { body: 'Edit `routes.ts`.' },
      'A-2': { body: 'Edit src/routes.ts and src/db.ts.', priority: 'high' },
      'A-3': { depends_on: ['A-2', 'A-5'], body: 'Edit src/db.ts.' },
      'A-4': { body: 'Edit lib/db.ts.' },
      'A-5': { status: 'done', body: 'Edit lib/db.ts.' },
    }),
  ).toEqual([
    { 'A-2': [], 'A-4': [] },
    {
      'A-1': [{ kind: 'overlap', after: 'A-2', files: ['src/routes.ts'] }],
      'A-3': [{ kind: 'depends', after: 'A-2', from: 'A-3', to: 'A-2' }],
    },
  ]);
});

it("makes a subtask's dependency its parent's", () => {
  expect(
    wavesOf({
      'A-1': {},
      'A-2': {},
      'A-3': { parent_task_id: 'A-1', depends_on: ['A-4', 'A-1'] },
      'A-4': { parent_task_id: 'A-2' },
    }),
  ).toEqual([
    { 'A-2': [] },
    { 'A-1': [{ kind: 'depends', after: 'A-2', from: 'A-3', to: 'A-4' }] },
  ]);
});

it.each([
  ['Change `src/a.ts`, (b.py) and ./c/d.go:12.', ['src/a.ts', 'b.py', 'c/d.go']],
  ['See [it](src/a.ts) and **app/(auth)/[id].tsx**', ['src/a.ts', 'app/(auth)/[id].tsx']],
  ['src\\a.ts, the Dockerfile, .gitignore', ['src/a.ts', 'Dockerfile', '.gitignore']],
  ['修改src/a.ts文件 und src/übung.ts', ['src/a.ts', 'src/übung.ts']],
  ['Node.js 20.1, e.g. user.name and/or src/ at https://example.com/a.html or *.test.ts', []],
])('finds the files in %s', (text, files) => {
  expect(namedFiles(text)).toEqual(files);
});

it('never puts a task beside or before what it needs, or beside one with its file', () => {
  const shape = fc.record({ needs: fc.array(fc.nat(), { maxLength: 3 }), file: fc.nat(8) });
  const cases = countCases('side by side', 'depends', 'overlap');
  fc.assert(
    fc.property(fc.array(shape, { maxLength: 30 }), (shapes) => {
      const tasks = shapes.map(({ needs, file }, index) => ({
        id: `A-${100 - index}`,
        title: `Edit f${file}.ts`,
        body: '',
        status: 'todo',
        dependsOn: index === 0 ? [] : needs.map((need) => `A-${100 - (need % index)}`),
        subtasks: [],
      }));
      const waves = planWaves({ tasks: tasks as unknown as Task[] });
      const landed = new Set<string>();
      for (const wave of waves) {
        expect(new Set(wave.map(({ task }) => task.title)).size).toBe(wave.length);
        expect(wave.flatMap(({ task }) => task.dependsOn).filter((id) => !landed.has(id))).toEqual(
          [],
        );
        expect(wave.every(({ orderings }) => orderings.length > 0)).toBe(landed.size > 0);
        if (wave.length > 1) cases.reach('side by side');
        for (const { kind } of wave.flatMap(({ orderings }) => orderings)) cases.reach(kind);
        for (const { task } of wave) landed.add(task.id);
      }
      expect(landed.size).toBe(tasks.length);
    }),
  );
  cases.expectEachReached(5);
});
