import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { settingsSchema } from '../../src/config/settings.ts';
import { BoundedOutput } from '../../src/platform/secrets/bounded-output.ts';
import { Mask } from '../../src/platform/secrets/mask.ts';
import { suspicionOf } from '../../src/platform/secrets/names.ts';
import {
  credentialsIn,
  secretValuesIn,
  withoutCredentials,
} from '../../src/platform/secrets/values.ts';

const VALUE = 'wh1te-rabbit/+9';
const allOf = ({ certain, plain }) => [...certain, ...plain];
const settings = settingsSchema.parse({});

test.each([
  ...[
    '.netrc',
    '_netrc',
    '.pgpass',
    '.dev.vars',
    '.git-credentials',
    '.vault-token',
    '.s3cfg',
    '.boto',
  ]
    .concat(['.aws/credentials', '.kube/config', '.docker/config.json', '.streamlit/secrets.toml'])
    .concat(['a.p12', 'a.pfx', 'a.ppk', 'a.p8', 'a.kdbx', '.dockercfg', 'config/master.key'])
    .map((path) => [path, 'secret']),
  ...['prod.env', 'terraform.tfvars', 'terraform.tfstate.backup', 'secrets.yml', 'credentials.json']
    .concat(['app.jks', 'a.keytab', 'a.ovpn', 'kubeconfig', '.htpasswd', '.my.cnf', 'secrets/db'])
    .map((path) => [path, 'likely']),
  ...['.npmrc', '.pypirc', '.yarnrc.yml', 'pip.conf', 'uv.toml', 'bunfig.toml', '.m2/settings.xml']
    .concat(['gradle.properties', 'NuGet.Config', '.mcp.json', 'auth.json', '.cargo/config.toml'])
    .map((path) => [path, 'settings']),
  ...[
    'locales/en/auth.json',
    '.github/workflows/scan-secrets.yml',
    'secrets/index.js',
    'token.go',
    'terraform.tfvars.example',
    '.environment.js',
  ].map((path) => [path, undefined]),
])('the name %s says %s', (path, suspicion) => {
  expect(suspicionOf(`deep/${path}`, settings)).toBe(suspicion);
});

test.each([
  ['.env', `\uFEFFexport API_TOKEN="${VALUE}" # ours\r\n\r\n`],
  ['.env', `# OLD_TOKEN=${VALUE}\n`],
  ['prod.env', `DATABASE_URL=postgres://app:${VALUE.replace('/', '')}@db/app\nX=${VALUE}`],
  ['secrets.toml', `[db]\npassword = '${VALUE}'\n`],
  ['secrets.yml', `production:\r\n  secret_key_base: ${VALUE}\r\n`],
  ['credentials.json', `{"user":"me","apiKey":"${VALUE}"}`],
  ['terraform.tfvars', `db_password = "${VALUE}"\n`],
  ['.netrc', `machine example.com login me password ${VALUE}\n`],
  ['.pgpass', `db:5432:app:me:${VALUE}\n`],
  ['master.key', `${VALUE}\n`],
])('finds the value in %s', (path, text) => {
  const mask = new Mask(allOf(secretValuesIn(path, text)));
  expect(mask.apply(`a ${VALUE} b`)).toMatch(/^a \[masked \S+\] b$/);
  expect(mask.apply(text)).not.toContain('rabbit');
});

test('leaves ordinary words, numbers and addresses readable', () => {
  const ordinary = {
    HOST: 'localhost',
    NODE_ENV: 'production',
    TIMEOUT: '3000000',
    DB_NAME: 'shop_test',
    AWS_REGION: 'us-east-1',
    API_URL: 'https://api.example.com/v1',
    DATABASE_URL: 'postgres://postgres:postgres@localhost:5432/shop',
    DB_PASSWORD: 'password',
    AUTH_PROVIDER: 'google',
    GREETING: 'welcome',
    NPM_TOKEN: '$OTHER_TOKEN',
  };
  const text = Object.entries(ordinary)
    .map(([name, value]) => `${name}=${value}\n`)
    .join('');
  expect(new Mask(allOf(secretValuesIn('.env', text))).apply(text)).toBe(text);
});

test('masks a short password only after its name', () => {
  const mask = new Mask(allOf(secretValuesIn('.env', 'PIN=4711\n')));
  expect(mask.apply('PIN=4711 and line 4711')).toBe('[masked PIN] and line 4711');
});

