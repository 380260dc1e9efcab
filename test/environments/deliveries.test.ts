import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import type { Delivery } from '../../src/environments/api.ts';
import { describePullRequests } from '../../src/operations/reports/environments.ts';
import { BRANCH, latch, planFiles, turnOf } from '../ship/support.ts';
import { read, shell, write } from '../support/agent.ts';
import { git, makeFolder, makeRepo, snapshot } from '../support/folders.ts';
import { hasOverlay } from '../support/sandbox.ts';
import { ADDING, built, commit, ended, JAILED, openTeam, sourceWith } from './support.ts';

const changedBy = ({ branches }: Pick<Delivery, 'branches'>) =>
  branches.map(({ mirror, base, name }) => git(mirror, 'diff', '--name-only', base, name).trim());

/** T-1 lands at once, and T-2 waits for the latch. */
async function halfway(more = {}) {
  const gate = latch();
  const team = await openTeam({ ...ADDING, 'T-2': [gate.before(write('two.txt', 'two\n'))] }, more);
  await team.create({ source: sourceWith({}, [{}, { after: [1] }]) });
  const delivery = await team.begin();
  const isAsked = () => team.model.requests.some((request) => turnOf(request).name === 'T-2');
  await expect.poll(isAsked, { timeout: 60_000 }).toBe(true);
  return { ...team, delivery, gate };
}

