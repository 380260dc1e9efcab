import { spawnSync } from 'node:child_process';
import { expect, it, onTestFinished } from 'vitest';
import { patch, read, search, shell, together } from '../support/agent.ts';
import { cliIn, jsonLines, modelEnv } from '../support/cli.ts';
import { makeFolder, makeRepo, readText, saveByRename, snapshot } from '../support/folders.ts';
import { startScriptedModel } from '../support/scripted-model.ts';

/** There is no Git for Windows under Wine, so there the project is a plain folder. */
const hasGit = spawnSync('git', ['--version']).status === 0;

const CART = `const TAX = 0.2;

function subtotal(items) {
  return items.reduce((sum, item) => sum + item.price, 0);
}

function label(items) {
  return items.length + ' items';
}

module.exports = { TAX, subtotal, label };
`;

const TEST = `const assert = require('node:assert');
const { subtotal } = require('./cart.js');

require('node:test')('counts quantities', () => {
  assert.equal(subtotal([{ price: 3, quantity: 2 }]), 6);
});
`;

it('finds, fixes, tests and applies a bug, while the user edits another line of the file', async () => {
  const root = (hasGit ? makeRepo : makeFolder)({ 'cart.js': CART, 'cart.test.js': TEST });
  const mine = CART.replace("' items'", "' things'");
  const told = (request: any) => request.messages.at(-1).content;
  let atTheEnd: Record<string, string> = {};

  const model = await startScriptedModel(
    [
      shell('node --test'),
      (request) =>
        /counts quantities[\s\S]*\[exit 1]/.test(told(request))
          ? together(search('subtotal('), read('cart.js'))
          : 'No failure.',
      '## Plan\n1. Multiply by the quantity\n2. Run the tests',
      patch('cart.js', 'sum + item.price', 'sum + item.price * item.quantity'),
      () => {
        saveByRename(root, 'cart.js', mine);
        atTheEnd = snapshot(root);
        return shell('node --test');
      },
      (request) =>
        told(request).includes('[exit 0]') ? 'Fixed; the test passes.' : 'It still fails.',
    ],
    { key: 'sk-or-test', models: ['test/model'] },
  );
  onTestFinished(() => model.close());
  const cli = cliIn(root, modelEnv(model));

  const run = await cli.run(['run', 'Fix the failing test', '--yes', '--json']);
  const events = jsonLines(run.stdout);
  expect([run.code, model.rejections]).toEqual([0, []]);
  expect(events).toContainEqual({
    type: 'plan',
    steps: ['Multiply by the quantity', 'Run the tests'],
  });
  expect(events).toContainEqual(
    expect.objectContaining({
      type: 'turn_end',
      reason: 'done',
      answer: 'Fixed; the test passes.',
    }),
  );
  expect(snapshot(root)).toEqual(atTheEnd);

  expect((await cli.json(['status'])).changes).toMatchObject([
    { path: 'cart.js', kind: 'modified' },
  ]);
  expect((await cli.run(['diff'])).stdout).toContain(
    '+  return items.reduce((sum, item) => sum + item.price * item.quantity, 0);',
  );
  expect((await cli.run(['apply'])).stdout).toContain('M cart.js  (merged with your edits)');
  expect(readText(root, 'cart.js')).toBe(mine.replace('item.price', 'item.price * item.quantity'));
  expect(spawnSync(process.execPath, ['cart.test.js'], { cwd: root }).status).toBe(0);

  expect((await cli.run(['undo'])).code).toBe(0);
  expect(snapshot(root)).toEqual(atTheEnd);
});
