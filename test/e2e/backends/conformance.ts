import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { commit, filesHolding, sourceWith } from '../../environments/support.ts';
import { write } from '../../support/agent.ts';
import { launcher } from '../../support/cli.ts';
import { testDocker } from '../../support/docker.ts';
import { git, makeFolder, makeRepo } from '../../support/folders.ts';
import {
  KEY,
  newId,
  openBackend,
  PATIENTLY,
  REF,
  running,
  type Subject,
  sleeper,
  VALUE,
} from './support.ts';

const SERVER = `node -e "require('http').createServer((_, r) => r.end('up')).listen(4567)"`;
const CLIENT = `node -e "require('http').get('http://127.0.0.1:4567', () => process.exit())"`;

/** What every backend promises. */
export function conforms(name: string, subject: Subject) {
  it('builds two repos, and ships into both from their latest commits', async () => {
    const { backend, build, begin, remainsOf, events, log, model, home } = await openBackend(
      subject,
      {
        'T-1': [
          running('cat api/built; echo "has $API_TOKEN"; rm web/old.txt; cat /proc/*/environ'),
          { calls: [{ name: 'search_codebase', args: { query: 'came later' } }] },
          write('api/new.txt', 'new\n'),
        ],
      },
    );
    const api = sourceWith({ '.gitignore': 'built\n' }, [{ body: `Never print ${VALUE}.` }]);
    git(api, 'tag', '--annotate', '--message=First', 'v1.2.3');
    const web = makeRepo({ 'old.txt': 'old\n', 'kept.txt': 'kept\n' });
    const install =
      'echo "built $(git describe) with $(printf %s "$API_TOKEN" | wc -c)" | tee built';
    const test = `test -f built && test -f later.txt && ${CLIENT}`;
    const built = await build([
      { name: 'api', source: api, install, test, run: SERVER },
      { name: 'web', source: web },
    ]);
    expect(log.join('')).toContain(`built v1.2.3 with ${VALUE.length}\n`);
    expect(await remainsOf(built.snapshot.id)).toEqual([]);

    git(api, 'config', '--global', 'user.name', 'Owner');
    git(api, 'config', '--global', 'user.email', 'owner@example.com');
    const latest = commit(api, { 'later.txt': 'came later\n' });
    const { id, repos, report } = await begin(built);
    expect(await report).toMatchObject({ outcome: 'shipped', validation: { status: 'passed' } });
    expect(events.at(-1)).toMatchObject({ type: 'report', report: { outcome: 'shipped' } });
    const changes = repos.map((repo) =>
      git(repo.mirror, 'diff', '--name-status', repo.commit, REF),
    );
    expect(changes).toEqual(['A\tnew.txt\n', 'D\told.txt\n']);
    expect(git(repos[0].mirror, 'rev-parse', `${REF}^`).trim()).toBe(latest);
    expect(git(repos[1].mirror, 'log', '-1', '--format=%ae', REF)).toBe('owner@example.com\n');

    const told = JSON.stringify(model.requests);
    for (const part of ['built v1.2.3', 'has [masked API_TOKEN]', 'api/later.txt', 'PATH=']) {
      expect(told).toContain(part);
    }
    for (const secret of [VALUE, KEY]) expect(told).not.toContain(secret);
    expect(filesHolding(home, KEY)).toEqual([]);
    expect(await remainsOf(id)).toEqual([]);

    await backend.endSandbox(id);
    await backend.removeSnapshot(built.snapshot);
    await backend.removeSnapshot(built.snapshot);
    await expect((await begin(built)).report).rejects.toThrow(built.snapshot.id);
  });

  it('says which command of a build failed, and ends a build that is cancelled', async () => {
    const { backend, build, remainsOf, log } = await openBackend(subject);
    const [id, source] = [newId(), sourceWith()];
    const failing = build([{ name: 'app', source, install: 'echo broken >&2; exit 7' }], { id });
    await expect(failing).rejects.toThrow('The install command of app exited with 7.');
    expect(log.join('')).toContain('\nbroken\n');
    expect(await remainsOf(id)).toEqual([]);
    await backend.removeSnapshot({ id });

    const [sleep, cancel] = [sleeper(), new AbortController()];
    const stuck = build([{ name: 'app', source, build: sleep.command }], {
      id,
      signal: cancel.signal,
    });
    await sleep.started();
    cancel.abort(new Error('Reset'));
    await expect(stuck).rejects.toThrow('Reset');
    await sleep.ended();
    expect(await remainsOf(id)).toEqual([]);
  });

  it('keeps all work when it is cancelled, and stops at the cost limit', async () => {
    const [sleep, cancel] = [sleeper(), new AbortController()];
    const { build, begin, remainsOf, model } = await openBackend(subject, {
      'T-1': [write('one.txt', 'one\n')],
      'T-2': [running(`echo half >two.txt; echo "$API_TOKEN" >leak.txt; ${sleep.command}`)],
    });
    const built = await build([{ name: 'app', source: sourceWith({}, [{}, { after: [1] }]) }]);
    const { id, repos, report } = await begin(built, { signal: cancel.signal });
    await sleep.started();
    cancel.abort();
    expect(await report).toMatchObject({ outcome: 'interrupted', done: [{ id: 'T-1' }] });
    expect(git(repos[0].mirror, 'show', `${REF}:one.txt`)).toBe('one\n');
    const kept = `unlanded/${id}/T-2`;
    expect(git(repos[0].mirror, 'diff', '--name-only', REF, kept)).toBe('leak.txt\ntwo.txt\n');
    expect(git(repos[0].mirror, 'show', `${kept}:leak.txt`)).toBe('[masked API_TOKEN]\n');
    await sleep.ended();
    expect(await remainsOf(id)).toEqual([]);

    model.requests.length = 0;
    const { blocked } = await (await begin(built, { options: { maxCost: 0.001 } })).report;
    expect(blocked[0].reason).toContain('cost limit');
    expect(model.requests).toHaveLength(1);
  });

  it('leaves nothing running when Hamster is killed', async () => {
    const sleep = sleeper();
    const { given, home, remainsOf } = await openBackend(subject, {
      'T-1': [running(sleep.command)],
    });
    fs.writeFileSync(join(home, 'config.json'), JSON.stringify(given));
    const start = (...args: string[]) => {
      const env = { ...process.env, HAMSTER_HOME: home };
      const child = spawn(process.execPath, [launcher(), ...args], { env, cwd: makeFolder() });
      onTestFinished(() => void child.kill('SIGKILL'));
      return child;
    };
    const hamster = async (...args: string[]) => {
      const child = start(...args);
      const [stdout, stderr] = [child.stdout.toArray(), child.stderr.toArray()];
      expect((await once(child, 'close'))[0], (await stderr).join('')).toBe(0);
      return (await stdout).join('');
    };
    const image = name === 'embedded' ? [] : ['--image', testDocker.image];
    await hamster('env', 'create', 'app', '--repo', sourceWith(), '--backend', name, ...image);

    const delivering = start('deliver', 'demo', '--env', 'app');
    await sleep.started();
    delivering.kill('SIGKILL');
    await sleep.ended();

    const [{ id, status }] = JSON.parse(await hamster('deliveries', 'list', '--json'));
    expect(status).toBe('failed');
    await vi.waitFor(async () => expect(await remainsOf(id)).toEqual([]), PATIENTLY);
  });
}