describe('a delivery', () => {
  it('begins at the latest commit, and gives a branch to fetch, diff and push', async () => {
    const { api, create, deliver, listed } = await openTeam();
    const source = makeRepo({ 'gone.txt': '', 'tracked.txt': 'as committed' });
    const install = 'echo x >output; echo changed >tracked.txt';
    const test = 'test -f output -a -f new.txt -a ! -f gone.txt && grep committed tracked.txt';
    await create({ source, install, test });
    fs.rmSync(join(source, 'gone.txt'));
    const latest = commit(source, { ...planFiles([{}]), 'new.txt': '' });
    expect(await api.listBriefs('app')).toMatchObject([{ slug: 'demo', obstacle: null }]);

    const before = snapshot(source);
    const delivery = await deliver({ brief: 'the Demo', by: 'me' });
    expect(delivery, delivery.notices).toMatchObject({ status: 'shipped', by: 'me' });
    expect(delivery.branches).toMatchObject([{ name: BRANCH, base: latest }]);
    expect(changedBy(delivery)).toEqual(['one.txt']);
    expect(delivery.events.at(-1)).toMatchObject({ type: 'status', status: 'shipped' });
    expect((await api.diffDelivery(delivery.id))[0]?.patch).toContain('+one');
    expect(snapshot(source)).toEqual(before);
    expect(listed('sandboxes')).toEqual([]);

    const pushed = await api.pushDelivery(delivery.id);
    expect(pushed.branches[0]?.pushed?.status).toBe('pushed');
    expect(describePullRequests(pushed)).toContain('No pull request was opened');
    expect(git(source, 'show', `${BRANCH}:one.txt`)).toBe('one\n');
  });

  it('gives each changed repo a branch of its own commits, and the others none', async () => {
    const { api, create, deliver } = await openTeam({
      'T-1': [write('api/a.txt', 'a\n'), write('web/w.txt', 'w\n'), write('stray.txt', '')],
      'T-2': [
        write('web/later.txt', 'l\n'),
        read('old/last.txt'),
        write('old/last.txt', '', { delete: true }),
      ],
    });
    const docs = sourceWith({}, [{}, { after: [1] }]);
    const web = makeFolder();
    const deep = makeRepo();
    commit(deep, { 'x.txt': '' });
    git(web, 'clone', '--quiet', '--depth=1', `file://${deep}`, '.');
    await create([
      { source: makeRepo({ 'x.txt': '' }), name: 'api', test: 'test -f a.txt -a -f ../web/w.txt' },
      { source: web, name: 'web' },
      { source: docs, name: 'docs' },
      { source: makeRepo({ 'last.txt': '' }), name: 'old' },
    ]);
    const delivery = await deliver();
    expect(delivery.status, delivery.problem ?? '').toBe('shipped');
    expect(delivery.branches.map(({ repo }) => repo)).toEqual(['api', 'web', 'old']);
    expect(changedBy(delivery)).toEqual(['a.txt', 'later.txt\nw.txt', 'last.txt']);
    expect(delivery.report?.notes.join()).toContain('not committed: stray.txt');
    expect(delivery.report?.commits[0]?.id).toBe(delivery.branches[0]?.tip);
    await api.pushDelivery(delivery.id);
    expect(git(web, 'log', '--format=%s', `main..${BRANCH}`)).toMatch(/t-2.*\n.*t-1.*\n$/);
  });

  it('is not shipped by work that lies in none of its repos', async () => {
    const { create, deliver } = await openTeam();
    await create([{ source: sourceWith() }, { source: makeRepo({ 'x.txt': '' }) }]);
    const delivery = await deliver();
    expect(delivery).toMatchObject({ status: 'blocked', branches: [], report: { commits: [] } });
    expect(JSON.stringify(delivery.report)).toContain('one.txt');
  });

  it('runs beside others of the same brief, each on its own branch, with no event lost', async () => {
    const { api, create, begin, open } = await openTeam(ADDING, {
      environments: { deliveries: 2 },
    });
    const source = sourceWith();
    await Promise.all([create({ source }), create({ source }, '', 'other')]);
    const watcher = await open();
    const begun = await Promise.all([begin(), begin(), begin({ environment: 'other' })]);
    const live = await Promise.all(begun.map((each) => ended(watcher, each)));
    expect(live.map(({ status }) => status)).toEqual(['shipped', 'shipped', 'shipped']);
    expect(new Set(live.map(({ branches }) => branches[0]?.name)).size).toBe(3);
    expect(live).toEqual(await Promise.all(begun.map((each) => ended(api, each))));
  });

  it('is cancelled from elsewhere, keeps what had landed, and goes on from there', async () => {
    const { api, open, delivery, gate, model } = await halfway();
    await expect(api.retryDelivery(delivery.id)).rejects.toThrow('is running');
    const cancelled = await (await open()).cancelDelivery(delivery.id);
    expect(cancelled.status).toBe('cancelled');
    expect(changedBy(cancelled)).toEqual(['one.txt']);

    gate.open();
    model.requests.length = 0;
    const retried = await ended(api, await api.retryDelivery(delivery.id));
    expect(retried).toMatchObject({ status: 'shipped', branches: [{ name: BRANCH }] });
    expect(changedBy(retried)).toEqual(['one.txt\ntwo.txt']);
    expect(model.requests.map((request) => turnOf(request).name)).not.toContain('T-1');
    await expect(api.retryDelivery(delivery.id)).rejects.toThrow('retried already');
  });

  it('is ended by a reset, and its branch outlives the environment', async () => {
    const { api, delivery, listed } = await halfway();
    await api.resetEnvironment('app');
    expect((await api.getDelivery(delivery.id)).problem).toBe('Its environment was reset.');
    await built(api);
    await api.deleteEnvironment('app');
    expect(await api.listEnvironments()).toEqual([]);
    expect(listed('snapshots')).toEqual([]);
    expect(changedBy(await api.getDelivery(delivery.id))).toEqual(['one.txt']);
  });

  it('fails at its time limit', async () => {
    const more = { environments: { deliveryTimeout: 0.5 } };
    const { create, deliver } = await openTeam({ 'T-1': [{ hang: true }] }, more);
    await create({ source: sourceWith() });
    const problem = expect.stringContaining('The delivery timed out');
    expect(await deliver()).toMatchObject({ status: 'failed', problem });
  });

  it('is blocked by a failing test, which sees a fresh build', async () => {
    const { api, create, deliver } = await openTeam({ 'T-1': [write('code.txt', 'bad\n')] });
    const repo = { build: 'cat *.txt >built', test: '! grep bad built' };
    await create({ source: sourceWith({ 'a.txt': '' }), ...repo });
    const delivery = await deliver();
    expect(delivery).toMatchObject({ status: 'blocked', branches: [] });
    await expect(api.pushDelivery(delivery.id)).rejects.toThrow('changed nothing');
  });

  it('fails with any line of a command, as a build does', async () => {
    const { create, deliver } = await openTeam();
    const source = sourceWith();
    const install = '(exit 7)\necho done';
    expect((await create({ source, install }, '', 'other')).problem).toContain('exited with 7');
    await create({ source, test: 'test ! -e one.txt\necho done' });
    expect(await deliver()).toMatchObject({ status: 'blocked', branches: [] });
  });

  it.skipIf(process.platform === 'win32')('opens a pull request only when asked', async () => {
    const work = [write('one.txt', 'one\n'), write('out.log', '')];
    const { api, create, deliver } = await openTeam({ 'T-1': work });
    const source = sourceWith({ '.gitignore': '*.log' });
    await create({ source, branch: 'main' });
    const { id, report } = await deliver();
    expect(report?.notes).toEqual(['T-1: not committed: out.log (ignored by git).']);
    expect(git(source, 'branch')).not.toContain(BRANCH);

    const gh = '#!/bin/sh\n[ "$2" = list ] && echo [] || echo "https://host.invalid/$4"\n';
    const programs = makeFolder({ gh });
    fs.chmodSync(join(programs, 'gh'), 0o755);
    vi.stubEnv('PATH', `${programs}:${process.env.PATH}`);
    onTestFinished(() => void vi.unstubAllEnvs());
    const { branches } = await api.pushDelivery(id, { pullRequest: true });
    const url = 'https://host.invalid/--base=main';
    expect(branches).toMatchObject([{ pushed: { status: 'created', url } }]);
    expect(git(source, 'branch')).toContain(BRANCH);
  });

  it('pushes no tag, whatever the settings of git say', async () => {
    const { api, create, deliver } = await openTeam();
    const source = sourceWith();
    git(source, 'tag', '--annotate', '--message=Withdrawn', 'v1');
    await create({ source });
    const { id, branches } = await deliver();
    git(source, 'tag', '--delete', 'v1');
    git(branches[0].mirror, 'config', 'push.followTags', 'true');
    await api.pushDelivery(id);
    expect(git(source, 'branch')).toContain(BRANCH);
    expect(git(source, 'tag')).toBe('');
  });

  it('is refused, and never listed, for a brief that cannot be shipped', async () => {
    const { api, create, begin } = await openTeam();
    const draft = { '.hamster/team/briefs/idea/brief.md': '---\ntitle: "Idea"\n---\n' };
    await create([
      { source: sourceWith(draft), name: 'a' },
      { source: sourceWith(), name: 'b' },
    ]);
    await expect(begin({ brief: '--all' })).rejects.toThrow('No brief matches');
    await expect(begin({ brief: 'idea' })).rejects.toThrow('it has no tasks');
    await expect(begin()).rejects.toThrow('demo (in a), demo (in b)');
    await expect(begin({ repo: 'c' })).rejects.toThrow('no repo c');
    expect(await api.listDeliveries()).toEqual([]);
  });
});

