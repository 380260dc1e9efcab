import { describe, expect, it } from 'vitest';
import { isUnverified, refspecOf } from '../../src/environments/api.ts';
import { readPaste } from '../../src/environments/variables/paste.ts';
import { BRANCH, latch } from '../ship/support.ts';
import { write } from '../support/agent.ts';
import { git, makeRepo } from '../support/folders.ts';
import { ADDING, commit, ended, openTeam, sourceWith } from './support.ts';

describe('an edit', () => {
  it('keeps what others have saved since, and is refused if it changes the same thing', async () => {
    const { api, create } = await openTeam();
    const [app, web, docs] = ['app', 'web', 'docs'].map((name) => ({ name, source: sourceWith() }));
    await create([app, web]);
    const edit = (repos, more = {}) =>
      api.editEnvironment('app', { repos, was: { repos: [app, web] }, rebuild: false, ...more });

    expect((await edit([{ ...app, install: 'one' }, web, docs])).changes).toEqual([
      'changed the install command of app',
      `added the repo docs from ${docs.source}`,
    ]);
    const { environment, changes } = await edit([{ ...app, test: 'two' }], { variables: 'A=b' });
    expect(environment.repos).toMatchObject([{ install: 'one', test: 'two' }, docs]);
    expect(changes.slice(1)).toEqual(['removed the repo web', 'set A']);

    for (const [repos, cause] of [
      [[{ ...app, install: 'other' }], 'changed the install command of app to "one"'],
      [[app, { ...web, test: 'x' }], 'removed the repo web'],
      [
        [docs],
        'changed the install command of app to "one", changed the test command of app to "two"',
      ],
    ]) {
      const refusal = { kind: 'stale', message: `Meanwhile, somebody has ${cause}.` };
      await expect(edit(repos, { variables: 'B=c' })).rejects.toMatchObject(refusal);
    }
    const image = (name: string) => ({ image: name, was: { image: null }, rebuild: false });
    await api.editEnvironment('app', image('node'));
    await expect(api.editEnvironment('app', image('python'))).rejects.toThrow('image to "node"');
    expect(await api.getEnvironment('app')).toMatchObject({
      repos: [{ install: 'one', test: 'two' }, docs],
      variables: ['A'],
    });
  });

  it('follows a renamed environment or repo, and replaces no variable that was set meanwhile', async () => {
    const { api, create } = await openTeam();
    const { id, repos, revision } = await create({ source: sourceWith(), name: 'app' }, 'A=1\nB=1');
    const theirs = { name: 'old', repos: [{ ...repos[0], install: 'true' }], variables: 'A=2' };
    await api.editEnvironment('app', theirs);
    await create({ source: sourceWith() });
    const edit = (change) =>
      api.editEnvironment('app', { ...change, was: { id, repos, revision } });

    await expect(edit({ variables: 'A=3' })).rejects.toThrow('somebody has set A');
    await expect(edit({ removeVariables: ['A'] })).rejects.toThrow('somebody has set A');
    const saved = await edit({ variables: 'A=2\nB=3', repos: [{ ...repos[0], name: 'front' }] });
    expect(saved.environment).toMatchObject({
      name: 'old',
      repos: [{ name: 'front', install: 'true' }],
    });
    expect(await api.getEnvironment('app')).toMatchObject({ variables: [] });
  });

  it('names a field as people know it', async () => {
    const { api } = await openTeam();
    const repos = [{ source: '/a' }, { source: '/b', name: 'a b' }];
    await expect(api.createEnvironment({ name: 'app', repos })).rejects.toThrow(
      'Cannot use the folder name of repo 2',
    );
  });
});

it.each([
  ['A=1\nDB PASSWORD=xx\n', 'line 2 (DB PASSWORD)'],
  ['\ufeffexport MY KEY = xx\r\n\r\n# note\r\nA=1\r\nhunter2\r\n', 'line 1 (MY KEY), line 5'],
  ['A=1\nDatabase:\nB=2', 'line 2, line 3 (B)'],
  ['A=-----BEGIN\nhunter2+/hunter2==\npostgres://u:hunter2@db?a=b', 'line 2, line 3'],
  ['A="one\nDB PASSWORD=xx\nB=2\n"\nA=\'two\nlines\' # note\nC: 3\n', undefined],
])('names the lines that a paste skips, and no value: %j', (text, lines) => {
  const { variables, skipped } = readPaste(text);
  expect(variables).toHaveProperty('A');
  expect(skipped?.split('. ')[0]).toBe(lines && `Skipped in the paste: ${lines}`);
});

