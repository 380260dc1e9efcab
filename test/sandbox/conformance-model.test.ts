import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { applyDraft, findConflicts } from '../../src/draft/apply.ts';
import type { Draft } from '../../src/draft/draft.ts';
import { invocationOf } from '../../src/sandbox/runners/shell.ts';
import { makeFolder, snapshot } from '../support/folders.ts';
import { findPairs, openBench } from '../support/sandbox.ts';

const FILES = {
  a: 'a',
  'b/a': 'ba',
  'b/b/a': 'bba',
  'b/dist/a': 'bda',
  'dist/a': 'da',
  'dist/b/a': 'dba',
};
const LOOK = 'find . -type f | sort | while read f; do echo "$f $(cat "$f")"; done';

const path = fc
  .array(fc.constantFrom('a', 'b', 'c', 'dist'), { minLength: 1, maxLength: 3 })
  .map((names) => names.join('/'));
const action = fc.oneof(
  fc
    .tuple(path, fc.nat())
    .map(([to, text]) => `mkdir -p $(dirname ${to}) && printf ${text} >> ${to}`),
  path.map((gone) => `rm -rf ${gone}`),
  path.map((folder) => `rm -rf ${folder}; mkdir -p ${folder}`),
  fc
    .tuple(path, path)
    .map(([from, to]) => `mkdir -p $(dirname ${to}) && rm -rf ${to} && mv ${from} ${to}`),
);
const command = fc
  .array(action, { minLength: 1, maxLength: 3 })
  .map((actions) => `{ ${actions.join('; ')}; } 2>/dev/null; true`);
const runs = Number(process.env.HAMSTER_TEST_RUNS ?? 3);

const isIgnored = (file: string) => /(^|\/)dist\//.test(file);
const workIn = (folder: string) =>
  Object.entries(snapshot(folder)).filter(
    ([file, content]) => content !== 'folder' && !isIgnored(file),
  );

/** Returns 1 if apply wrote any file, and otherwise 0. */
async function applyAndCompare(draft: Draft, root: string, plain: string) {
  // Ignored files of the project may stand in the way of a path, which apply rightly refuses.
  const conflicts = findConflicts(draft);
  expect(conflicts.filter((it) => it.reason !== 'blocked' || !it.by.every(isIgnored))).toEqual([]);
  if (conflicts.length > 0) return 0;
  const { writes } = await applyDraft(draft);
  expect(workIn(root)).toEqual(workIn(plain));
  return Math.min(writes.length, 1);
}

describe.each(findPairs())('$name', (pair) => {
  test('any commands see what they would in a plain folder, and apply gives the same files', async () => {
    const commands = fc.array(command, { minLength: 2, maxLength: 5 });
    let applied = 0;
    const property = fc.asyncProperty(commands, fc.boolean(), async (lines, hasJob) => {
      const [root, plain] = [makeFolder(FILES), makeFolder(FILES)];
      const { sh, start, sandbox, draft } = openBench(pair, root);
      try {
        if (hasJob) await start('sleep 60');
        for (const line of [...lines.map((line) => `${LOOK}; ${line}`), LOOK]) {
          const { program, args } = invocationOf(line);
          const expected = spawnSync(program, args, {
            cwd: plain,
            encoding: 'utf8',
            env: { PATH: process.env.PATH },
          });
          expect((await sh(line)).split('\n').sort()).toEqual(expected.stdout.split('\n').sort());
        }
      } finally {
        await sandbox.close();
      }
      applied += await applyAndCompare(draft, root, plain);
    });
    await fc.assert(property, { seed: 7, numRuns: runs });
    expect(applied, 'runs in which apply wrote files').toBeGreaterThanOrEqual(runs / 3);
  });
});