describe.runIf(hasOverlay())('in the jail', () => {
  it("has the run command up, on the task's code, and never changes the snapshot", async () => {
    const serve = `setTimeout(() => require('http').createServer((_, out) =>
      out.end(require('fs').readFileSync('answer.txt'))).listen(4321, '127.0.0.1'), 300)`;
    const ask = `fetch('http://127.0.0.1:4321').then((r) => r.text())
      .then((text) => process.exit(text.trim() === 'new' ? 0 : 1))`;
    const work = 'test "$(cat where)" = "$PWD" && echo new >answer.txt; rm where; echo x >junk.log';
    const script = { 'T-1': [shell('true', { network: true }), shell(work)] };
    const { create, deliver, home } = await openTeam(script, JAILED);
    const files = { 'serve.js': serve, 'ask.js': ask, 'answer.txt': 'old', '.gitignore': '*.log' };
    const commands = { install: 'pwd >where', run: 'node serve.js', test: 'node ask.js' };
    const { log } = await create({ source: sourceWith(files), ...commands });
    expect(log).toContain('under bubblewrap');

    const before = snapshot(join(home, 'environments/snapshots'));
    const delivery = await deliver();
    expect(delivery.status, JSON.stringify(delivery.report)).toBe('shipped');
    expect(changedBy(delivery)).toEqual(['answer.txt']);
    expect(delivery.notices).toContain('--network would allow it');
    expect(snapshot(join(home, 'environments/snapshots'))).toEqual(before);
  });
});
