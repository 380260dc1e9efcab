import fs from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { LIMITS } from '../../src/environments/inputs.ts';
import { isLockfile } from '../../src/environments/staleness.ts';
import { Database } from '../../src/environments/store/database.ts';
import { git, makeFolder, makeRepo, snapshot } from '../support/folders.ts';
import { ADDING, built, commit, openTeam, sourceWith } from './support.ts';

describe('a build', () => {
  it('goes from pending to active, runs installs before builds, and leaves the source alone', async () => {
    const { api, create } = await openTeam();
    const [first, second] = [sourceWith(), makeRepo()];
    const before = snapshot(first);
    const { cursor } = await api.readChanges();
    const {
      status,
      log,
      snapshot: made,
    } = await create([
      { source: first, name: 'a', install: 'echo did-1', build: 'echo did-3; ls ../b/made' },
      { source: second, name: 'b', install: 'echo did-2 | tee made', test: 'exit 1' },
    ]);

    expect(status).toBe('active');
    expect(log.match(/^did-\d/gm)).toEqual(['did-1', 'did-2', 'did-3']);
    expect(made?.commits.a).toBe(git(first, 'rev-parse', 'HEAD').trim());
    const { items } = await api.readChanges({ after: cursor });
    expect(items.map((change) => change.status)).toEqual(['pending', 'in_progress', 'active']);
    expect(snapshot(first)).toEqual(before);
  });

  it('needs action, with the cause, for a bad repo or branch, a failure or a time-out', async () => {
    const { api, create, begin, listed, open, context } = await openTeam();
    const source = sourceWith();
    const bad = await create({ source: makeFolder() });
    expect(bad).toMatchObject({ status: 'needs_action', snapshot: null });
    expect(bad.problem).toContain('does not appear to be a git repository');
    await expect(begin()).rejects.toMatchObject({ kind: 'conflict' });
    expect((await create({ source, branch: 'main~0' }, '', 'b')).problem).toContain('no branch');
    const failed = await create({ source, build: 'echo broken >&2; exit 3' }, '', 'c');
    expect(failed.log).toMatch(/^broken\n\nThe build command of \S+ exited with 3/m);

    const environments = { ...context.settings.environments, buildTimeout: 0.5 };
    const hasty = await open({ settings: { ...context.settings, environments } });
    await hasty.createEnvironment({ name: 'd', repos: [{ source, install: 'sleep 600' }] });
    expect((await built(api, 'd')).problem).toContain('timed out after 0.5 seconds');
    await expect.poll(() => [...listed('snapshots'), ...listed('sandboxes')]).toEqual([]);

    await api.editEnvironment('app', { repos: [{ source }] });
    expect(await built(api)).toMatchObject({ status: 'active', problem: null });
  });

  it('gives way to a newer one', async () => {
    const { api, listed } = await openTeam();
    const source = sourceWith();
    await api.createEnvironment({ name: 'app', repos: [{ source, install: 'sleep 600' }] });
    await api.editEnvironment('app', { repos: [{ source }] });
    expect(await built(api)).toMatchObject({ status: 'active', build: 2, stale: false });
    await expect.poll(() => listed('snapshots').length).toBe(1);
    const first = JSON.stringify(await api.readLog('app', { build: 1 }));
    expect(first).toContain('A newer build');
  });

  it('keeps the start and the end of an endless log', async () => {
    const { create } = await openTeam();
    const noise = `console.log('x'.repeat(${LIMITS.textBytes * 1.5}) + '\\nthe ' + 'cause')`;
    const { log } = await create({ source: makeRepo(), install: `node -e "${noise}"; exit 1` });
    expect(log.length).toBeLessThan(LIMITS.textBytes * 1.1);
    expect(log.slice(-200)).toContain('the cause');
  });

  it('keeps no git setting or hook that its commands wrote', async () => {
    const { create, home } = await openTeam();
    const install = 'git config filter.x.clean "echo planted-filter" && mkdir .git/hooks';
    const { snapshot: made } = await create({ source: makeRepo(), name: 'r', install });
    const dotGit = join(home, 'environments/snapshots', made?.id ?? '', 'tree/r/.git');
    expect(fs.readFileSync(join(dotGit, 'config'), 'utf8')).not.toContain('planted');
    expect(fs.readdirSync(dotGit)).not.toContain('hooks');
  });
});

