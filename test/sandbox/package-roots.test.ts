import { expect, test } from 'vitest';
import { findPackageRoots } from '../../src/sandbox/package-roots.ts';
import { makeFolder } from '../support/folders.ts';

test('finds the packages of each kind of workspace, and not the whole tree', async () => {
  const members = ['apps/a/b', 'crates/c', 'go', 'npm/n'];
  const root = makeFolder({
    ...Object.fromEntries([...members, 'elsewhere'].map((folder) => [`${folder}/file`, ''])),
    'package.json': '\uFEFF{"workspaces":{"packages":["npm/*"]}}',
    'pnpm-workspace.yaml': 'packages:\r\n  - "apps/**"\r\n',
    'Cargo.toml': '[workspace]\nmembers = ["crates/c"]',
    'go.work': 'use ./go',
    'pyproject.toml': 'broken [',
  });
  expect((await findPackageRoots(root, 'start/here')).sort()).toEqual(
    ['', 'apps', 'apps/a', ...members, 'start', 'start/here'].sort(),
  );
});
