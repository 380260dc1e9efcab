import { spawnSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { launcher } from '../support/cli.ts';
import { makeFolder, makeRepo, readText, writeFiles } from '../support/folders.ts';
import { hasBubblewrap } from '../support/sandbox.ts';

/** Runs `script`, with Node and the launcher as its first arguments, and the state on a disk of that size. */
function onSmallDisk({ project, disk, megabytes }, script: string, ...args: string[]) {
  const smallDisk = ['--dev-bind', '/', '/', '--size', `${megabytes * 1024 ** 2}`, '--tmpfs', disk];
  const command = ['sh', '-c', script, 'sh', process.execPath, launcher(), ...args];
  return spawnSync('bwrap', [...smallDisk, ...command], {
    cwd: project,
    env: { ...process.env, HAMSTER_HOME: disk, HAMSTER_RUNNER: 'host', NO_COLOR: '1' },
    encoding: 'utf8',
  }).stdout;
}

const SCRIPT = `
node=$1 launcher=$2
hamster() { "$node" "$launcher" "$@" 2>&1; echo "exit $?"; echo ====; }
hamster exec 'echo earlier >> a'
hamster exec 'echo later >> b; cat /dev/zero > endless'
hamster status
hamster apply
hamster clean
find "$HAMSTER_HOME" -name endless -delete
hamster apply`;

it.skipIf(!hasBubblewrap())(
  'shows the draft, names what filled the disk, and loses nothing once that is gone',
  () => {
    const [project, disk] = [makeFolder({ a: '', b: '' }), makeFolder()];
    const stdout = onSmallDisk({ project, disk, megabytes: 8 }, SCRIPT);

    const [, filling, status, refused, clean, applied] = stdout.split('====\n');
    for (const output of [filling, status, refused]) {
      expect(output).toContain(`The disk is full, so what a command wrote is not in draft`);
      expect(output).toMatch(new RegExp(`MB  ${disk}/.*/endless\n`));
    }
    expect(status).toMatch(/1 pending change.*exit 0/s);
    expect(refused).toContain('exit 1');
    expect(clean).toMatch(/Its disk has only .* free.*\(clone\)\nexit 0/s);
    expect(applied).toContain('Applied 2 changes');
    expect([readText(project, 'a'), readText(project, 'b')]).toEqual(['earlier\n', 'later\n']);
  },
);

it.skipIf(!hasBubblewrap()).each([
  ['one file', 'cat /dev/zero > endless', 'endless'],
  ['its /tmp', 'cat /dev/zero > "$TMPDIR/endless"', 'endless'],
  ['many files', 'for i in $(seq 999); do head -c 1000000 /dev/zero > part$i; done', 'part'],
])('stops a command that writes %s without end, and frees the space', (_, line, name) => {
  const [project, disk] = [makeFolder({ a: '', b: '' }), makeFolder()];
  const script = `
    node=$1 launcher=$2
    hamster() { "$node" "$launcher" "$@" 2>&1; echo "exit $?"; echo ====; }
    hamster exec 'echo earlier >> a'
    hamster exec "echo later >> b; $3"
    df --output=pcent "$HAMSTER_HOME" | tail -1; echo ====
    hamster apply`;
  const stdout = onSmallDisk({ project, disk, megabytes: 400 }, script, line);

  const [, stopped, used, applied] = stdout.split('====\n');
  expect(stopped).toMatch(new RegExp(`Stopped before the disk was full.*${name}.*minFreeMb`));
  expect(stopped).not.toContain('exit 0');
  expect(Number.parseInt(used, 10)).toBeLessThan(15);
  expect(applied).toContain('Applied 1 change');
  expect([readText(project, 'a'), readText(project, 'b')]).toEqual(['earlier\n', '']);
});

it.skipIf(!hasBubblewrap())('says once that a disk has no path without a space, and runs', () => {
  const [project, disk] = [makeFolder(), `${makeFolder({ 'my disk/a': '' })}/my disk`];
  const script = '"$@" exec pwd 2>&1; "$@" exec pwd 2>&1';
  const stdout = onSmallDisk({ project, disk, megabytes: 400 }, script);

  expect(stdout.match(/at a path with a space.*HAMSTER_HOME/g)).toHaveLength(1);
  expect(stdout.split('\n').filter((line) => line.startsWith(disk))).toHaveLength(2);
});

it.skipIf(!hasBubblewrap())('watches a TMPDIR that lies outside the state folder', () => {
  const [project, disk] = [makeFolder(), makeFolder()];
  const script = `
    HAMSTER_HOME="$HAMSTER_HOME/a state" "$@" exec 'echo "$TMPDIR"; cat /dev/zero > "$TMPDIR/endless"' 2>&1
    df --output=pcent "$HAMSTER_HOME" | tail -1`;
  const stdout = onSmallDisk({ project, disk, megabytes: 400 }, script);

  expect(stdout).toContain(`${disk}/.hamster-`);
  expect(stdout).toMatch(/Stopped before the disk was full.*endless/);
  expect(Number.parseInt(stdout.trim().split('\n').at(-1) ?? '', 10)).toBeLessThan(15);
});

it.skipIf(!hasBubblewrap())(
  'shows the project’s own ignored file again after one that grew without end',
  () => {
    const [project, disk] = [makeRepo({ '.gitignore': 'data/\n' }), makeFolder()];
    writeFiles(project, { 'data/db': 'mine\n' });
    const script = `
    "$@" exec 'echo r > data/report; cat /dev/zero >> data/db'
    "$@" exec 'cat data/db'
    "$@" apply data`;
    const stdout = onSmallDisk({ project, disk, megabytes: 400 }, script);

    expect(stdout).toContain('mine\n');
    expect([readText(project, 'data/db'), readText(project, 'data/report')]).toEqual([
      'mine\n',
      'r\n',
    ]);
  },
);
