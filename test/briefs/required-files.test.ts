import { expect, it } from 'vitest';
import { requiredFiles } from '../../src/briefs/named-files.ts';

it.each([
  'Create src/cli.js and test/cli.test.js.',
  'Add the command in `src/cli.js`, with tests in\n`test/cli.test.js`.',
  'Write `src/cli.js`. Test it in `test/cli.test.js`.',
  'Add src/cli.js, which prints the total. Cover it with test/cli.test.js.',
  'Add a CLI (src/cli.js) and its tests (test/cli.test.js).',
  'Add src/cli.js that prints the total, and a test in test/cli.test.js.',
  'In src/cli.js. Tests go in test/cli.test.js.',
  'Parse the flags.\nFiles: src/cli.js, test/cli.test.js',
  '## Files to create\n- **src/cli.js**: the command, like src/old.js\n- `test/cli.test.js`',
  'Create src/cli.js. Add tests for the delete command in test/cli.test.js.',
  'Create src/cli.js. test/cli.test.js must exist and pass.',
  'Rename old.js to src/cli.js. Delete old.test.js, and add test/cli.test.js.',
])('both files are required by %j', (text) => {
  expect(requiredFiles(text)).toEqual(['src/cli.js', 'test/cli.test.js']);
});

it('a name that is added to a file is no file to make', () => {
  expect(requiredFiles('Add report.xml to .gitignore.')).toEqual(['.gitignore']);
});

it('a data file is required only as the thing to make', () => {
  expect(requiredFiles('Create config/app.json. Write the rows to out/rows.csv.')).toEqual([
    'config/app.json',
  ]);
});

it.each([
  'Delete src/old.js.',
  'Remove the helper in src/old.js.',
  'Files to delete:\n- src/old.js',
  'Add a parser, e.g. in src/parser.js.',
  'Add a handler like the one in src/users.js.',
  'Add it in src/a.js or src/b.js.',
  'Add a test in test/a.test.js if needed.',
  'Do not create src/index.js.',
  "Don't add anything to src/index.js.",
  'ACME-4 will add src/db.js.',
  'Add a command that writes the client to gen/client.ts.',
  'The command should create hello.py.',
  'Add a flag. `tool hello.py` then prints its size.',
  'Add login with Passport.js, and add Chart.js.',
  'Add a link to example.com/docs/intro.md and to https://example.com/a.js.',
  'Add the route at /static/app.js. Keep settings in ~/.tool/init.js.',
  'Create migrations/<time>_users.sql, and add src/{a,b}.js and test/*.test.js.',
  'Create config.json if it is missing. Write stats.json after each run.',
  'Add a flag to look for settings in mytool.config.js.',
  'Add a retry to api/client.get.',
  'Add user.name to req.body, in version 1.2.',
  'Add a lookup in req.params/req.query.',
  'Add a flag:\n\n```sh\n# create demo.js\n```',
])('no file is required by %j', (text) => {
  expect(requiredFiles(text)).toEqual([]);
});
