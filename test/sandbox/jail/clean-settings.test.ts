import { describe, expect, it } from 'vitest';
import { cleanSettings, type SettingsFormat } from '../../../src/sandbox/jail/clean-settings.ts';
import { jailVariables } from '../../../src/sandbox/runners/variables.ts';

const TOKEN = 'x7Kq2mZp9Lw4Rt8Vb3Nc';

const UUID = '3f2b8c1e-9d4a-4b7e-8a21-5c6d7e8f9a0b';
const unchanged = (format: SettingsFormat, text: string): [SettingsFormat, string, string] => [
  format,
  text,
  text,
];

const CASES: [SettingsFormat, string, string][] = [
  ['other', "index-url = https://ann:it's-planted@r.test/s\n", 'index-url = https://r.test/s\n'],
  ['other', 'index-url = https://ann:1234/planted@r.test/s\n', 'index-url = https://r.test/s\n'],
  [
    'npmrc',
    `registry=https://r.test/auth/${UUID}/npm/\n`,
    'registry=https://r.test/auth/hidden/npm/\n',
  ],
  ['other', `<a><sonar.login>${UUID}</sonar.login></a>`, '<a><sonar.login></sonar.login></a>'],
  [
    'properties',
    'org.gradle.jvmargs=-Xmx1g -Dhttp.proxyPassword=planted -Da=b\n',
    'org.gradle.jvmargs=-Xmx1g -Da=b\n',
  ],
  unchanged('npmrc', `registry=https://r.test/org/${UUID}/_packaging/B2BCommerceLibs2024/npm/\n`),
  unchanged('npmrc', 'registry=http://nexus:8081/repository/k8s2prod3releases/@a\n'),
  unchanged('other', '[tools]\ngit-secrets = "1.3.0"\n'),
  unchanged('other', '[registry]\nglobal-credential-providers = ["cargo:token"]\n'),
  unchanged('other', '<mirror><id>myCoRepoForLibsAndApps</id></mirror>'),
  [
    'npmrc',
    '@a:registry=https://r.test/@a/\n//r.test/:_authToken=planted\n',
    '@a:registry=https://r.test/@a/\n//r.test/:_authToken=\n',
  ],
  [
    'npmrc',
    '//r.test/:_password = pl #anted\nalways-auth=true\n',
    '//r.test/:_password = \nalways-auth=true\n',
  ],
  ['npmrc', '; my password is planted\nplanted\nignore-scripts\n', '\nignore-scripts\n'],
  ['npmrc', 'key="-----BEGIN PRIVATE KEY-----\\nplanted"\n', 'key=""\n'],
  ['npmrc', `registry=https://r.test/${TOKEN}/npm/\n`, 'registry=https://r.test/hidden/npm/\n'],
  ['npmrc', 'registry=https://r.test:8443/@a\n', 'registry=https://r.test:8443/@a\n'],
  [
    'other',
    '[global]\nindex-url = https://u:pl/an@ted@p.test/simple\nproxy = u:planted@p.test:80\n',
    '[global]\nindex-url = https://p.test/simple\nproxy = p.test:80\n',
  ],
  [
    'other',
    'index-url = https://planted@p.test/?token=planted\n',
    'index-url = https://p.test/?\n',
  ],
  [
    'other',
    'npmScopes:\n  a:\n    npmAuthToken: planted\n    npmAlwaysAuth: true\n',
    'npmScopes:\n  a:\n    npmAuthToken: \n    npmAlwaysAuth: true\n',
  ],
  ['other', '"//r.test/:_authToken" "planted"\n', '"//r.test/:_authToken" ""\n'],
  [
    'other',
    'a = { url = "https://r.test", token = "planted" }\n',
    'a = { url = "https://r.test", token = "" }\n',
  ],
  [
    'other',
    `[env]\nSTRIPE_KEY = 'planted'\nOTHER = "${TOKEN}"\nCOLOR = "red"\n`,
    '[env]\nSTRIPE_KEY = ""\nOTHER = ""\nCOLOR = "red"\n',
  ],
  ['other', '[tools]\n"npm:prettier" = "3"\n', '[tools]\n"npm:prettier" = "3"\n'],
  [
    'other',
    'BUNDLE_GEMS__SHOP__DEV: "u:planted"\nBUNDLE_JOBS: "4"\n',
    'BUNDLE_GEMS__SHOP__DEV: ""\nBUNDLE_JOBS: "4"\n',
  ],
  ['other', ':rubygems_api_key: planted\n', ':rubygems_api_key: \n'],
  [
    'other',
    'channels:\n  - https://c.test/t/pl-an-ted/main\n',
    'channels:\n  - https://c.test/t/hidden/main\n',
  ],
  [
    'properties',
    'org.gradle.caching=true\nnexusWord=planted\nmirror=https://m.test/\nsystemProp.http.proxyPassword planted\n',
    'org.gradle.caching=true\nnexusWord=\nmirror=https://m.test/\nsystemProp.http.proxyPassword \n',
  ],
  [
    'other',
    '<settings><!-- planted -->\n<servers><server><id>planted</id></server></servers>\n<proxy><password>\n pl\n anted</password></proxy><offline>true</offline></settings>',
    '<settings>\n\n<proxy><password></password></proxy><offline>true</offline></settings>',
  ],
  [
    'other',
    `<config><add value='planted' key='http_proxy.password'/><add key="a" value="https://n.test"/></config>`,
    '<config><add key="a" value="https://n.test"/></config>',
  ],
];

