import { expect, it } from 'vitest';
import { findDefaultBranch } from '../../../src/workflows/repository.ts';
import { git, makeFolder, makeRepo } from '../../support/folders.ts';

it("takes the remote's HEAD, whatever its name, then a usual name that the remote has", async () => {
  const origin = makeRepo();
  git(origin, 'branch', '--move', 'release/live');
  git(origin, 'branch', 'master');
  const clone = makeFolder();
  git(clone, 'clone', '--quiet', origin, '.');
  git(clone, 'branch', 'main');
  expect(await findDefaultBranch(clone)).toEqual({
    name: 'release/live',
    remote: 'origin',
    refs: ['refs/remotes/origin/release/live', 'refs/heads/release/live'],
  });

  git(clone, 'remote', 'set-head', 'origin', '--delete');
  expect((await findDefaultBranch(clone))?.refs).toEqual(['refs/remotes/origin/master']);
});

it('takes a local branch with a usual name, and else none', async () => {
  const root = makeRepo();
  expect(await findDefaultBranch(root)).toEqual({ name: 'main', refs: ['refs/heads/main'] });
  git(root, 'branch', '--move', 'odd');
  expect(await findDefaultBranch(root)).toBeUndefined();
  expect(await findDefaultBranch(makeFolder())).toBeUndefined();
});
