import chalk from 'chalk';
import { expect, test } from 'vitest';
import { keyOf } from '../../../src/ui/terminal/terminal.ts';
import { hostIn } from '../../commands/slash/host.ts';
import { SUITE, SUITE_SETTINGS } from '../../support/checks.ts';
import { makeFolder, numberedLines, readText, writeFiles } from '../../support/folders.ts';
import { reviewOf } from './reviewer.ts';

chalk.level = 0;

const lines = (replaced: Record<number, string> = {}) => numberedLines(30, replaced);

/** Two hunks in a.txt, of which the second fails the suite unless `second` says otherwise. */
async function drafted(second = 'bad', settings = SUITE_SETTINGS) {
  const root = makeFolder({ 'a.txt': lines(), 'suite.cjs': SUITE });
  const host = await hostIn(root, settings);
  await host.change({ 'a.txt': lines({ 3: 'three', 20: second }) });
  const review = await reviewOf(host);
  return { root, host, review, row: () => review.screen().split('\n')[1] };
}

test('a pick makes the verdict stale, and r checks the picked bytes before any is written', async () => {
  const { root, review, row } = await drafted();
  expect(row()).toBe('Checks have not run  r run them');
  await review.press('r');
  expect(row()).toBe('✗ Checks failed: node suite.cjs (a.txt)  v view  f fix');

  await review.press('down', ' ');
  expect(row()).toContain('Checks are stale: failed, but on other bytes');
  await review.press('a');
  expect(review.screen()).toMatch(/The checks are stale\..*r check first/s);
  await review.press('r');
  expect(row()).toBe('✓ Checks passed: node suite.cjs');
  expect(readText(root, 'a.txt')).toBe(lines());

  // Each choice has its own verdict, which comes back with it.
  await review.press(' ');
  await expect.poll(row, { timeout: 20_000 }).toContain('✗ Checks failed');
  await review.press(' ');
  await expect.poll(row, { timeout: 20_000 }).toContain('✓ Checks passed');
  await review.press('a', 'enter');
  expect(readText(root, 'a.txt')).toBe(lines({ 3: 'three' }));
});

test('a save since the checks passed stops the apply once, and r checks the merge', async () => {
  const { root, review, row } = await drafted('twenty');
  await review.press('r');
  writeFiles(root, { 'a.txt': lines({ 11: 'bad' }) });
  await review.press('a', 'enter');
  expect(review.screen()).toMatch(/Checks are stale: passed.*Nothing was written/s);
  expect(readText(root, 'a.txt')).toBe(lines({ 11: 'bad' }));

  await review.press('r');
  expect(row()).toContain('Checks failed, as they do without the draft');
  await review.press('a', 'enter');
  expect(readText(root, 'a.txt')).toBe(lines({ 3: 'three', 11: 'bad', 20: 'twenty' }));
});

test('a save shows as stale with no key pressed', async () => {
  const { root, review, row } = await drafted('twenty');
  await review.press('r');
  writeFiles(root, { 'other.txt': 'new\n' });
  await expect.poll(row, { timeout: 20_000 }).toContain('but your files have changed since');
});

test('new failures can be read, need a second yes, and go to the model with f', async () => {
  const { root, review } = await drafted();
  await review.press('r', 'v');
  expect(review.screen()).toMatch(/new: a\.txt\s+\$ node suite\.cjs\nnot ok 1 - a\.txt/);
  await review.press('escape', 'a', 'enter');
  expect(review.screen()).toContain('This makes the checks fail. Apply anyway?');
  await review.press('escape', 'f', 'enter');
  expect(review.closing()?.next).toMatchObject({ kind: 'repair', verdict: { status: 'failed' } });
  expect(readText(root, 'a.txt')).toBe(lines());
});

test('the failures of a pick do not go to a model that sees the whole draft', async () => {
  const { review } = await drafted();
  await review.press(' ', 'r', 'f', 'enter');
  expect(review.screen()).toContain('The model sees the whole draft.');
  expect(review.isDone).toBe(false);
});

test('a check that outlasts its time is unverified, and applying stops one that runs', async () => {
  const endless = { checks: { commands: ['node -e "setInterval(() => {}, 1000)"'] } };
  const { root, review, row } = await drafted('twenty', endless);
  await review.controller.check(0.2).ended;
  expect(row()).toContain('? Checks are unverified');

  const run = review.controller.check(1000);
  await run.started;
  expect(row()).toContain('◦ Checking: node -e');
  await review.press('a');
  expect(review.screen()).toContain('The checks have not finished.');
  await review.press('enter');
  expect(await run.ended).toBe(false);
  expect(readText(root, 'a.txt')).toBe(lines({ 3: 'three', 20: 'twenty' }));
});

test('a word that begins with r goes back to the message whole', async () => {
  const { review } = await drafted();
  const checked = review.controller.press(keyOf('r'), 0);
  await review.controller.press(keyOf('e'), 100);
  await review.controller.press(keyOf('n'), 200);
  await checked;
  expect(review.stray).toBe('ren');
});
