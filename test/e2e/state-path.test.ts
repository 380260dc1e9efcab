/** A state folder whose path has a space, as on macOS, or is long. */

import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { identifyProcess } from '../../src/platform/process-identity.ts';
import { findWorkRoots, workFoldersIn } from '../../src/platform/work-folders.ts';
import { cliIn } from '../support/cli.ts';
import { makeFolder, makeRepo, readText, writeFiles } from '../support/folders.ts';
import { has, isWindows } from '../support/needs.ts';
import { RELEASES, unpackState } from '../support/release-state.ts';
import { eventually, UNTIL_KILLED } from '../support/sandbox.ts';

const hasMake = has('make', spawnSync('make', ['--version']).status === 0);
const hasPython = has('python', spawnSync('python3', ['-c', 'import venv']).status === 0);
const runner = process.platform === 'darwin' ? 'seatbelt' : 'host';

const withSpace = () => join(makeFolder(), 'Application Support', 'hamster');

function hamsterIn(root: string, state = withSpace()) {
  const cli = cliIn(root, { HAMSTER_HOME: state, HAMSTER_RUNNER: runner, HAMSTER_VIEW: 'clone' });
  async function sh(line: string) {
    const { code, stdout, output } = await cli.run(['exec', line]);
    expect(code, output).toBe(0);
    return stdout.trim();
  }
  async function killAfter(line: string) {
    const { child, output, finished } = cli.start([
      'exec',
      `${line}; echo written; ${UNTIL_KILLED}`,
    ]);
    await eventually(() => expect(output()).toMatch(/^written$/m));
    child.kill('SIGKILL');
    await finished;
  }
  const pending = async () => (await cli.json(['status'])).changes.map(({ path }) => path);
  return { ...cli, state, sh, killAfter, pending };
}

