import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import type { Delivery } from '../../src/environments/api.ts';
import { describeDelivery } from '../../src/operations/reports/environments.ts';
import { BRANCH, latch, NO_BAD, turnOf } from '../ship/support.ts';
import { write } from '../support/agent.ts';
import { launcher } from '../support/cli.ts';
import { git, makeFolder, makeRepo, writeFiles } from '../support/folders.ts';
import { ADDING, ended, openTeam, sourceWith } from './support.ts';

const keptBy = ({ unlanded }: Pick<Delivery, 'unlanded'>) =>
  unlanded.map(({ task, repo, mirror, base, name }) =>
    [task, repo, git(mirror, 'diff', '--name-only', base, name).trim()].join(' '),
  );

type Team = Awaited<ReturnType<typeof openTeam>>;

function untilAsked({ model }: Team, task: string, at: number) {
  const isAsked = () =>
    model.requests.map(turnOf).some(({ name, step }) => name === task && step === at);
  return expect.poll(isAsked, { timeout: 60_000 }).toBe(true);
}

describe('work that has not landed', () => {
  it('is a branch to fetch when its task is blocked, with its last repair', async () => {
    const { api, create, deliver } = await openTeam({
      ...ADDING,
      'T-2': [write('two.txt', 'bad\n'), write('out.log', '')],
      repair: [write('tried.md', 'tried\n')],
    });
    const source = sourceWith({ '.gitignore': '*.log' }, [{}, { after: [1] }]);
    await create({ source, name: 'app', test: NO_BAD });
    const delivery = await deliver();
    const [{ mirror, tip }] = delivery.branches;
    const name = `unlanded/${delivery.id}/T-2`;
    expect(delivery).toMatchObject({ status: 'blocked', unlanded: [{ name, base: tip }] });
    expect(keptBy(delivery)).toEqual(['T-2 app tried.md\ntwo.txt']);
    expect(delivery.report?.notes.join()).toContain('work of T-2: out.log (ignored by git)');
    expect(git(mirror, 'log', '-1', '--format=%B', name)).not.toContain('Task:');
    expect(describeDelivery(delivery)).toContain(`git fetch ${mirror} ${name}:${name}`);

    await api.pushDelivery(delivery.id);
    expect(git(source, 'branch', '--format=%(refname:short)')).toBe(`${BRANCH}\nmain\n`);
  });

  it('is kept in mid-turn, by repo, and outlives a retry and its environment', async () => {
    const gate = latch();
    const team = await openTeam({
      'T-1': [write('api/one.txt', '1\n')],
      'T-2': [write('api/a.txt', 'a\n'), write('web/w.txt', 'w\n'), gate.before('Done.')],
    });
    const { api, create, begin } = team;
    await create([
      { source: sourceWith({}, [{}, { after: [1] }]), name: 'api' },
      { source: makeRepo({ 'x.txt': '' }), name: 'web' },
    ]);
    const { id } = await begin();
    await untilAsked(team, 'T-2', 2);
    const cancelled = await api.cancelDelivery(id);
    expect(keptBy(cancelled)).toEqual(['T-2 api a.txt', 'T-2 web w.txt']);
    expect(cancelled.unlanded[0]?.base).toBe(cancelled.branches[0]?.tip);

    gate.open();
    const retried = await ended(api, await api.retryDelivery(id));
    expect(retried).toMatchObject({ status: 'shipped', unlanded: [] });
    await api.deleteEnvironment('app');
    expect(keptBy(await api.getDelivery(id))).toEqual(keptBy(cancelled));
    expect(git(cancelled.unlanded[0].mirror, 'branch')).not.toContain(retried.id);
  });

  it('stays in a repo that its commit never reached, and a retry builds that task', async () => {
    const gate = latch();
    const { api, create, begin, home, listed } = await openTeam({
      'T-1': [write('api/a.txt', 'a\n'), write('web/w.txt', 'w\n'), gate.before('Done.')],
    });
    await create([
      { source: sourceWith(), name: 'api' },
      { source: makeRepo({ 'x.txt': '' }), name: 'web' },
    ]);
    const { id } = await begin();
    const web = listed('mirrors')
      .map((name) => join(home, 'environments/mirrors', name))
      .find((at) => at.endsWith('.git') && git(at, 'ls-tree', 'origin/main').includes('x.txt'));
    writeFiles(web as string, { [`refs/deliveries/${id}.lock`]: '' });
    gate.open();
    const failed = await ended(api, { id });
    expect(failed).toMatchObject({ status: 'failed', branches: [{ repo: 'api' }] });
    expect(keptBy(failed)).toEqual(['T-1 web w.txt']);

    const retried = await ended(api, await api.retryDelivery(id));
    expect(retried).toMatchObject({ status: 'shipped', unlanded: [] });
    expect(retried.branches.map(({ repo }) => repo)).toEqual(['api', 'web']);
  });

  it('is kept up to its last finished subtask when Hamster is killed', async () => {
    const team = await openTeam({
      ...ADDING,
      'T-3': [write('three.txt', '3\n')],
      'T-4': [{ hang: true }],
    });
    const tasks = [{}, { after: [1] }, { parent: 2 }, { parent: 2 }];
    await team.create({ source: sourceWith({}, tasks), name: 'app' });
    fs.writeFileSync(join(team.home, 'config.json'), JSON.stringify(team.context.settings));
    const options = { env: { ...process.env, HAMSTER_HOME: team.home }, cwd: makeFolder() };
    const child = spawn(process.execPath, [launcher(), 'deliver', 'demo', '--env', 'app'], options);
    onTestFinished(() => void child.kill('SIGKILL'));
    await untilAsked(team, 'T-4', 0);
    child.kill('SIGKILL');
    await once(child, 'close');

    const [begun] = await team.api.listDeliveries();
    const delivery = await ended(team.api, begun);
    expect(delivery.status).toBe('failed');
    expect(keptBy(delivery)).toEqual(['T-2 app three.txt']);
  });
});
