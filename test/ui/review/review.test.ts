import * as fs from 'node:fs';
import { join } from 'node:path';
import chalk from 'chalk';
import fc from 'fast-check';
import stringWidth from 'string-width';
import { describe, expect, test } from 'vitest';
import { contentOf } from '../../../src/draft/diff/file-diff.ts';
import { startActivity } from '../../../src/draft/history.ts';
import { hostIn } from '../../commands/slash/host.ts';
import {
  makeFolder,
  numberedLines,
  readText,
  snapshot,
  writeFiles,
} from '../../support/folders.ts';
import { countCases } from '../../support/seeded.ts';
import { reviewOf } from './reviewer.ts';

chalk.level = 0;

const lines = (replaced: Record<number, string> = {}) => numberedLines(30, replaced);
const DRAFTED = { 3: 'three', 15: 'fifteen', 27: 'twenty-seven' };

/** Three hunks in a.txt, and a new b.txt. */
async function drafted(mine?: Record<number, string>) {
  const root = makeFolder({ 'a.txt': lines() });
  const host = await hostIn(root);
  await host.change({ 'a.txt': lines(DRAFTED), 'b.txt': 'new\n' });
  if (mine) writeFiles(root, { 'a.txt': lines(mine) });
  const { draft } = host.session.workspace;
  const inDraft = (path: string) => contentOf(draft.project.blobs, draft.entry(path)).toString();
  return { root, host, inDraft, review: await reviewOf(host) };
}

describe('taking and rejecting', () => {
  test('only the taken hunks are written, and the rest stays pending', async () => {
    const { root, host, review, inDraft } = await drafted();
    await review.press('down', ' ', 'right', 'x', 'left', 'a');
    expect(review.screen()).toContain('hunk 2 of 3: rejected, stays pending');
    expect(review.screen()).toMatch(/What you rejected \(1 file and 1 hunk\) stays\s+pending/);
    await review.press('enter');

    expect(review.isDone).toBe(true);
    expect(readText(root, 'a.txt')).toBe(lines({ 3: 'three', 27: 'twenty-seven' }));
    expect(fs.readdirSync(root)).toEqual(['a.txt']);
    expect(host.pending()).toEqual(['a.txt', 'b.txt']);
    expect(inDraft('a.txt')).toBe(lines(DRAFTED));
  });

  test('discarding drops only what is rejected, as one operation that undo takes back', async () => {
    const { host, review, inDraft } = await drafted();
    await review.press(' ', 'right', 'x', 'd', 'enter');
    expect(review.screen()).toContain('Discarded 1 file and 1 hunk.');
    expect(review.screen()).not.toContain('rejected');
    expect(inDraft('a.txt')).toBe(lines({ 15: 'fifteen', 27: 'twenty-seven' }));
    await host.run('/undo');
    expect([inDraft('a.txt'), inDraft('b.txt')]).toEqual([lines(DRAFTED), 'new\n']);
  });

  test.skipIf(process.platform === 'win32').each([
    ['applying', ['right', 'x', 'a'], '700', ['src/a']],
    ['applying', ['x', 'a'], '755', ['src']],
    ['discarding', ['x', 'd'], '755', ['src/a']],
  ])('%s takes a folder apart from its files: %j', async (_, keys, mode, pending) => {
    const root = makeFolder({ 'src/a': 'old\n' });
    const host = await hostIn(root);
    const command = 'chmod 700 src; echo new > src/a';
    await host.session.workspace.sandbox.run({ command, activity: startActivity('exec', command) });
    const review = await reviewOf(host);
    expect(review.screen()).toMatch(/M src\/ +folder, mode 755 to 700/);
    await review.press(...keys, 'enter');
    expect((fs.statSync(join(root, 'src')).mode & 0o777).toString(8)).toBe(mode);
    expect(host.pending()).toEqual(pending);
  });

  test('with nothing rejected, discarding drops everything and closes', async () => {
    const { host, review } = await drafted();
    await review.press('d', 'enter');
    expect([review.isDone, host.pending()]).toEqual([true, []]);
    expect(host.said.at(-1)).toContain('Discarded 2 changes');
  });

  test('rejecting everything leaves nothing to apply, and one file can then be picked', async () => {
    const { host, review } = await drafted();
    await review.press('X', 'a', 'enter');
    expect(review.screen()).toContain('Everything is rejected.');
    await review.press('escape', 'right', 'x', 'a', 'enter');
    expect(host.pending()).toEqual(['a.txt']);
  });

  test('a rejected file stays out when it lies in a folder that replaces a taken file', async () => {
    const root = makeFolder({ shape: 'a file\n' });
    const host = await hostIn(root);
    await host.change({ shape: null, 'shape/a.txt': 'a\n', 'shape/b.txt': 'b\n' });
    await (await reviewOf(host)).press('right', 'x', 'a', 'enter');
    expect(fs.readdirSync(join(root, 'shape'))).toEqual(['b.txt']);
    expect(host.pending()).toEqual(['shape/a.txt']);
  });

  test('the next review keeps rejections, but for a file that was reworked', async () => {
    const { host, review } = await drafted();
    await review.press('down', ' ', 'right', 'x', 'escape');
    const pick = review.closing()?.pick;
    expect((await reviewOf(host, undefined, pick)).screen()).toMatch(/\[~\] M a.*\[ \] A b/s);

    await host.change({ 'a.txt': lines({ ...DRAFTED, 3: 'III' }), 'b.txt': 'better\n' });
    const next = await reviewOf(host, undefined, pick);
    expect(next.screen()).toMatch(/\[x\] A b.*2 of 3: rejected/s);
    expect(next.screen()).toContain('What you rejected in b.txt has changed, and is taken again.');
  });

  test.each(['a', 'd'])('%s does nothing if the draft changed after it was shown', async (key) => {
    const { root, host, review } = await drafted();
    await review.press('down', ' ');
    await host.change({ 'unseen.txt': 'x\n' });
    await review.press(key, 'enter');
    expect(review.screen()).toMatch(/unseen\.txt.*2 of 3: rejected.*changed since it was shown/s);
    expect(readText(root, 'a.txt')).toBe(lines());
    expect(host.pending()).toHaveLength(3);
  });
});