it.each([
  [
    { 'package.json': '\ufeff{"scripts":{"test":"t","build":"b"}}\r\n', 'package-lock.json': '' },
    { install: 'npm ci', build: 'npm run build', test: 'npm test' },
  ],
  [{ 'package.json': '{"scripts":{"test":"echo \\"Error: no test specified\\""}}' }, {}],
  [
    { 'package.json': '{"scripts":{"test":"t"}}', 'pnpm-lock.yaml': '', 'go.mod': '' },
    {
      install: 'pnpm install\ngo mod download',
      build: 'go build ./...',
      test: 'pnpm test\ngo test ./...',
    },
  ],
  [
    { 'requirements.txt': '', 'tests/test_a.py': '' },
    {
      install: 'python3 -m venv .venv\n.venv/bin/pip install -r requirements.txt pytest',
      test: '.venv/bin/python -m pytest -q -rfE',
    },
  ],
  [{ Makefile: 'test:\r\n\ttrue\r\n' }, { test: 'make test' }],
])('suggests the commands of a repo that holds %j', async (files, commands) => {
  const { api, listed } = await openTeam();
  expect(await api.suggestCommands({ source: makeRepo(files) })).toEqual(commands);
  expect(listed('mirrors')).toEqual([]);
});

describe('a request to deliver', () => {
  it('begins one delivery however often it comes, and none once it is withdrawn', async () => {
    const worker = latch();
    const { api, create, begin } = await openTeam({ 'T-1': [worker.before('Never sent.')] });
    await create({ source: sourceWith() });
    const asked = { requestId: 'a', by: 'me' };
    const [first, ...others] = await Promise.all([begin(asked), begin(asked), begin(asked)]);
    expect([...others, await begin(asked)].map(({ id }) => id)).toEqual(Array(3).fill(first.id));
    await expect(begin({ ...asked, network: true })).rejects.toThrow('has begun already');
    expect(await api.listBriefs('app')).toMatchObject([{ delivery: { id: first.id, by: 'me' } }]);

    expect(await api.withdrawDelivery({ ...asked, by: 'another' })).toEqual({ delivery: null });
    expect(await api.withdrawDelivery(asked)).toMatchObject({ delivery: { status: 'cancelled' } });
    const overtaken = begin({ requestId: 'b' });
    await api.withdrawDelivery({ requestId: 'b' });
    await expect(overtaken).rejects.toThrow('cancelled before it began');
    expect(await api.listDeliveries()).toHaveLength(1);
    expect(await api.listBriefs('app')).toMatchObject([{ delivery: null }]);
  });
});

describe('a retry', () => {
  it("takes new options, after a block that shows the failing check's output", async () => {
    const { api, create, deliver } = await openTeam();
    await create({ source: sourceWith(), test: 'echo "sum is $KEY"; exit 1' }, 'KEY=hunter2-x7');
    const blocked = await deliver({ maxCost: 5 });
    expect(blocked.report?.blocked).toMatchObject([
      { failedChecks: [{ output: expect.stringContaining('sum is [masked KEY]') }] },
    ]);
    const again = await ended(api, await api.retryDelivery(blocked.id, { maxCost: null, jobs: 2 }));
    expect(again.options).not.toHaveProperty('maxCost');
    const retried = await ended(api, await api.retryDelivery(again.id, { checks: false }));
    expect(retried).toMatchObject({ status: 'shipped', options: { checks: false, jobs: 2 } });
    expect([blocked, retried].map(isUnverified)).toEqual([false, true]);
  });

  it('leaves each earlier delivery its own diff and commits, and only the last can be pushed', async () => {
    const script = { 'T-1': [write('café "1".txt', 'one\n')], 'T-2': ['Nothing.'] as any[] };
    const { api, create, deliver } = await openTeam(script);
    const source = sourceWith({}, [{}, { after: [1] }]);
    await create({ source });
    const first = await deliver();
    const second = await ended(api, await api.retryDelivery(first.id));
    script['T-2'] = ADDING['T-2'];
    const last = await ended(api, await api.retryDelivery(second.id));

    for (const [{ id }, retriedAs] of [
      [first, second.id],
      [second, last.id],
      [last, null],
    ] as const) {
      const delivery = await api.getDelivery(id);
      const [branch] = delivery.branches;
      const clone = makeRepo();
      git(clone, 'fetch', '--quiet', branch.mirror, refspecOf(branch));
      expect(git(clone, 'rev-parse', `refs/heads/${BRANCH}`).trim()).toBe(branch.tip);
      const [{ patch }] = await api.diffDelivery(id);
      expect(patch).toContain('café');
      expect([delivery.retriedAs, patch.includes('+two')]).toEqual([retriedAs, !retriedAs]);
    }
    await expect(api.pushDelivery(first.id)).rejects.toThrow(`goes on in ${second.id}`);

    git(source, 'switch', '--quiet', '--create', BRANCH);
    commit(source, { 'theirs.txt': '' });
    git(source, 'switch', '--quiet', 'main');
    await expect(api.pushDelivery(last.id)).rejects.toMatchObject({
      kind: 'conflict',
      message: expect.stringMatching(/^[^\n]*has other commits\.$/),
    });
  });
});
