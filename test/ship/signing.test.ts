import fs from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { write } from '../support/agent.ts';
import { git, makeFolder } from '../support/folders.ts';
import { BRANCH, repoWith, shipIn } from './support.ts';

const SIGNER = `#!/bin/sh
cat > /dev/null
printf '\\n[GNUPG:] SIG_CREATED \\n' >&2
printf -- '-----BEGIN PGP SIGNATURE-----\\n\\nmade up\\n-----END PGP SIGNATURE-----\\n'`;

it.each([true, false])('signs its commits if commit.gpgSign says so: %s', async (signs) => {
  const signer = join(makeFolder(), 'sign');
  fs.writeFileSync(signer, SIGNER, { mode: 0o755 });
  const root = repoWith([{ title: 'Note' }]);
  git(root, 'config', 'gpg.program', signer);
  git(root, 'config', 'commit.gpgSign', `${signs}`);

  await (await shipIn(root, { 'T-1': [write('note.txt', 'n\n')] })).ship();
  const commit = git(root, 'cat-file', 'commit', BRANCH);
  expect(commit).toContain('Task: T-1');
  expect(commit.includes('gpgsig')).toBe(signs);
});