describe('stray keys', () => {
  test.each(['yes and 1 more', 'also a test', 'do it', 'hmm', 'explain', 'thanks'])(
    'typing "%s" and Enter changes nothing, and its letters are handed back',
    async (sentence) => {
      const { root, host, review } = await drafted({ 3: 'mine' });
      const before = snapshot(root);
      // The REPL takes the keyboard back at the first stray text.
      let typed = '';
      for (const letter of sentence) {
        if (review.stray) break;
        typed += letter;
        await review.press(letter);
      }
      await review.press('enter');
      expect(review.stray).toBe(typed);
      expect([review.isDone, snapshot(root)]).toEqual([false, before]);
      expect(host.session.workspace.draft.history.revision).toBe(1);
    },
  );
});

describe('comments', () => {
  test('go to the model with their place and lines', async () => {
    const { host, review } = await drafted();
    await review.press('down', 'c', 'use digitz', 'backspace', 's', 'enter');
    expect(review.screen()).toContain('hunk 2 of 3  ✎ use digits');
    await review.press('s', 'enter');
    expect(review.send).toContain(
      'a.txt, at line 15: use digits\n```diff\n-line 15\n+fifteen\n```',
    );
    expect([review.stray, host.pending()]).toEqual(['', ['a.txt', 'b.txt']]);
  });

  test('take a paste with its line breaks, and the keys of readline', async () => {
    const { review } = await drafted();
    await review.press('c');
    await review.paste('TypeError\n  at sk-or-v1-0123456789abcdef');
    await review.paste('x'.repeat(10_001));
    expect(review.screen()).toContain('too long for a comment');
    await review.press('ctrl+a', '!', 'enter', 's', 'enter');
    expect(review.send).toContain('at line 3: TypeError\n!  at [key]\n');
  });

  test('that were half written when the review was closed wait in the message', async () => {
    const { review } = await drafted();
    await review.press('c', 'half a th');
    await review.controller.close();
    expect(review.stray).toContain('at line 3: half a th');
  });

  test('follow an apply', async () => {
    const { host, review } = await drafted();
    await review.press('c', 'now test it', 'enter', 'a', 'enter');
    expect(review.send).toContain('now test it');
    expect(host.pending()).toEqual([]);
  });

  test('that were not sent wait in the message', async () => {
    const { review } = await drafted();
    await review.press('c', 'why', 'enter', 'escape');
    expect([review.isDone, review.send]).toEqual([true, undefined]);
    expect(review.stray).toContain('a.txt, at line 3: why');
  });
});

