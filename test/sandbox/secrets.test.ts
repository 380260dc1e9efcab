import fc from 'fast-check';
import { expect, test } from 'vitest';
import { settingsSchema } from '../../src/config/settings.ts';
import { Project } from '../../src/draft/project.ts';
import { BoundedOutput } from '../../src/platform/secrets/bounded-output.ts';
import { Mask } from '../../src/platform/secrets/mask.ts';
import { isSecretPath } from '../../src/platform/secrets/names.ts';
import { passedVariables, withVariables } from '../../src/sandbox/doors.ts';
import { Secrets } from '../../src/sandbox/project-secrets.ts';
import { makeFolder } from '../support/folders.ts';

const settings = settingsSchema.parse({ secrets: { paths: ['./vault', 'conf/*.json'] } });

function secretsOf(root, settings = settingsSchema.parse({}), state = makeFolder()) {
  const folders = { config: state, state };
  return new Secrets({ project: Project.open(root, state), settings, folders });
}

test.each([
  '.env',
  'a/b/.ENV.Local',
  '.envrc',
  'id_ed25519',
  'tls/server.key',
  'privkey.pem',
  'localhost-key.pem',
  'vault/deep/x',
  'conf/db.json',
])('%s is a secret', (path) => {
  expect(isSecretPath(path, settings)).toBe(true);
});

test.each([
  '.env.example',
  '.env.sample.local',
  '.env/bin/python',
  'id_rsa.pub',
  'cacert.pem',
  'public-key.pem',
  'src/env.ts',
  'src/vault',
  'conf/a.md',
])('%s is no secret', (path) => {
  expect(isSecretPath(path, settings)).toBe(false);
});

test('masks the values in a revealed file, however it was saved', () => {
  const root = makeFolder({ '.env': '\uFEFFURL="postgres://me:hunter22@db/x"\r\nDEBUG=true\r\n' });
  const mask = secretsOf(root, settingsSchema.parse({ reveal: ['.env', 'missing'] })).mask;
  expect(mask.apply('postgres://me:hunter22@db/x hunter22 true')).toBe(
    '[masked URL] [masked URL] true',
  );
});

test('masks a secret wherever chunks and reads divide it', () => {
  const mask = new Mask([
    ['A', 'sécret-abc'],
    ['B', 'abc-other'],
  ]);
  const pieces = fc.array(fc.constantFrom('sécret-', 'abc', '-other', 's', '\n'));
  let divided = 0;
  const property = fc.property(pieces, fc.integer({ min: 1, max: 12 }), (parts, size) => {
    const bytes = Buffer.from(parts.join(''));
    const output = new BoundedOutput(mask);
    let read = '';
    for (let start = 0; start < bytes.length; start += size) {
      output.add(bytes.subarray(start, start + size), 'stdout');
      read += output.take();
    }
    output.end();
    expect(read + output.take()).toBe(mask.apply(parts.join('')));
    // A secret that is longer than a chunk has to be divided.
    if (size < 9 && mask.find(parts.join('')).length > 0) divided++;
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
  expect(divided).toBeGreaterThan(50);
});

test('passes given variables, masks the secret ones, and keeps all out of JSON', () => {
  const given = { secret: { TOKEN: 'hunter22' }, plain: { CACHE: '/some/cache' } };
  const copy = { ...withVariables(settings, given) };
  expect(passedVariables(copy)).toEqual({ TOKEN: 'hunter22', CACHE: '/some/cache' });
  expect(secretsOf(makeFolder(), copy).mask.apply('hunter22 /some/cache')).toBe(
    '[masked TOKEN] /some/cache',
  );
  expect(JSON.stringify(copy)).toBe(JSON.stringify(settings));
});
