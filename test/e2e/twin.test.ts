import { describe, it } from 'vitest';
import which from 'which';
import { has } from '../support/needs.ts';
import { HELD_BACK, LINES } from './twin-lines.ts';
import { makeTwins, PATH, TOOLS, twinPairs } from './twin-support.ts';

const pairs = twinPairs();

function isHere(tool: string) {
  if (tool === 'posix') return process.platform !== 'win32';
  const isFound = tool === 'twin-tools' ? TOOLS : which.sync(tool, { path: PATH, nothrow: true });
  return has('twin-tools', Boolean(isFound), `${tool} is missing`);
}

const tools = new Set([...new Set(LINES.flatMap(({ needs }) => needs))].filter(isHere));

function without(tree: Record<string, string>, held: RegExp[]) {
  const isCompared = ([path]: [string, string]) => !held.some((pattern) => pattern.test(path));
  return Object.fromEntries(Object.entries(tree).filter(isCompared));
}

describe.concurrent('a line that is run in a draft and applied', { timeout: 300_000 }, () => {
  for (const { line, needs, code, held, ...start } of LINES) {
    it.runIf(needs.every((tool) => tools.has(tool)))(line, async ({ expect }) => {
      const twins = makeTwins(start);
      const plain = await twins.plain([line]);
      expect(plain.results[0].code, plain.results[0].output).toBe(code);
      const patterns = Object.values(held);

      for (const pair of pairs) {
        const { before, results, untilApply, applied, hamster, tree } = await twins.drafted(pair, [
          line,
        ]);
        const said = `${pair.name}\n${results[0].output}\n${applied.output}`;
        expect(results[0].code, said).toBe(code);
        expect(untilApply, said).toEqual(before);
        expect(applied.code, said).toBe(0);
        expect(without(tree(), patterns), said).toEqual(without(plain.after, patterns));

        for (const [reason, words] of Object.entries(HELD_BACK)) {
          // The model gets a command's notes, which `exec` prints.
          const isTold = [results[0], applied].map(({ output }) => words.test(output));
          expect(isTold, `${reason}: ${said}`).toEqual([reason in held, reason in held]);
        }

        if (JSON.stringify(tree()) === JSON.stringify(before)) continue;
        const undone = await hamster('undo');
        expect(tree(), `${said}\n${undone.output}`).toEqual(before);
      }
    });
  }
});