describe('editing', () => {
  test('keeps every byte, and is an operation of its own', async () => {
    const latin1 = (text: string) => Buffer.from(text, 'latin1');
    const root = makeFolder();
    const host = await hostIn(root);
    await host.change({ 'a.txt': latin1('\xef\xbb\xbfcaf\xe9\r\nend') });
    host.edit = async (content) => Buffer.concat([content, latin1('\r\nna\xefve')]);
    await (await reviewOf(host)).press('e', 'enter', 'a', 'enter');
    const written = fs.readFileSync(join(root, 'a.txt'));
    expect(written).toEqual(latin1('\xef\xbb\xbfcaf\xe9\r\nend\r\nna\xefve'));
    const { operations } = host.session.workspace.draft.history;
    expect(operations.map(({ kind }) => kind)).toEqual(['turn', 'edit', 'apply']);
  });

  test('merges with what happened to the draft meanwhile, and keeps rejections', async () => {
    const { host, review, inDraft } = await drafted();
    host.edit = async () => {
      await host.change({ 'a.txt': lines({ ...DRAFTED, 28: 'meanwhile' }) });
      return Buffer.from(lines({ ...DRAFTED, 3: 'edited\nlonger' }));
    };
    await review.press('down', ' ', 'e', 'enter');
    expect(inDraft('a.txt')).toBe(lines({ ...DRAFTED, 3: 'edited\nlonger', 28: 'meanwhile' }));
    expect(review.screen()).toContain('hunk 2 of 3: rejected');
  });
});

describe('conflicts', () => {
  const MINE = { 9: 'elsewhere', 15: 'mine' };

  test('one that appears while the review is open stops the apply, and shows both sides', async () => {
    const { root, review } = await drafted();
    writeFiles(root, { 'a.txt': lines(MINE) });
    const before = snapshot(root);
    await review.press('right', 'a', 'enter');
    expect(snapshot(root)).toEqual(before);
    expect(review.screen()).toMatch(
      /both sides changed line 15.*Mine:\s+15 < mine\s+The draft's:\s+> fifteen.*Nothing was written.*m mine/s,
    );
  });

  test.each([
    ['m', 'mine'],
    ['t', 'fifteen'],
  ])('%s settles only the lines that clash', async (key, winner) => {
    const { root, review } = await drafted(MINE);
    await review.press(key, 'enter', 'a', 'enter');
    expect(readText(root, 'a.txt')).toBe(lines({ ...DRAFTED, 9: 'elsewhere', 15: winner }));
  });

  test("choosing the draft's side does not cover a later save", async () => {
    const { root, review } = await drafted(MINE);
    await review.press('t', 'enter');
    writeFiles(root, { 'a.txt': lines({ 15: 'mine, again' }) });
    await review.press('a', 'enter');
    expect(review.screen()).toContain('15 < mine, again');
    expect(readText(root, 'a.txt')).toBe(lines({ 15: 'mine, again' }));
  });

  test('rejecting the hunk that clashes lets the others through', async () => {
    const { root, review } = await drafted(MINE);
    await review.press('down', ' ', 'a', 'enter');
    expect(readText(root, 'a.txt')).toBe(lines({ ...DRAFTED, ...MINE }));
  });

  test('the editor gets both sides, and backing out leaves no trace', async () => {
    const { root, host, review, inDraft } = await drafted(MINE);
    await review.press('e', 'enter');
    expect(inDraft('a.txt')).toBe(lines(DRAFTED));
    const marked = '<<<<<<< mine\nmine\n=======\nfifteen\n>>>>>>> draft';
    host.edit = async (content) => Buffer.from(content.toString().replace(marked, 'both'));
    await review.press('e', 'enter', 'a', 'enter');
    expect(readText(root, 'a.txt')).toBe(lines({ ...DRAFTED, 9: 'elsewhere', 15: 'both' }));
  });

  test('Hamster is asked to resolve markers, and any that remain need a second yes', async () => {
    const { root, host, review, inDraft } = await drafted(MINE);
    await review.press('h', 'enter');
    expect(review.send).toContain('Resolve the conflict in a.txt');
    expect(inDraft('a.txt')).toContain('<<<<<<< mine');

    const again = await reviewOf(host);
    await again.press('a', 'enter');
    expect(again.screen()).toContain('a.txt still has conflict markers. Apply anyway?');
    expect(readText(root, 'a.txt')).toBe(lines(MINE));
    await again.press('enter');
    expect(again.isDone).toBe(true);
  });

  test('with a deleted file, or a folder in the way, a side can still be kept', async () => {
    const { root, host } = await drafted();
    fs.rmSync(join(root, 'a.txt'));
    writeFiles(root, { 'b.txt/mine.txt': 'x\n' });
    const review = await reviewOf(host);
    await review.press('h', 'enter');
    expect(review.screen()).toMatch(/Mine: no file.*no lines to combine/s);
    await review.press('escape', 'm', 'enter', 't', 'enter');
    expect(review.screen()).toContain('/apply --take draft b.txt');
    await review.press('escape', 'm', 'enter');
    expect([review.isDone, host.pending()]).toEqual([true, []]);
    expect(readText(root, 'b.txt/mine.txt')).toBe('x\n');
  });
});

