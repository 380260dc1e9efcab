import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { findPairs } from '../support/sandbox.ts';
import { seeded } from '../support/seeded.ts';
import { makeTwins } from './twin-support.ts';

/** Few names, so that operations meet: a file becomes a folder, a folder moves into another. */
const path = fc
  .array(fc.constantFrom('a', 'b', 'c'), { minLength: 1, maxLength: 2 })
  .map((names) => names.join('/'));
const rename = (from: string, to: string) => `node -e "fs.renameSync('${from}', '${to}')"`;
const spell = <T extends unknown[]>(
  make: (...parts: T) => string,
  ...parts: { [K in keyof T]: fc.Arbitrary<T[K]> }
) => fc.tuple<T>(...parts).map((values) => make(...values));

const operation = fc.oneof(
  spell((to, text) => `echo ${text} >> ${to}`, path, fc.nat(99)),
  spell((to) => `mkdir -p ${to}`, path),
  spell((to) => `mkdir -m 700 ${to}/d`, path),
  spell((it) => `rm ${it}`, path),
  spell((it) => `rm -r ${it}`, path),
  spell((it) => `rm -r ${it}/*`, path),
  spell((it) => `rmdir ${it}`, path),
  spell((from, to) => `mv ${from} ${to}`, path, path),
  spell(rename, path, path),
  spell((from) => `cp -RP ${from} copy`, path),
  spell((to) => `ln -s nowhere ${to}.link`, path),
  spell((mode, it) => `chmod ${mode} ${it}`, fc.constantFrom('700', '755', '775'), path),
);

/** Each operation's own exit code is compared, and none stops those after it. */
const command = fc
  .array(operation, { minLength: 1, maxLength: 5 })
  .map((list) => list.map((it) => `${it} 2>/dev/null; echo "exit $?"`).join('; '));

const START = {
  files: { 'a/a': '1\n', 'a/b/c': '2\n', 'b/a': '3\n', c: '4\n' },
  prepare: 'mkdir b/b && chmod 700 a/b',
};

const codesOf = ({ output }: { output: string }) => output.match(/^exit \d+/gm);

describe.each(findPairs().filter(({ runner }) => runner !== 'docker'))('$name', (pair) => {
  it('leaves what random file operations leave, and undo and redo go back and forth', async () => {
    const seen = new Set<string>();
    const commands = fc.array(command, { minLength: 1, maxLength: 3 });
    const property = fc.asyncProperty(commands, async (lines) => {
      const twins = makeTwins(START);
      const plain = await twins.plain(lines);
      const { before, results, applied, hamster, tree } = await twins.drafted(pair, lines);
      expect(results.map(codesOf)).toEqual(plain.results.map(codesOf));
      expect(applied.code, applied.output).toBe(0);
      expect(tree()).toEqual(plain.after);

      const paths = Object.keys({ ...before, ...plain.after });
      const changed = paths.filter((it) => before[it] !== plain.after[it]);
      for (const it of changed) seen.add(it.endsWith('/') ? 'folder' : 'file');
      if (changed.length === 0) return;
      await hamster('undo');
      expect(tree()).toEqual(before);
      await hamster('redo');
      expect(tree()).toEqual(plain.after);
    });
    await fc.assert(property, { ...seeded(15), endOnFailure: true });
    expect([...seen].sort()).toEqual(['file', 'folder']);
  }, 3_600_000);
});
