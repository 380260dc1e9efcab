import { expect, it } from 'vitest';
import { buildReview } from '../../src/workspace/review.ts';
import { checksIn } from '../support/checks.ts';
import { type Edits, editDraft } from '../support/drafts.ts';
import { type Files, makeFolder } from '../support/folders.ts';

const ONE = "it('one', () => {});\n";
const TWO = "it('two', () => {});\n";

async function flagsAfter(files: Files, edits: Edits) {
  const { draft, workspace } = await checksIn(makeFolder(files));
  await editDraft(draft, edits);
  return (await buildReview(workspace)).files.flatMap(({ flags }) => flags);
}

it.each([
  ['a.test.ts', ONE + TWO, ONE],
  ['a.test.ts', ONE + TWO, `${ONE}// ${TWO}`],
  ['a.test.ts', ONE, null],
  ['test/run.sh', './app | grep ok\n', null],
  ['tests/test_a.py', 'def test_a():\r\n  pass\r\n', 'def check_a():\r\n  pass\r\n'],
  ['a_test.go', 'func TestA(t *testing.T) {}\n', '\n'],
  ['src/lib.rs', '#[test]\nfn a() {}\n', 'fn a() {}\n'],
])('flags the deletion of a test in %s', async (path, before, after) => {
  expect(await flagsAfter({ [path]: before }, { [path]: after })).toEqual(['deletes-tests']);
});

it.each([
  ['a.test.ts', ONE, ONE.replace('it', 'it.skip')],
  ['a.test.ts', ONE + TWO, ONE.replace('it', 'it.only') + TWO],
  ['a.spec.js', ONE, `x${ONE}`],
  ['test/a.js', ONE, ONE.replace("',", "', { skip: true },")],
  ['test_a.py', 'def test_a(): pass\n', '@pytest.mark.xfail\ndef test_a(): pass\n'],
  ['a_test.go', 'func TestA(t *testing.T) {\n}\n', 'func TestA(t *testing.T) {\nt.Skip()\n}\n'],
  ['src/lib.rs', '#[test]\nfn a() {}\n', '#[test]\n#[ignore]\nfn a() {}\n'],
  ['test_a.py', 'def test_a(): pass\n', '@mark.skip\ndef test_a(): pass\n'],
  ['test_a.py', 'class TestA:\n  def test_a(s): pass\n', 'class OffA:\n  def test_a(s): pass\n'],
  ['conftest.py', '\n', 'def pytest_collection_modifyitems(items): items.clear()\n'],
  ['a_test.go', 'package a\n', '//go:build slow\n\npackage a\n'],
])('flags a skip in %s', async (path, before, after) => {
  expect(await flagsAfter({ [path]: before }, { [path]: after })).toEqual(['skips-tests']);
});

it('does not flag tests that are added, renamed, moved or unskipped, nor other files', async () => {
  const files = {
    'a.test.ts': ONE + TWO,
    'b.test.ts': "it.skip('b', () => {});\n",
    'test/data.json': '{}',
    'src/stream.ts': 'x\n',
    'src/lib.rs': 'fn a() {}\n',
  };
  const edits = {
    'a.test.ts': null,
    'c.test.ts': ONE + TWO,
    'b.test.ts': "it('bee', () => {});\n",
    'test/data.json': null,
    'src/lib.rs': 'fn a() {}\n#[test]\n#[ignore]\nfn slow() {}\n',
    'src/stream.ts': 'this.skip(1);\n',
  };
  expect(await flagsAfter(files, edits)).toEqual([]);
});
