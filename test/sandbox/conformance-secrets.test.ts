import { generateKeyPairSync } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { git, makeFolder, makeRepo, readText, writeFiles } from '../support/folders.ts';
import { findPairs, openBench } from '../support/sandbox.ts';

const { privateKey, publicKey } = generateKeyPairSync('ed25519', {
  privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  publicKeyEncoding: { type: 'spki', format: 'pem' },
});

describe.each(findPairs())('$name', (pair) => {
  const hasGit = pair.runner !== 'docker';

  test('hides untracked secret files at every depth, by name, link or content', async () => {
    const root = makeRepo({ '.gitignore': '.env*\n', 'packages/api/index.js': '' });
    const secrets = {
      'packages/api/.env': 'TOKEN=canary-1\n',
      'a/b/c/.env.local': 'TOKEN=canary-2\n',
      'config/master.key': 'canary-3\n',
      'infra/terraform.tfvars': 'token = "canary-4"\n',
      'tls/server.pem': publicKey + privateKey,
      'deploy/shop-1a2b.json': JSON.stringify({ private_key: privateKey }),
      'shared/values.txt': 'TOKEN=canary-5\n',
    };
    const usable = {
      'tls/ca.pem': publicKey,
      'node_modules/a/test.key': 'x',
      'web/.npmrc': 'fund=false\n',
    };
    writeFiles(root, { ...secrets, ...usable });
    fs.symlinkSync('shared/values.txt', join(root, '.env'));
    const { sh, pending } = openBench(pair, root);
    const present = async (paths: string[]) =>
      (await sh(`for f in ${paths.join(' ')}; do [ ! -e $f ] || echo $f; done`))
        .split('\n')
        .slice(0, -1);

    expect(await present(['.env', 'config', ...Object.keys(secrets)])).toEqual(['config']);
    expect(await present(Object.keys(usable))).toEqual(Object.keys(usable));
    expect(pending()).toEqual({});
  });

  test('hides one that comes later, in a new folder or into an old file', async () => {
    const root = makeRepo({ 'a/b/x': '' });
    writeFiles(root, { 'a/account.json': '{}' });
    const first = openBench(pair, root);
    expect(await first.sh('cat a/account.json')).toBe('{}');
    writeFiles(root, {
      'a/b/new/.env': 'A=1',
      'a/account.json': JSON.stringify({ key: privateKey }),
    });
    expect(await first.sh('find a -type f')).toBe('a/b/x\n');
    expect(await first.another().sh('find a -type f')).toBe('a/b/x\n');
  });

  test('gives a settings file without its token, and never applies over it', async () => {
    const text = '@shop:registry=https://r.example/\n//r.example/:_authToken=';
    const root = makeRepo();
    writeFiles(root, { '.npmrc': `${text}canary-token\n` });
    const { sh, run, pending } = openBench(pair, root);
    expect(await sh('cat .npmrc')).toBe(`${text}\n`);
    expect((await run('echo fund=false >> .npmrc')).notes).toEqual([
      'Never applied, being in the place of a secret file: .npmrc.',
    ]);
    expect(pending()).toEqual({});
  });

  test.runIf(hasGit).each(['repository', 'linked worktree'])(
    "gives a %s's remotes without their passwords",
    async (kind) => {
      const main = makeRepo({ a: '' });
      git(main, 'remote', 'add', 'origin', 'https://me:canary-pass@host.example/a.git');
      git(main, 'config', 'http.extraheader', 'AUTHORIZATION: basic Y2FuYXJ5LWhlYWRlcg==');
      const root = kind === 'repository' ? main : join(makeFolder(), 'tree');
      if (root !== main) git(main, 'worktree', 'add', '--quiet', root);
      const { sh } = openBench(pair, root);
      expect(await sh('git remote get-url origin; git config http.extraheader')).toBe(
        'https://host.example/a.git\n\n',
      );
      expect(readText(main, '.git/config')).toContain('canary-pass');
    },
  );

  test.runIf(hasGit)('shows a tracked one, and masks its values, old ones too', async () => {
    const root = makeRepo({
      '.env.test': 'TOKEN=canary-first\n',
      'gone/.env': 'TOKEN=canary-gone\n',
    });
    writeFiles(root, { '.env.test': 'TOKEN=canary-second\nHOST=localhost\n' });
    git(root, 'rm', '--quiet', 'gone/.env');
    git(root, 'commit', '--quiet', '--all', '--message=Rotate');
    const { sh } = openBench(pair, root);
    expect(await sh('git diff; grep -c canary .env.test')).toBe('1\n');
    expect(await sh('cat .env.test')).toBe('TOKEN=[masked TOKEN]\nHOST=localhost\n');
    expect(await sh('base64 < .env.test')).toContain('[masked TOKEN]');
    expect(await sh('git log -p; git show HEAD~:gone/.env')).not.toContain('canary');
  });
});
