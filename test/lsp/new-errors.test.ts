import { describe, expect, it } from 'vitest';
import { codeErrorsIn, newErrors } from '../../src/lsp/compare.ts';
import { findImporters, outlineOf } from '../../src/lsp/importers.ts';

/** Each line that starts with `!` has the same error, and each that starts with `?` a hint. */
function check(path: string, text: string) {
  const found = text.split(/\r?\n/).flatMap((words, line) => {
    const severity = { '!': 1, '?': 4 }[words.trim()[0] ?? ''];
    const message = `clashes with line ${line + 9}`;
    return severity ? { range: { start: { line, character: 0 } }, message, severity } : [];
  });
  return codeErrorsIn(path, text, found);
}

describe('new errors', () => {
  it.each([
    ['moved', '!a\nb', 'x\ny\n!a\nb', []],
    ['indented, with other line ends', '!a\nb', '  !a\r\n  b', []],
    ['on a line that was reworded', '!a', '!a # note', []],
    ['only a hint', 'a', 'a\n?b', []],
    ['a second copy above the old one', 'x\n!a\ny', '!a\nq\nx\n!a\ny', [1]],
    ['a second copy below the old one', 'x\n!a\ny', 'x\n!a\ny\nq\n!a', [5]],
    ['the same message on another line', '!a', '!b\n!a', [1]],
  ])('%s', (_, before, after, lines) => {
    const found = newErrors(check('a', before), check('a', after));
    expect(found.map(({ line }) => line)).toEqual(lines);
  });

  it('leave out one that moved to another file with its line', () => {
    const found = newErrors(check('a', '!old'), check('b', '!new\n!old'));
    expect(found.map(({ line }) => line)).toEqual([1]);
  });
});

describe('importers', () => {
  function importersOf(path: string, files: Record<string, string>, hasFolderModules = false) {
    const outlines = new Map(Object.entries(files).map(([at, text]) => [at, outlineOf(text)]));
    const change = { path, before: 'def total(a):', after: 'def total(a, b):' };
    return findImporters([change], { outlines, hasFolderModules, read: (at) => files[at] ?? '' });
  }

  it.each([
    'from shop.prices import x',
    'from . import (\r\n    cart,\r\n    prices,\r\n)',
    'def late():\n    import shop.prices',
    "import {\n  x,\n} from './prices.js';",
    "export * from './prices';",
    "const x = require('./prices');",
    "const x = await import('./prices.js');",
    'use crate::prices::x;',
    'from shop import cart, \\\r\n    prices',
    "import { total } from '@money';",
  ])('include %j', (text) => {
    expect(importersOf('shop/prices.x', { user: text, other: '# prices' })).toEqual(['user']);
  });

  it('start with the users of what changed, also by way of an index', () => {
    const files = {
      'idle.py': 'import shop.prices',
      'shop/__init__.py': 'from .prices import *',
      'far.py': 'import shop\nshop.total(1)',
      'unconcerned.py': 'import shop',
    };
    expect(importersOf('shop/prices.py', files)).toEqual(['far.py', 'idle.py', 'shop/__init__.py']);
  });

  it("include a Go package's other files", () => {
    const files = { 'prices/b.go': '', 'main.go': 'import (\n\t"x/prices"\n)', 'z/z.go': '' };
    expect(importersOf('prices/a.go', files, true)).toEqual(['prices/b.go', 'main.go']);
  });
});