describe('a state folder with a space', () => {
  it("leaves a file URL's pathname usable, in the clone, TMPDIR and the home folder", async () => {
    const self = `import fs from 'node:fs'; fs.readFileSync(new URL(import.meta.url).pathname.replace(/^\\/(\\w:)/, '$1'));`;
    const { sh } = hamsterIn(makeRepo({ 'self.mjs': self }));
    await sh(
      'for to in "$TMPDIR" "$HOME"; do cp self.mjs "$to"; node "$to/self.mjs" || exit; done',
    );
    await sh('node self.mjs');
  });

  it.skipIf(isWindows)(
    "leaves a killed command's work to the original, when a copy is used",
    async () => {
      const [root, copy] = [makeRepo(), withSpace()];
      const original = hamsterIn(root);
      await original.sh('echo work > work.txt');
      await original.killAfter('echo late > late.txt');
      fs.cpSync(original.state, copy, { recursive: true, verbatimSymlinks: true });
      expect(await hamsterIn(root, copy).pending()).toEqual(['work.txt']);
      expect(await original.pending()).toEqual(['late.txt', 'work.txt']);
    },
  );

  it.runIf(hasMake && !isWindows)("keeps make's CURDIR one word", async () => {
    const root = makeRepo({ Makefile: 'out: in\n\tcp $(CURDIR)/in $(CURDIR)/out\n', in: 'x' });
    const { sh, run } = hamsterIn(root);
    await sh('make');
    await run(['apply']);
    expect(readText(root, 'out')).toBe('x');
  });

  it.runIf(hasPython && !isWindows)("activates the project's venv in the clone", async () => {
    const root = makeRepo({ '.gitignore': '.venv\n' });
    expect(spawnSync('python3', ['-m', 'venv', '--without-pip', join(root, '.venv')]).status).toBe(
      0,
    );
    const { sh } = hamsterIn(root);
    const said = await sh('. .venv/bin/activate; pwd; python -c "import sys; print(sys.prefix)"');
    const [clone, prefix] = said.split('\n');
    expect(prefix).toBe(`${clone}/.venv`);
  });

  it("keeps a killed command's writes through clean-up and a rename of the project", async () => {
    const root = makeRepo({ a: '1\n' });
    const { state, killAfter, run } = hamsterIn(root);
    await killAfter('echo 2 > b');
    writeFiles(state, { 'config.json': '{ "storage": { "maxMb": 0 } }' });
    const { kept } = JSON.parse((await run(['clean', '--json'], { cwd: makeFolder() })).stdout);
    expect(kept).toContainEqual(expect.objectContaining({ kind: 'clone', reason: 'uncollected' }));

    fs.renameSync(root, `${root}-renamed`);
    const { pending, sh } = hamsterIn(`${root}-renamed`, state);
    expect(await pending()).toEqual(['b']);
    expect(await sh('cat a b')).toBe('1\n2');
  });

  it('collects from a clone that lies in the state, and goes on in a plain one', async () => {
    const root = makeRepo({ '.gitignore': 'dist\n' });
    const before = hamsterIn(root, join(makeFolder(), 'state'));
    await before.killAfter('mkdir dist; echo built > dist/out; echo 2 > b');
    const state = `${before.state} moved`;
    await eventually(() => fs.renameSync(before.state, state));

    const { pending, sh } = hamsterIn(root, state);
    expect(await pending()).toEqual(['b']);
    expect(await sh('cat dist/out b')).toBe('built\n2');
    expect(await sh('node -p "process.cwd()"')).not.toContain(' ');
  });

  it.skipIf(isWindows).each(fs.readdirSync(RELEASES))('opens the state of %s', async (name) => {
    const { root, home } = unpackState(join(RELEASES, name));
    fs.renameSync(home, `${home} folder`);
    const { pending, sh } = hamsterIn(root, `${home} folder`);
    expect(await pending()).toEqual(['new.txt', 'old.txt']);
    expect(await sh('cat dist/out new.txt')).toBe('built\nnew');
    expect(await sh('echo "$PWD$TMPDIR$HOME"')).not.toContain(' ');
  });

  it('moves a TMPDIR that holds files only once no other Hamster is open', async () => {
    const { state, sh } = hamsterIn(makeFolder());
    await sh('true');
    const only = (folder) => join(folder, fs.readdirSync(folder)[0] ?? '');
    const project = only(join(state, 'projects'));
    const temp = join(only(join(project, 'drafts')), 'view', 'tmp');
    fs.unlinkSync(temp);
    writeFiles(temp, { note: 'kept' });
    writeFiles(project, { [`running/${identifyProcess()}`]: '' });
    expect(await sh('cat "$TMPDIR/note"; node -p "os.tmpdir()"')).toBe(`kept${temp}`);

    fs.rmSync(join(project, 'running'), { recursive: true });
    expect(await sh('cat "$TMPDIR/note"; node -p "os.tmpdir()"')).toMatch(/^kept\S+$/);
    expect(readText(temp, 'note')).toBe('kept');
  });

  it('counts the clone, and removes it and a TMPDIR whose draft is gone', async () => {
    const size = 3_000_000;
    const { state, sh, json } = hamsterIn(makeFolder({ big: Buffer.alloc(size, 'x') }));
    const [clone = '', temp = ''] = (
      await sh('node -p "process.cwd()"; node -p "os.tmpdir()"')
    ).split('\n');
    expect((await json(['clean'])).bytes).toBeGreaterThan(size);
    expect([clone, temp].filter(fs.existsSync)).toEqual([clone, temp]);

    const [project = ''] = fs.readdirSync(join(state, 'projects'));
    for (const name of ['drafts', 'current.json']) {
      fs.rmSync(join(state, 'projects', project, name), { recursive: true });
    }
    writeFiles(state, { 'config.json': '{ "storage": { "maxMb": 0 } }' });
    const { removed, problems } = await json(['clean']);
    expect(problems).toEqual([]);
    expect(removed.find(({ kind }) => kind === 'clone').bytes).toBeGreaterThan(size);
    expect(findWorkRoots(state).flatMap(workFoldersIn)).toEqual([]);
  });
});

// Windows has named pipes instead, which are not in a folder.
describe.skipIf(isWindows)('a state folder with a long path', () => {
  const long = () => join(makeFolder(), 'x'.repeat(100));

  it('leaves room for a socket in TMPDIR, which is private and outlives the command', async () => {
    const listen = `net.createServer().listen(os.tmpdir() + '/${'s'.repeat(46)}', function () {
      console.log(fs.readdirSync(os.tmpdir()).join()); this.close(); })`;
    const { sh } = hamsterIn(makeFolder(), long());
    expect(await sh(`node -e "${listen}"`)).toBe('s'.repeat(46));

    const temp = await sh('echo kept > "$TMPDIR/note"; echo "$TMPDIR"');
    expect(Buffer.byteLength(`${temp}/${'s'.repeat(46)}`)).toBeLessThan(104);
    expect(fs.realpathSync(temp)).toBe(temp);
    expect([temp, dirname(temp)].map((it) => fs.statSync(it).mode & 0o777)).toEqual([0o700, 0o700]);
    expect(await sh('cat "$TMPDIR/note"')).toBe('kept');
  });

  it.runIf(hasPython)("runs Python's multiprocessing", async () => {
    const script = `import multiprocessing\nif __name__ == '__main__':\n  print(multiprocessing.Manager().list([7])[0])\n`;
    const { sh } = hamsterIn(makeFolder({ 'shared.py': script }), long());
    expect(await sh('python3 shared.py')).toBe('7');
  });
});