describe('a snapshot', () => {
  it('is rebuilt for a changed lockfile, and outlives a failing reset', async () => {
    const { api, create, deliver, listed } = await openTeam();
    const source = sourceWith({ 'package-lock.json': '1', '.gitignore': 'installed' });
    const repo = { source, install: 'cp package-lock.json installed', test: 'grep 2 installed' };
    const first = await create({ ...repo, name: 'r' });
    commit(source, { 'notes.md': 'No dependency changes.' });
    expect((await api.refreshEnvironment('app')).stale).toBe(false);

    commit(source, { 'package-lock.json': '2' });
    const shipped = await deliver();
    expect(shipped.notices).toContain('stale: package-lock.json changed in r');
    expect(shipped.status).toBe('shipped');
    const second = await api.getEnvironment('app');
    expect(second).toMatchObject({ status: 'active', stale: false });
    expect(second.snapshot?.id).not.toBe(first.snapshot?.id);

    const repos = [{ ...repo, name: 'r', install: 'exit 7' }];
    await api.editEnvironment('app', { repos, rebuild: false });
    expect((await api.resetEnvironment('app')).status).toBe('pending');
    const failed = await built(api);
    expect(failed).toMatchObject({ status: 'needs_action', snapshot: second.snapshot });
    expect(failed.log).toContain('The install command of r exited with 7');
    const despite = await deliver();
    expect(despite.status).toBe('shipped');
    expect(despite.notices).toContain('Using the last good snapshot');
    expect(listed('snapshots')).toEqual([second.snapshot?.id]);
  });

  it('is stale after a change of a command or a variable, and after no other', async () => {
    const { api, create } = await openTeam();
    const source = makeRepo();
    await create({ source, name: 'r' }, 'A=1');
    const reasonsAfter = async (edit: object) =>
      (await api.editEnvironment('APP', { ...edit, rebuild: false })).environment.staleReasons;
    expect(await reasonsAfter({ name: 'App', variables: 'A="1"' })).toEqual([]);
    expect(await reasonsAfter({ repos: [{ source, name: 'r', run: 'x' }] })).toEqual([
      'the run command of r changed',
    ]);
    expect(await reasonsAfter({ repos: [{ source, name: 'r', run: ' ' }] })).toEqual([]);
    expect(await reasonsAfter({ variables: 'A=2' })).toEqual(['the variables changed']);
  });

  it('knows the lockfiles of the usual tools', () => {
    const locks = `pnpm-lock.yaml a/yarn.lock bun.lockb uv.lock Cargo.lock go.sum requirements-dev.txt
      requirements/base.txt packages.lock.json gradle.lockfile pom.xml .terraform.lock.hcl`;
    expect(locks.split(/\s+/).filter((path) => !isLockfile(path))).toEqual([]);
    expect(['src/lock.ts', 'clock.json', 'README.txt'].filter(isLockfile)).toEqual([]);
  });
});

describe('the store', () => {
  it('refuses bad input and changes nothing', async () => {
    const { api, create } = await openTeam();
    const source = makeRepo();
    await create({ source });
    const before = await api.listEnvironments();
    const refused: [object, string][] = [
      [{ name: 'APP' }, 'already an environment'],
      [{ name: 'a\nb' }, 'control character'],
      [{ name: 'x'.repeat(65) }, 'limit of 64'],
      [{ repos: [] }, 'at least one'],
      [{ repos: [{ source: '--upload-pack=x' }] }, 'a path or a git URL'],
      [{ repos: [{ source: 'ext::sh -c x' }] }, 'a path or a git URL'],
      [{ repos: [{ source: 'https://me:hunter2@git.invalid/a' }] }, 'holds a login'],
      [{ repos: [{ source: 'relative' }] }, 'does not say where'],
      [{ repos: [{ source, name: '../up' }] }, 'the folder name of repo 1'],
      [{ repos: [{ source }, { source: '/other', name: basename(source) }] }, 'are named'],
      [{ repos: [{ source }, { source, name: 'next', branch: 'next' }] }, 'Two repos come from'],
      [{ variables: `A=${'x'.repeat(LIMITS.pasteBytes)}` }, 'over the limit of 512 KB'],
    ];
    for (const [input, cause] of refused) {
      const creating = api.createEnvironment({ name: 'new', repos: [{ source }], ...input });
      await expect(creating).rejects.toThrow(cause);
    }
    await expect(api.resetEnvironment('other')).rejects.toMatchObject({ kind: 'not-found' });
    expect(await api.listEnvironments()).toEqual(before);
  });

  it('keeps a name as text', async () => {
    const { api, create, deliver } = await openTeam(ADDING);
    const name = `../'; DROP TABLE environments; -- <b>$(x)`;
    await create({ source: sourceWith() }, '', name);
    expect(await deliver({ environment: name })).toMatchObject({ status: 'shipped' });
    expect(await api.listDeliveries({ environment: name })).toMatchObject([{ environment: name }]);
  });

  it('migrates all or nothing, and leaves a newer or damaged file alone', () => {
    const home = makeFolder();
    const database = new Database({ config: home, state: home });
    const first = 'CREATE TABLE a (x)';
    database.migrate('part', [first]);
    expect(() => database.migrate('part', [first, 'CREATE TABLE b (x)', 'WRONG'])).toThrow();
    database.migrate('part', [first, 'CREATE TABLE b (x)']);
    expect(() => database.migrate('part', [first])).toThrow('newer Hamster');
    database.close();

    const damaged = makeFolder({ 'environments/hamster.db': 'not a database, by any means' });
    expect(() => new Database({ config: damaged, state: damaged })).toThrow('cannot be opened');
    expect(fs.readFileSync(join(damaged, 'environments/hamster.db'), 'utf8')).toContain('not a');
  });
});