test.each([
  ['.npmrc', 'registry=https://r.example/\n//r.example/:_authToken=', '\nalways-auth=true\n'],
  ['.pypirc', '[pypi]\r\nusername = __token__\r\npassword = ', '\r\n'],
  ['.yarnrc.yml', 'npmAuthToken: "', '"\nnodeLinker: pnp\n'],
  ['settings.xml', '<server><id>a</id><password>', '</password></server>'],
  ['.pypirc', 'password:', '\n'],
  ['settings.xml', '<password><![CDATA[', ']]></password>'],
  ['settings.xml', '<name>Private-Token</name>\n<value>', '</value>'],
  ['gradle.properties', 'cache_key=build\ngpr.key=', '\n'],
  ['mcp.json', '{"args":["--api-key", "', '"]}'],
  ['mcp.json', '{"env":{"GITHUB_PAT":"', '"}}'],
  ['NuGet.Config', '<add key="ClearTextPassword" value="', '" />'],
  ['.gitconfig', '[user]\n\tsigningkey = 3AA5C34371567BD2\n[github]\n\ttoken = ', '\n'],
])('takes only the credential out of %s', (_, before, after) => {
  expect(withoutCredentials(before + VALUE + after)).toBe(before + after);
  expect(allOf(credentialsIn(before + VALUE + after)).map(([, value]) => value)).toEqual([VALUE]);
  expect(allOf(credentialsIn(before + after))).toEqual([]);
});

test('takes the login out of an address, and leaves a user or a reference in it', () => {
  const kept = 'url = ssh://git@host/a\nurl = https://me@host/a\n_authToken=$\u007bNPM_TOKEN}\n';
  const logins = 'url = https://me:p4ss-w0rd@host/a\nurl = https://ghp1a2b3c4d5e6f7g8@host/a\n';
  expect(withoutCredentials(kept + logins)).toBe(
    `${kept}url = https://host/a\nurl = https://host/a\n`,
  );
});

const mask = new Mask([['TOKEN', VALUE]]);
const wrapped = (text: string, width: number) =>
  text.replace(new RegExp(`.{${width}}`, 'g'), '$&\n');

test('masks a value in base64 and hex, wherever it starts and however the lines are wrapped', () => {
  for (let lead = 0; lead < 70; lead++) {
    const bytes = Buffer.from(`${'x'.repeat(lead)}${VALUE}\nmore text after it`);
    for (const [encoding, width] of [
      ['base64', 76],
      ['base64url', 999],
      ['hex', 60],
    ] as const) {
      const masked = mask.apply(wrapped(bytes.toString(encoding), width));
      expect(masked, `${encoding} after ${lead}`).toContain('[masked TOKEN]');
    }
  }
});

test('masks a value in an address and in a dump', () => {
  expect(mask.apply(`?t=${encodeURIComponent(VALUE)}&a`)).toBe('?t=[masked TOKEN]&a');
  const dump =
    '00000000: 543d 7768 3174 652d 7261 6262 6974 2f2b  T=wh1te-rabbit/+\n00000010: 390a  9.\nend';
  expect(mask.apply(dump)).toBe('[masked TOKEN]\nend');
});

test.skipIf(process.platform === 'win32')('masks what od prints', () => {
  const dump = execFileSync('od', ['-tx1'], { input: `TOKEN=${VALUE}` }).toString();
  expect(mask.apply(dump)).not.toContain('72 61');
});

test('shows no part of a value that the cut of long output splits', () => {
  const output = new BoundedOutput(mask);
  output.add(
    Buffer.from(`${'.'.repeat(7992)}${VALUE}${'.'.repeat(90_000)}${VALUE}${'.'.repeat(15_992)}`),
    'stdout',
  );
  output.end();
  expect(output.take().replaceAll('.', '')).toMatch(
    /^\[masked TOKEN\]\n\[[\d,]+ characters left out\]\n\[masked TOKEN\]$/,
  );
});

test('masks a token that a program has cut, coloured or set apart', () => {
  const token = 'a8F3k2L9x7Q1z5W4c6V0b3N8m2';
  const cut = new Mask(secretValuesIn('.env', `TOKEN=${token}`).certain);
  expect(cut.apply(token.slice(0, 22))).toBe('[masked TOKEN][masked TOKEN]b3');
  expect(mask.apply(VALUE.replace('rab', '\u001b[31mrab\u001b[m'))).toBe('[masked TOKEN]');
  expect(mask.apply(`0000000   ${[...VALUE].join('   ')}`)).toBe('[masked TOKEN]');
});