describe('the screen', () => {
  test('flagged files come first, with the command that made them', async () => {
    const host = await hostIn(makeFolder({ 'colors.css': numberedLines(90) }));
    await host.change({ 'a.txt': 'x\n', 'z/.husky/pre-push': 'make\n' });
    await host.change({ 'colors.css': '' }, { command: ': > colors.css' });
    const review = await reviewOf(host, { rows: 18, columns: 72 });
    await review.press('a');
    expect(review.screen()).toMatchInlineSnapshot(`
      "Review  3 files  +2 -90  2 flagged
      Checks have not run  r run them
      › [x] M colors.css         +0 -90   ! removes a lot
        [x] A z/.husky/pre-push  +1 -0    ! runs code once applied
        [x] A a.txt              +1 -0
      ── colors.css  1 of 3 ──────────────────────────────────────────────────
        ! This change removes a lot.
        Made by: : > colors.css
      ▌ [x] hunk 1 of 1
      ▌  1 - line 1
      ▌  2 - line 2
      ▌  3 - line 3
      ▌  4 - line 4
      ▌  5 - line 5
      ── ↓ 85 more ───────────────────────────────────────────────────────────
      Apply 3 files to your project? The change to z/.husky/pre-push runs code
      once applied. The change to colors.css removes a lot.
      Enter yes  Esc back"
    `);
  });

  test('an applied lockfile offers its install', async () => {
    const host = await hostIn(makeFolder());
    await host.change({ 'uv.lock': '1\n' });
    await (await reviewOf(host)).press('a', 'enter');
    expect(host.asked[0]?.question).toContain('Run `uv sync --inexact`');
  });

  test('the down key passes every line of every file', async () => {
    const { host } = await drafted();
    await host.change({ 'b.txt': numberedLines(40).replaceAll('line', 'new') });
    const review = await reviewOf(host, { rows: 12, columns: 60 });
    let seen = review.screen();
    for (let presses = 0; presses < 30; presses++) {
      await review.press('down');
      seen += `\n${review.screen()}`;
    }
    const added = [
      ...Object.values(DRAFTED),
      ...Array.from({ length: 40 }, (_, n) => `new ${n + 1}`),
    ];
    for (const line of added) expect(seen).toContain(`+ ${line}\n`);
  });

  test('it fits any window after any keys, and shows escapes as text', async () => {
    const { host } = await drafted({ 3: 'mine \x1b[2J' });
    const name = `${'猫'.repeat(40)}\x1b]0;x\x07\n.txt`;
    await host.change({ [name]: `${'é'.repeat(300)}\x1b[H\n` }, { command: 'printf \x1b[3J' });
    const key = fc.constantFrom(
      ...'up down left right pagedown end x X ? a d c t é'.split(' '),
      ' ',
    );
    const size = fc.record({
      rows: fc.integer({ min: 1, max: 40 }),
      columns: fc.integer({ min: 40, max: 120 }),
    });
    const modes = countCases('browsing', 'keys', 'confirming', 'commenting');
    const fits = fc.asyncProperty(size, fc.array(key), async ({ rows, columns }, keys) => {
      const review = await reviewOf(host, { rows, columns });
      await review.press(...keys);
      const drawn = review.controller.draw().lines;
      modes.reach(review.controller.state.mode.kind);
      expect(drawn.length).toBeGreaterThan(0);
      expect(drawn.length).toBeLessThanOrEqual(rows);
      expect(drawn.filter((line) => stringWidth(line) > columns || /\p{Cc}/u.test(line))).toEqual(
        [],
      );
    });
    await fc.assert(fits, { seed: 1, numRuns: 150 });
    modes.expectEachReached(1);
  });

  test('the end of a 50,000-line file is one key away', async () => {
    const host = await hostIn(makeFolder());
    await host.change({ 'big.txt': numberedLines(50_000) });
    const review = await reviewOf(host);
    await review.press('end');
    expect(review.screen()).toContain('50000 + line 50000');
    await review.press(' ');
    expect(review.screen()).toContain('── [ ] whole file: rejected');
  });

  test('a 5,000-file change lists a window of them', async () => {
    const host = await hostIn(makeFolder());
    await host.change({ 'f/0000.txt': 'x\n' });
    const entry = host.session.workspace.draft.entry('f/0000.txt');
    const paths = Array.from({ length: 5000 }, (_, n) => `f/${String(n).padStart(4, '0')}.txt`);
    await host.change(Object.fromEntries(paths.map((path) => [path, entry])));
    const review = await reviewOf(host);
    await review.press('>>', 'right');
    expect(review.screen()).toMatch(/5,000 files.*› \[x\] A f\/0041\.txt.*42 of 5000/s);
    expect(review.controller.draw().lines).toHaveLength(30);
  });
});