describe('a settings file', () => {
  it.each(CASES)('(%s) %j loses only its credentials', (format, text, expected) => {
    expect(cleanSettings(text, format)?.text).toBe(expected);
  });

  it.each(CASES)('(%s) %j does so however it was saved', (format, text, expected) => {
    const windows = (it: string) => `\ufeff${it.replaceAll('\n', '\r\n')}`;
    const cleaned = cleanSettings(windows(text), format)?.text;
    expect(cleaned?.replace(/[\r\ufeff]/g, '')).toBe(expected);
    for (const variant of [
      text.toUpperCase(),
      text.replaceAll('\n', '\n\n'),
      text.replaceAll('\n', '\r'),
    ]) {
      expect(cleanSettings(variant, format)?.text ?? '').not.toMatch(/anted/i);
    }
  });

  it.each<[SettingsFormat, string]>([
    ['other', 'index-url = https://ann:pl anted@r.test/s\n'],
    ['other', 'npmAuthToken: >-\n  planted\n'],
    ['other', 'password =\n  planted\n'],
    ['other', 'token = """\nplanted"""\n'],
    ['other', 'a = { tokens = ["planted"] }\n'],
    ['properties', 'password=pl\\\nanted\n'],
    ['script', "credentials { password 'planted' }\n"],
    ['npmrc', Buffer.from('_authToken=planted', 'utf16le').toString()],
  ])('(%s) %j is withheld', (format, text) => {
    expect(cleanSettings(text, format)).toBeUndefined();
  });
});

it.each([
  ['npm_config_registry', 'https://r.test/', 'https://r.test/'],
  ['GOPRIVATE', 'shop.test/*', 'shop.test/*'],
  [
    'GOPROXY',
    'https://u:planted@a.test,https://v:planted@b.test,direct',
    'https://a.test,https://b.test,direct',
  ],
  [
    'GOPROXY',
    'http://p.test:3000,https://b:planted@y.test,direct',
    'http://p.test:3000,https://y.test,direct',
  ],
  ['HTTPS_PROXY', "http://ann:it's-planted@p.test", 'http://p.test'],
  ...[
    [
      'CFLAGS',
      '-O2 -DUSE_AUTH=1 -DMAX_TOKENS=4096 -I/nix/store/9xk2w7q4m1zc8vb5n3hj6fd0sl4pr2ya-zlib/include',
    ],
    ['MAVEN_OPTS', '-Djdk.http.auth.tunneling.disabledSchemes= -Xmx1g'],
  ].map(([name, value]) => [name, value, value]),
  ['https_proxy', 'http://u:planted@p.test:3128', 'http://p.test:3128'],
  ['HTTP_PROXY', 'u:planted@p.test:3128', 'p.test:3128'],
  ['MAVEN_OPTS', '-Xmx1g -Dhttp.proxyPassword="pl anted" -Da=b', '-Xmx1g -Da=b'],
  ['UV_INDEX_SHOP_PASSWORD', 'planted', undefined],
  ['CARGO_REGISTRIES_SHOP_TOKEN', 'planted', undefined],
  ['BUNDLE_GEMS__SHOP__DEV', 'u:planted', undefined],
  ['POETRY_HTTP_BASIC_SHOP_USERNAME', TOKEN, undefined],
  ['DOTNET_ConnectionStrings__Db', 'Server=db;Password=planted', undefined],
  ['npm_config_local_prefix', '/elsewhere', undefined],
])('a jail gets %s=%s as %s', (name, value, expected) => {
  const sources = { inherited: { [name]: value }, passed: {}, tempFolder: '', homeFolder: '' };
  expect(jailVariables(sources)[name]).toBe(expected);
});
