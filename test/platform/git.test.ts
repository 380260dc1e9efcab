import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { readRef } from '../../src/environments/repos/mirror.ts';
import { checkOutPlan } from '../../src/environments/repos/plans.ts';
import { checkReadiness } from '../../src/operations/setup.ts';
import { askGit, findIdentity } from '../../src/platform/git.ts';
import { pushBranch } from '../../src/workflows/pull-request.ts';
import { findDefaultBranch } from '../../src/workflows/repository.ts';
import { ShipBranch } from '../../src/workflows/ship/branch.ts';
import { findBranchBase } from '../../src/workflows/subject.ts';
import { makeCommit, planCommit } from '../../src/workspace/commit.ts';
import { hostIn } from '../commands/slash/host.ts';
import { BRANCH, identify, repoWith, shipIn, UNCHECKED } from '../ship/support.ts';
import { write } from '../support/agent.ts';
import { breakGit } from '../support/fake-programs.ts';
import { git, makeFolder, makeRepo } from '../support/folders.ts';

const hasShell = process.platform !== 'win32';
const REFUSES = 'echo "fatal: out of order" >&2; exit 128';
const DIES = 'kill -KILL $$';

function setVariable(name: string, value: string) {
  vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

describe('the error of a question to git', () => {
  it("has git's own words, with their fix", async () => {
    const root = makeRepo();
    setVariable('GIT_TEST_ASSUME_DIFFERENT_OWNER', '1');
    await expect(askGit(root, ['-c', 'a.b=c', '--no-pager', 'status'])).rejects.toThrow(
      /^git status failed:\nfatal: detected dubious ownership.*--add safe\.directory/s,
    );
  });

  it.runIf(hasShell).each([
    [DIES, 'git grep failed:\nIt was killed by SIGKILL.'],
    ['exit 127', 'git grep failed:\nIt exited with code 127.'],
  ])('says how git ended after `%s`', async (script, message) => {
    const root = makeRepo();
    breakGit('grep', script);
    await expect(askGit(root, ['grep', 'x'], { answers: [1] })).rejects.toThrow(message);
  });

  it('tells a missing git from a missing folder', async () => {
    const root = makeFolder();
    await expect(askGit(join(root, 'gone'), ['status'])).rejects.toThrow('gone does not exist');
    setVariable('PATH', root);
    await expect(askGit(root, ['status'])).rejects.toThrow('git was not found on PATH');
  });
});

describe('a real "no" from git is an answer', () => {
  it('for an identity', async () => {
    const root = makeRepo();
    git(root, 'config', 'user.useConfigOnly', 'true');
    expect(await findIdentity(root, 'AUTHOR')).toBeUndefined();
    expect(await findIdentity(identify(root), 'AUTHOR')).toEqual({
      name: 'Test',
      email: 'test@example.com',
    });
  });

  it('for a ref that only begins the name of another', async () => {
    expect(await readRef(makeRepo(), 'refs/heads')).toBeUndefined();
  });

  it('for a commit that has been pruned, and a branch that has been deleted', async () => {
    const root = makeRepo();
    const branch = await ShipBranch.create(root, 'work', git(root, 'rev-parse', 'HEAD').trim());
    expect(await branch.contains('1'.repeat(40))).toBe(false);
    git(root, 'branch', '--delete', 'work');
    await expect(branch.advance(branch.tip)).rejects.toThrow('was moved or deleted');
  });
});

describe.runIf(hasShell)('a git that fails has given no answer', () => {
  async function applied() {
    const root = identify(makeRepo({ 'a.txt': 'a\n' }));
    const host = await hostIn(root);
    await host.change({ 'a.txt': 'b\n' });
    const { workspace } = host.session;
    await workspace.apply();
    return { root, plan: () => planCommit(workspace.draft, workspace.setup.settings) };
  }

  it.each(['--verify', 'var', 'check-ignore', 'rev-list'])('to a commit, at %s', async (words) => {
    const { plan } = await applied();
    breakGit(words, REFUSES);
    await expect(plan()).rejects.toThrow('fatal: out of order');
  });

  it('and a killed commit or push says so', async () => {
    const { root, plan } = await applied();
    breakGit('commit', DIES);
    await expect(makeCommit(await plan(), 'Change')).rejects.toThrow('killed by SIGKILL');
    breakGit('push', DIES);
    const what = { remote: makeFolder(), branch: 'main', tip: 'HEAD' };
    await expect(pushBranch(root, what, { place: 'there', hint: '' })).rejects.toThrow('SIGKILL');
  });

  it.each(['for-each-ref', 'remote', 'config'])('on the default branch, at %s', async (words) => {
    const root = makeRepo();
    breakGit(words, REFUSES);
    await expect(findDefaultBranch(root)).rejects.toThrow('fatal: out of order');
  });

  it.each(['--verify', 'merge-base'])("on a review's base, at %s", async (words) => {
    const { project } = (await hostIn(makeRepo())).session.workspace.draft;
    breakGit(words, REFUSES);
    await expect(findBranchBase(project, 'main')).rejects.toThrow('fatal: out of order');
  });

  it.each(['--verify', 'symbolic-ref', 'var'])('on readiness, at %s', async (words) => {
    const { setup } = (await hostIn(identify(makeRepo()))).session.workspace;
    breakGit(words, DIES);
    expect(await checkReadiness(setup, ['git'])).toMatchObject([
      { status: 'failed', detail: expect.stringContaining('killed by SIGKILL') },
    ]);
  });

  it.each(['--verify', '--is-ancestor'])("on a ship's held commits, at %s", async (words) => {
    const root = makeRepo();
    git(root, 'update-ref', 'refs/hamster/main', 'HEAD');
    breakGit(words, REFUSES);
    await expect(ShipBranch.find(root, 'main')).rejects.toThrow('fatal: out of order');
  });

  it('on whether a ship signs its commits', async () => {
    const root = repoWith([{}]);
    git(root, 'config', 'commit.gpgSign', 'false');
    const { ship } = await shipIn(root, { 'T-1': [write('a.txt', 'a')] });
    breakGit('commit.gpgSign', REFUSES);
    await expect(ship(UNCHECKED)).rejects.toThrow('fatal: out of order');
    expect(git(root, 'rev-list', `main..${BRANCH}`)).toBe('');
  });

  it("on a mirror's refs and plan", async () => {
    const root = repoWith([{}]);
    const at = { mirror: join(root, '.git'), commit: 'HEAD' };
    const folder = makeFolder();
    await checkOutPlan(at, folder);
    expect(fs.existsSync(join(folder, '.hamster'))).toBe(true);
    for (const words of ['for-each-ref', 'ls-tree']) breakGit(words, REFUSES);
    await expect(readRef(root, 'refs/heads/main')).rejects.toThrow('fatal: out of order');
    await expect(checkOutPlan(at, makeFolder())).rejects.toThrow('fatal: out of order');
  });
});
